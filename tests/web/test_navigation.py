"""The sidebar, the quick switcher, and the scripts that a page loads."""

import pytest
from playwright.sync_api import expect

from support.browser import assert_accessible
from support.docket import record

VAULT = "/v/alice/imported"
FILES = {
    "Garden plan.md": "---\naliases: [Allotment]\n---\nBeds.\n",
    "Reference/Planting calendar.md": "Sow.\n",
    "Minutes 2031.md": "",
    "Тетрадь.md": "",
}


def run(page, typed):
    page.wait_for_load_state()
    page.keyboard.press("Control+k")
    page.keyboard.type(typed)
    page.keyboard.press("Enter")


def test_six_entries_follow_the_notes_and_a_features_page_is_listed_once_it_is_used(browser, yard):
    page, agent = browser.person(), yard.imported(FILES, toolsets=["all"])
    six, more = ["Home", "Inbox", "Tasks", "Memory", "Activity", "More"], ["Search", "Graph", "Tags", "Brief"]
    page.goto(VAULT)
    expect(page.locator("#more-menu a")).to_have_text(more)
    expect(page.locator("#sidebar").get_by_role("link", name="New note")).to_be_visible()
    run(page, "docket")
    page.wait_for_url("**/docket")

    record(agent, "Seen twice.")
    yard.human()("write_note", vault="alice/imported", path="rules/style.md", content="Be brief.\n")
    page.goto(VAULT)
    assert sorted(map(str.strip, page.locator("#more-menu a").all_text_contents())) == sorted(
        [*more, "Agent", "Docket"]
    )
    expect(page.locator(".places :is(a, summary):visible")).to_have_text(six)
    for menu in ("vault", "more", "person"):
        page.locator(f"#{menu}-menu summary").click()
        assert_accessible(page)
        page.keyboard.press("Escape")


@pytest.mark.parametrize(
    ("typed", "found"),
    [
        ("gardne", ["Garden plan.md"]),
        ("plan grden", ["Garden plan.md"]),
        ("alotment", ["Garden plan.md"]),
        ("calnder", []),
        ("planitng calen", ["Reference/Planting calendar.md"]),
        ("тетардь", ["Тетрадь.md"]),
        ("minutes 2032", []),
        ("(.*", []),
    ],
)
def test_a_name_is_found_despite_one_typo(yard, typed, found):
    assert [each["path"] for each in yard.imported(FILES).items("find_by_name", name=typed)] == found


def test_the_switcher_opens_notes_pages_and_vaults_and_runs_commands(browser, yard):
    page, agent = browser.person(color_scheme="light"), yard.imported(FILES)
    page.goto(VAULT)
    for typed, address in (
        ("gardne plan", "/notes/Garden%20plan.md"),
        ("activty", "/activity"),
        ("share", "/settings/access"),
        ("personal", "/v/alice/personal"),
        ("go to imported", VAULT),
        ("new task", "/tasks#new-task"),
    ):
        run(page, typed)
        page.wait_for_url(f"**{address}")
    expect(page.locator("#new-task")).to_be_focused()

    run(page, "dark")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    run(page, "capture")
    page.get_by_label("Text to capture").fill("Buy twine")
    page.keyboard.press("Control+Enter")
    page.wait_for_url("**/inbox")
    assert agent.items("list_notes", folder="inbox")
    page.keyboard.press("Control+k")
    page.keyboard.type("twine")
    expect(page.get_by_role("option").first).to_contain_text("Buy twine")
    assert "cap_" not in page.locator("#quick-open").text_content()
    assert_accessible(page)
    page.keyboard.press("Escape")

    run(page, "new memory store")
    page.get_by_label("Name", exact=True).fill("Support")
    page.keyboard.press("Enter")
    expect(page.locator("#more-menu [aria-current]")).to_have_text("Memory store")
    run(page, "sign out")
    page.wait_for_url("**/login*")


def test_the_switcher_is_empty_however_soon_it_is_opened_again(browser, yard):
    page = browser.person(color_scheme="light")
    yard.imported(FILES)
    page.goto(VAULT)
    page.keyboard.press("Control+k")
    page.keyboard.type("dark")
    expect(page.get_by_role("option").first).to_contain_text("theme")
    page.get_by_role("option").first.evaluate("""async (option) => {
        await option.click();
        document.querySelector("[data-open=quick-open]").click();
    }""")
    page.keyboard.type("garden")
    assert page.input_value("#quick-open input") == "garden"
    page.get_by_role("option", name="Garden plan").first.click()
    page.wait_for_url("**/notes/Garden%20plan.md")


def test_the_switcher_offers_only_what_the_person_may_do(browser, yard):
    page = browser.person("bob")
    yard.imported(FILES)
    yard.shell("grant", vault="alice/imported", to="bob", role="reader")
    offered = {each["label"] for each in page.request.get(f"{VAULT}/switcher").json()}
    assert offered >= {"Tasks", "Documents", "bob/personal"}
    assert offered.isdisjoint({"New note", "New task", "Import", "Settings", "Admin", "alice/personal"})
    assert "Create" not in page.request.get(f"{VAULT}/switcher?q=anything").text()


def test_a_plain_notes_page_loads_only_the_scripts_that_it_uses(browser, yard):
    page, scripts = browser.person(), set()
    yard.imported(FILES)
    page.on("request", lambda each: each.resource_type == "script" and scripts.add(each.url.rpartition("/")[2]))
    page.goto(f"{VAULT}/notes/Reference/Planting calendar.md")
    expect(page.locator(".tree [aria-current]")).to_be_visible()
    always = {"theme.js", "common.js", "app.js", "forms.js", "drafts.js", "tree.js", "live.js", "swap.js"}
    assert scripts == always
    page.keyboard.press("Control+k")
    expect(page.get_by_role("option").first).to_have_text("New note")
    assert scripts == always | {"switcher.js", "picker.js"}


def test_a_backlink_shows_its_first_two_mentions_as_the_note_now_has_them(yard):
    source = "---\r\nabout: '[[Allotment]]'\r\n---\r\n`[[Garden plan]]` [[Other]]\r\n"
    source += "- Dig [[Garden plan|it]] soon\r\n[[Garden plan]]"
    agent = yard.imported(FILES | {"Source.md": source})

    def excerpts():
        (mention,) = agent.items("list_mentions", path="Garden plan.md")
        return [(each["before"], each["link"], each["after"]) for each in mention["excerpts"]]

    assert excerpts() == [("about: ", "Allotment", ""), ("Dig ", "it", " soon")]
    agent.put("Source.md", "Only [the beds](Garden%20plan.md).")
    assert [(before, after) for before, _, after in excerpts()] == [("Only ", ".")]
