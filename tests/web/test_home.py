"""Home: what needs a person and what has changed, in all their vaults. And the first steps in a new vault."""

import re
from datetime import timedelta

from playwright.sync_api import expect

from keepyard.operations.common.services import utc_now
from support.browser import assert_accessible, stop_following
from support.oauth import PASSWORD, csrf_in, signed_in


def shared(yard, name="bob/wiki", role="writer"):
    yard.user("bob")
    yard.shell("create_vault", name=name)
    yard.shell("grant", vault=name, to="alice", role=role)
    return yard.human("bob", vaults=[name])


def news_in(reply):
    """The titles under "Since you last looked"."""
    section = reply.text.partition('id="news"')[2].partition("</section>")[0]
    return re.findall(r'<div><a class="name"[^>]*>([^<]*)', section)


def test_home_lists_and_counts_what_needs_me_in_every_vault(browser, yard):
    page, agent = browser.person(timezone_id="UTC"), yard.agent()
    bob, today = shared(yard, role="admin"), utc_now().date()
    for title, days, who in (("Late", -3, "Alice"), ("Now", 0, "@alice"), ("Later", 2, "alice"), ("His", -1, "bob")):
        bob("write_task", title=title, due=str(today + timedelta(days)), assignee=who)
    bob("write_task", title="Finished", due="2020-01-01", assignee="alice", status="done")
    yard.human("bob")("write_task", title="Hidden", due="2020-01-01", assignee="alice")
    yard.human("bob")("transfer_vault", vault="bob/wiki", to="alice")
    agent("write_note", path="rules/style.md", content="Be brief.\n")
    agent("capture", text="Buy twine")
    agent("remember", topic="Offer", content="Valid for a week.", expires=str(today + timedelta(5)))

    page.goto("/")
    expect(page.locator("#needs-me .name")).to_have_text(
        [re.compile("style"), "bob offers you a vault", "Late", "Now", "1 memory to review", "1 capture to file"]
    )
    expect(page.locator("#needs-me")).to_contain_text("3 days overdue")
    assert "Hidden" not in page.content()
    assert_accessible(page)

    page.goto("/v/alice/personal/tags")
    expect(page.locator("#home-count")).to_have_text("4")
    bob("write_task", id=bob.items("list_tasks", assignee="@alice")[0]["id"], status="done")
    page.reload()
    expect(page.locator("#home-count")).to_have_text("3")
    yard.human("bob")("transfer_vault", vault="bob/wiki", to="bob")
    yard.shell("revoke_grant", vault="bob/wiki", to="alice")
    page.reload()
    expect(page.locator("#home-count")).to_have_text("1")


def test_changes_by_others_stay_listed_until_they_are_read(browser, yard):
    page, me, agent = browser.person(), yard.human(), yard.agent()
    bob = shared(yard)
    me.put("Mine.md", "By me.\n")
    bob.put("Plan.md", "One.\n")
    bob("move_note", path="Plan.md", to="Roadmap.md", baseHash=bob.put("Plan.md", "Two.\n")["hash"])
    agent("capture", text="Buy twine")
    titles = page.locator("#news li .name")
    page.goto("/")
    expect(titles).to_have_text(["Buy twine", "Roadmap"])
    page.goto("/")
    expect(titles).to_have_text(["Buy twine", "Roadmap"])

    yard.clock = lambda: utc_now() + timedelta(hours=3)
    stop_following(page)
    page.reload()
    expect(titles).to_have_text(["Buy twine", "Roadmap"])
    bob.put("Unseen.md", "After the page was shown.\n")
    page.get_by_role("button", name="Mark as read").click()
    expect(titles).to_have_text(["Unseen"])

    elsewhere = browser.person()
    elsewhere.goto("/")
    expect(elsewhere.locator("#news li .name")).to_have_text(["Unseen"])


def test_a_later_visit_puts_away_only_what_an_earlier_one_showed(db_yard):
    yard = db_yard
    yard.user("alice", password=PASSWORD)
    bob, person = shared(yard), signed_in(yard, yard.serve())
    bob.put("Shown.md", "x")
    assert news_in(person.get("/")) == ["Shown"]
    bob.put("Fetched.md", "x")
    yard.clock = lambda: utc_now() + timedelta(hours=2)
    assert news_in(person.get("/", headers={"X-Requested-With": "fetch"})) == ["Fetched", "Shown"]
    yard.clock = lambda: utc_now() + timedelta(hours=4)
    assert news_in(person.get("/")) == ["Fetched"]
    yard.clock = lambda: utc_now() + timedelta(hours=6)
    assert news_in(person.get("/")) == news_in(person.get("/")) == []
    form = {"csrf": csrf_in(person.get("/")), "vault": "bob/wiki", "until": "yesterday"}
    assert person.post("/read", data=form).status_code == 400


def test_home_opens_only_a_few_of_many_vaults_and_reaches_them_all_in_turn(yard):
    yard.user("alice", password=PASSWORD)
    yard.configure(open_vaults=100)
    agent, names = yard.agent(), [f"alice/v{number}" for number in range(16)]
    for name in names:
        yard.shell("create_vault", name=name)
        agent("remember", vault=name, topic="Offer", content="Short.", expires=str(utc_now().date() + timedelta(5)))
    person, seen = signed_in(yard, yard.serve()), []
    first = person.get("/").text
    assert first.count("1 memory to review") == 5 and "11 more vaults" in first
    for _ in range(3):
        reply = person.get("/")
        shown = {name: re.findall(f'name="{name}" value="([^"]*)', reply.text) for name in ("vault", "until")}
        assert len(shown["vault"]) <= 6
        seen += shown["vault"]
        person.post("/read", data=shown | {"csrf": csrf_in(reply)})
    assert seen == names[::-1] and reply.text.count("1 memory to review") == 16


def test_a_new_vault_says_how_to_start_and_shows_its_first_call_without_a_reload(browser, yard):
    page, agent = browser.person(), yard.agent(label="desk")
    page.goto("/")
    expect(page.get_by_role("heading", level=1)).to_have_text("Welcome, alice")
    yard.shell("create_vault", name="alice/new")
    agent("list_notes")
    yard.agent("stranger").refused("list_notes", vault="alice/new")
    page.goto("/v/alice/new")
    expect(page.get_by_role("link", name="Upload notes")).to_have_attribute("href", "/v/alice/new/import")
    expect(page.locator("main")).to_contain_text(f"git clone {browser.server.url}/git/alice/new.git")
    expect(page.locator("#first-call")).to_contain_text("Waiting")
    assert_accessible(page)
    agent("list_notes", vault="alice/new")
    expect(page.locator("#first-call")).to_contain_text(re.compile("Connected.*desk", re.S))


def test_a_vault_whose_folder_is_lost_does_not_take_home_down(yard):
    yard.user("alice", password=PASSWORD)
    shared(yard).put("Plan.md", "x")
    yard.agent().put("Fine.md", "x")
    yard.checkout("bob/wiki").rename(yard.folder / "lost")
    reply = signed_in(yard, yard.serve()).get("/")
    assert news_in(reply) == ["Fine"] and "Also changed" in reply.text
