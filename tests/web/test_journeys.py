"""What people do in the web app, in a real browser."""

import base64
import re

from playwright.sync_api import expect

from keepyard.web import html
from keepyard.wiring import WIRING
from support.browser import PASSWORD, assert_accessible
from support.programs import eventually, missing

VAULT = "/v/alice/personal"
PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="


def press(page, name):
    page.get_by_role("button", name=name, exact=True).first.click()


def editor(page):
    if not html.has_bundle(WIRING):
        missing("the editor's bundle (install where npm's registry can be reached)")
    return page.locator(".cm-content")


def test_a_newcomer_signs_in_and_explores_the_demo(browser, yard):
    yard.user("alice", password=PASSWORD)
    page = browser.tab()
    page.goto(f"{VAULT}?from=link")
    assert_accessible(page)
    page.locator("[name=name]").fill("alice")
    page.locator("[name=password]").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(f"**{VAULT}?from=link")
    press(page, "Create a demo vault")
    expect(page.locator(".embed")).to_contain_text("sow tomatoes indoors")
    page.get_by_role("link", name="one of its sections").click()
    expect(page.locator(":target")).to_have_text("Spring")
    expect(page.locator(".backlinks")).to_contain_text("Notes link with double brackets")
    expect(page.locator(".tree [aria-current]")).to_have_text("Planting calendar")

    page.wait_for_load_state()
    page.keyboard.press("Control+k")
    page.keyboard.type("start her")
    page.keyboard.press("Enter")
    page.get_by_role("link", name="Seed suppliers").click()
    editor(page).fill("The market.")
    press(page, "Save")
    expect(page.locator(".backlinks")).to_contain_text("Start here")

    # A page's text is there before the scripts that hear its keys.
    page.wait_for_load_state()
    page.keyboard.press("c")
    page.keyboard.type("Buy twine")
    page.keyboard.press("Control+Enter")
    expect(page.locator("main .card").first).to_contain_text("Buy twine")

    page.get_by_role("link", name="Tasks", exact=True).click()
    page.wait_for_load_state()
    page.locator(".board .card", has_text="Order timber").drag_to(page.locator("[data-status=done] h2"))
    expect(page.locator("[data-status=done]")).to_contain_text("Order timber")

    page.locator("#more-menu summary").click()
    page.get_by_role("link", name="Search", exact=True).click()
    page.wait_for_load_state()
    page.get_by_role("searchbox", name="Search").press_sequentially("tomato")
    expect(page.locator("#results mark").first).to_have_text(re.compile("tomato", re.I))
    page.get_by_role("link", name=re.compile("^#project")).click()
    expect(page.locator("#results .name")).to_have_text(["Garden plan"])

    page.goto("/v/alice/demo/graph?around=Reference/Compost.md")
    expect(page.locator("#graph-status")).to_contain_text("3 notes")
    assert page.evaluate("new Set(graph.getContext('2d').getImageData(0, 0, graph.width, graph.height).data).size") > 20
    page.locator("#person-menu summary").click()
    page.get_by_role("button", name="Sign out").click()
    page.goto(VAULT)
    assert "/login" in page.url


def test_editing_keeps_every_other_byte_and_survives_a_reload(browser, yard):
    page, agent = browser.person(), yard.agent()
    original = "\ufeff\r\n---\nodd: 'mix'  \r\nlast"
    agent.put("a.md", original)
    agent.put("deep/Zebra crossing.md", "")
    page.goto(f"{VAULT}/edit/a.md")
    editor(page).press("Control+End")
    page.keyboard.type("\nsee [[zeb")
    page.get_by_role("option", name=re.compile("Zebra crossing")).click()
    press(page, "Preview")
    expect(page.locator("#preview a")).to_have_text("Zebra crossing")
    page.reload()
    expect(page.locator("#draft-notice")).to_be_visible()
    editor(page).press("Control+s")
    page.wait_for_url("**/notes/a.md")
    assert agent.text("a.md") == f"{original}\r\nsee [[Zebra crossing]]"

    page.keyboard.press("e")
    expect(editor(page)).to_be_focused()
    expect(page.locator("#draft-notice")).to_be_hidden()
    editor(page).evaluate(
        """(target, pixel) => {
            const clipboardData = new DataTransfer();
            const bytes = Uint8Array.from(atob(pixel), (each) => each.charCodeAt(0));
            clipboardData.items.add(new File([bytes], "p", {type: "image/png"}));
            target.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true}));
        }""",
        PIXEL,
    )
    eventually(lambda: page.locator(".md-picture img").evaluate("image => image.naturalWidth") == 1)
    assert [file.read_bytes() for file in (yard.checkout() / "attachments").iterdir()] == [base64.b64decode(PIXEL)]


def test_a_conflict_keeps_the_persons_text_and_merges_with_the_plain_editor(browser, yard, monkeypatch):
    monkeypatch.setitem(html._templates(WIRING).globals, "has_bundle", lambda: False)
    page, agent = browser.person(), yard.agent(label="desk")
    agent.put("a.md", "one\r\ntwo\r\nthree\r\n")
    page.goto(f"{VAULT}/edit/a.md")
    expect(page.locator("#plain-notice")).to_contain_text("installed without the editor")
    page.get_by_label("Source").fill("mine\ntwo\nthree\n")
    agent.put("a.md", "other\r\ntwo\r\ntheirs\r\n")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("desk")
    expect(page.get_by_label("Source")).to_have_value("mine\ntwo\nthree\n")
    assert_accessible(page)
    assert agent.text("a.md") == "other\r\ntwo\r\ntheirs\r\n"
    page.get_by_label("Keep mine").check()
    press(page, "Save")
    page.wait_for_url("**/notes/a.md")
    assert agent.text("a.md") == "mine\r\ntwo\r\ntheirs\r\n"

    page.goto(f"{VAULT}/edit")
    page.get_by_label("Name", exact=True).fill("What?")
    page.get_by_label("Source").fill("kept")
    press(page, "Save")
    expect(page.get_by_label("Name", exact=True)).to_have_accessible_description(re.compile('Try "What-"'))
    expect(page.get_by_label("Name", exact=True)).to_be_focused()
    expect(page.get_by_label("Source")).to_have_value("kept")
    page.get_by_label("Name", exact=True).fill("Node.js")
    press(page, "Save")
    page.wait_for_url("**/notes/Node.js.md")


def test_a_person_corrects_undoes_and_restores_an_agents_work(browser, yard):
    page, agent = browser.person(), yard.agent(label="desk")
    path = agent("remember", topic="Tea", content="Green.", source="chat")["path"]
    page.goto(f"{VAULT}/memory")
    expect(page.locator(".belief")).to_contain_text(re.compile("Green.*desk.*Source: chat", re.S))
    page.get_by_text("Correct", exact=True).click()
    page.get_by_label("What is true about Tea").fill("Oolong.")
    press(page, "Save correction")
    expect(page.locator(".belief .prose")).to_have_text("Oolong.")
    assert agent.refused("remember", topic="Tea", content="Green.")["code"] == 409
    press(page, "Forget")
    expect(page.get_by_text("Nothing yet")).to_be_visible()
    page.goto(f"{VAULT}/activity/deleted")
    press(page, "Restore")
    expect(page.locator(".prose")).to_have_text("Oolong.")

    rogue = yard.agent(label="rogue")
    for name in "abc":
        rogue.put(f"{name}.md", "junk\n")
    page.goto(f"{VAULT}/activity?kind=agent")
    expect(page.locator(".diff .add").first).to_have_text("junk")
    press(page, "Undo")
    expect(page.locator("#toast")).to_have_text("Undone.")
    assert agent.items("list_notes") == ["a.md", "b.md", path]
    page.get_by_role("link", name="All by this agent…").first.click()
    press(page, "Undo all of this")
    expect(page.locator("#toast")).to_contain_text("2 file")
    assert agent.items("list_notes") == [path]

    page.goto(f"{VAULT}/history/{path}")
    page.get_by_role("button", name="Restore").last.click()
    expect(page.locator(".prose")).to_have_text("Green.")
    page.wait_for_load_state()
    page.get_by_label("More").click()
    press(page, "Move or rename…")
    page.get_by_label("New path").fill("Drinks.md")
    press(page, "Move")
    page.wait_for_url("**/notes/Drinks.md")


def test_an_admin_invites_shares_and_makes_a_token(browser, yard):
    page = browser.person(admin=True)
    page.goto("/admin")
    press(page, "Create link")
    guest = browser.tab()
    guest.goto(page.locator("#new-invitation pre").inner_text())
    guest.locator("[name=name]").fill("bob")
    guest.locator("[name=password]").fill(PASSWORD)
    guest.keyboard.press("Enter")
    guest.wait_for_url(f"{browser.server.url}/")
    assert guest.goto(VAULT).status == 404

    page.goto(f"{VAULT}/settings/access")
    page.get_by_label("User, email or team").fill("bob")
    press(page, "Share")
    expect(page.locator("main .list")).to_contain_text("bob")
    assert guest.goto(VAULT).status == 200
    assert guest.goto(f"{VAULT}/edit").status == 403

    page.goto(f"{VAULT}/settings")
    page.get_by_label("Keep secrets out").select_option("false")
    press(page, "Save settings")
    expect(page.locator("#toast")).to_have_text("Saved.")
    assert yard.shell.context.vault("alice/personal").record.settings == {"refuse_credentials": False}

    page.goto("/connect")
    page.get_by_label("Label").fill("laptop")
    press(page, "Create token")
    http = browser.server.http(page.locator("#new-token pre").inner_text())
    assert http.get("/api/v1/vaults").status_code == 200
    page.goto("/account/sign-ins")
    press(page, "End laptop")
    expect(page.locator("#toast")).to_have_text("Ended laptop.")
    assert http.get("/api/v1/vaults").status_code == 401
