"""A form acts once, asks before what cannot be undone, and shows a refusal by its field."""

import re
from concurrent.futures import ThreadPoolExecutor

from playwright.sync_api import expect

from support.browser import PASSWORD, assert_accessible, assert_no_internals
from support.oauth import App, signed_in
from support.purging import SECRET, purge
from support.stores import MemoryStore

VAULT = "/v/alice/personal"


def hidden_in(page, action):
    form = re.search(rf'<form method="post" action="{action}".*?</form>', page.text, re.S)[0]
    return dict(re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form))


def test_a_form_sent_to_two_workers_at_once_acts_once_and_shows_its_secret_once(yard):
    first, second = signed_in(yard, yard.serve()), yard.serve().http()
    second.cookies = first.cookies
    form = hidden_in(first.get("/connect"), "/connect") | {"label": "desk", "toolset": "core"}

    def send(http, **changes):
        return http.post("/connect", data=form | changes, headers={"Referer": "/connect"}).headers["location"]

    with ThreadPoolExecutor() as pool:
        (address,) = set(pool.map(send, [first, second] * 2))
    stored = str(yard.sql("select * from form_submissions"))
    assert "new-token" not in signed_in(yard, yard.serve(), "bob").get(address).text
    secret = re.search(r"Bearer ([\w-]+)", second.get(address).text)[1]
    assert secret not in stored and "desk" not in stored
    assert send(first) == address and secret not in first.get(address).text
    assert yard.sql("select count(*) from tokens")[0][0] == 1
    send(first, label="another")
    assert yard.sql("select count(*) from tokens")[0][0] == 2


def test_a_purge_erases_what_is_kept_of_forms_and_they_still_act_only_once(yard):
    person, admin = signed_in(yard, yard.serve()), yard.human()
    admin.put("a.md", SECRET)
    form = hidden_in(person.get("/connect"), "/connect") | {"label": "desk", "toolset": "core"}
    assert person.post("/connect", data=form).status_code == 303
    purge(admin, text=SECRET)
    assert [tuple(row) for row in yard.sql("select reply, outcome from form_submissions")] == [("", None)]
    assert "sent before" in person.post("/connect", data=form).text
    assert yard.sql("select count(*) from tokens where label = 'desk'")[0][0] == 1


def test_neither_a_double_click_nor_a_reload_makes_a_second_link(browser, yard):
    page = browser.person(admin=True)
    page.goto("/admin/people")
    page.get_by_role("button", name="Create link").dblclick()
    expect(page.locator("#new-invitation")).to_contain_text("/invite/")
    page.reload()
    expect(page.get_by_role("button", name="Withdraw")).to_have_count(1)
    expect(page.locator("#new-invitation")).to_have_count(0)


def test_a_refusal_appears_by_its_field_with_what_was_typed(browser, yard):
    page = browser.person()
    yard.human().put("a b.md", "Text.")

    def refused(label, words):
        field = page.get_by_label(label)
        expect(field).to_have_accessible_description(re.compile(words))
        expect(field).to_be_focused()
        return field

    page.goto("/account")
    page.get_by_label("Current password").fill("not this one")
    page.get_by_label("New password").fill("a new password")
    page.keyboard.press("Enter")
    refused("Current password", "not your current password")
    assert "a new password" not in page.content()
    page.get_by_label("Time zone").fill("Mars/Olympus")
    page.keyboard.press("Enter")
    expect(refused("Time zone", "not a value")).to_have_value("Mars/Olympus")

    page.goto(f"{VAULT}/notes/a b.md")
    page.get_by_label("More", exact=True).click()
    page.get_by_role("button", name="Move or rename").click()
    page.get_by_label("New path").fill("plans/b")
    page.keyboard.press("Enter")
    expect(refused("New path", "plans/b.md")).to_have_value("plans/b")
    assert_accessible(page)
    page.get_by_label("New path").fill("plans/b.md")
    page.keyboard.press("Enter")
    page.wait_for_url("**/notes/plans/b.md")


def test_no_key_denies_by_accident(browser, yard):
    page, agent = browser.person(), yard.agent()
    yard.shell("set_vault_settings", vault="alice/personal", settings={"paranoid": True})
    agent("write_note", path="a.md", content="New.")
    (request,) = yard.human().items("list_approvals")
    page.goto(f"/approvals/{request['id']}")
    page.get_by_label("Reason").fill("Looks good, go ahead")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#toast")).to_have_text("Choose Deny or Approve.")
    unanswered = {"csrf": page.evaluate("document.body.dataset.csrf")}
    assert page.request.post(page.url, form=unanswered).status == 400
    assert yard.human()("get_approval", id=request["id"])["status"] == "pending"

    page.goto(App(browser.server).url())
    page.route("**/oauth/authorize?*", lambda route: route.fulfill(status=204))
    with page.expect_request(lambda sent: sent.method == "POST") as sent:
        page.get_by_label("Read only").press("Enter")
    assert sent.value.post_data_json["decision"] == "allow"


def test_archiving_a_store_from_its_settings_says_that_it_is_for_good(yard):
    person = signed_in(yard, yard.serve())
    MemoryStore(yard.human())
    (name,) = {each["name"] for each in yard.human().items("list_vaults")} - {"alice/personal"}
    assert re.search(r'data-confirm="Archive[^"]*cannot be undone', person.get(f"/v/{name}/settings").text)


def test_undoing_a_token_names_the_files_that_stayed(yard):
    person, agent = signed_in(yard, yard.serve()), yard.agent(label="desk")
    agent.put("gone.md", "One.")
    agent.put("stays.md", "Two.")
    yard.human().put("stays.md", "Mine.")
    address = f"{VAULT}/activity/token"
    form = hidden_in(person.get(f"{address}?token=desk"), address)
    told = person.post(address, data=form, follow_redirects=True).text
    assert "Only part was undone" in told and ">stays.md</a>" in told


def test_an_invited_person_signs_in_and_is_given_access_by_their_email(yard):
    server = yard.serve()
    signed_in(yard, server, admin=True)
    alice = yard.human()
    link = alice("create_invitation", email="Bo@example.org")["url"]
    share = {"vault": "alice/personal", "to": "bo@example.org", "role": "reader"}
    assert "accept the invitation" in str(alice.refused("grant", **share))
    server.http().post(link[link.index("/invite/") :], data={"name": "bo", "password": PASSWORD})
    assert server.http().post("/login", data={"name": "bo@example.org", "password": PASSWORD}).status_code == 303
    assert alice("grant", **share)["to"] == "bo"
    alice("add_user", name="claimant", email="bo@example.org")
    assert "Several people" in str(alice.refused("grant", **share))
    yard.shell("update_user", name="bo", email="bo@example.org")
    assert alice("grant", **share)["to"] == "bo"


def test_a_broken_agent_file_is_named_on_its_own_tab(yard):
    person = signed_in(yard, yard.serve())
    broken = {"hooks": "hooks/hooks.yaml", "skills": "skills/a/SKILL.md", "schedules": "schedules/a.yaml"}
    yard.imported({"agent.yaml": "name: keeper\n"} | dict.fromkeys(broken.values(), "---\na: [\n---\n"))
    for tab, path in broken.items():
        page = person.get(f"/v/alice/imported/agent/{tab}").text
        assert set(re.findall(r"<code>([^<]*)</code></a> line", page)) == {path}


def test_everyone_can_use_the_pages_of_a_partial_undo_and_of_unsaved_text(browser, yard):
    page, agent = browser.person(viewport={"width": 360, "height": 700}), yard.agent(label="desk")

    def check(heading):
        expect(page.get_by_role("heading", level=1)).to_have_text(heading)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert_no_internals(page)
        for theme in ("light", "dark"):
            page.emulate_media(color_scheme=theme)
            assert_accessible(page)

    agent.put("gone.md", "One.")
    agent.put("stays.md", "Two.")
    yard.human().put("stays.md", "Mine.")
    page.goto(f"{VAULT}/activity/token?token=desk")
    page.get_by_role("button", name="Undo the rest").press("Enter")
    check("Only part was undone")

    page.goto(f"{VAULT}/inbox")
    page.locator("main textarea").fill("Ring the printer")
    page.context.clear_cookies()
    page.keyboard.press("Control+Enter")
    check("Not saved")
    expect(page.get_by_label("Here is your text")).to_have_value("Ring the printer")
