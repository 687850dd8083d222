"""What a browser keeps of unsaved text, through a purge and a change of person."""

import pytest
from playwright.sync_api import expect

from support.browser import PASSWORD, assert_accessible
from support.documents import pdf
from support.programs import eventually
from support.purging import SECRET, purge, traces

VAULT = "/v/alice/personal"


def type_in(page, path, text):
    page.goto(f"{VAULT}/edit/{path}")
    page.locator(".cm-content").press("Control+End")
    page.keyboard.type(text)
    assert text in stored(page)


def stored(page):
    return page.evaluate("JSON.stringify([{...localStorage}, {...sessionStorage}])")


def holds(page, text):
    expect(page.locator(".cm-content")).to_have_text(text or "Start writing…")


@pytest.mark.parametrize("path", ["/a.md", ""], ids=["one note", "new notes"])
def test_two_tabs_keep_a_draft_each(browser, yard, path):
    first = browser.person()
    yard.human().put("a.md", "")
    tabs = {"First.": first, "Second.": first.context.new_page()}
    for text, page in tabs.items():
        page.goto(f"{VAULT}/edit{path}")
        holds(page, "")
        page.locator(".cm-content").fill(text)
    for text, page in tabs.items():
        page.reload()
        holds(page, text)
    if not path:
        first.get_by_label("Name", exact=True).fill("b")
    first.keyboard.press("Control+s")
    first.wait_for_url("**/notes/*.md")
    tabs["Second."].close()
    first.goto(f"{VAULT}/edit{path}")
    expect(first.locator("#other-drafts li")).to_contain_text(["Second."])
    assert_accessible(first)
    first.get_by_role("button", name="Continue it here").click()
    holds(first, "Second.")
    assert "First." not in stored(first)


def test_a_duplicated_tab_goes_on_with_a_copy_of_the_draft(browser):
    page = browser.person()
    type_in(page, "a.md", "Shared.")
    with page.expect_popup() as opened:
        page.evaluate("window.open(location.href)")
    holds(opened.value, "Shared.")
    opened.value.locator(".cm-content").fill("Copy.")
    eventually(lambda: "Shared." in stored(page) and "Copy." in stored(page))
    for tab, text in ((page, "Shared."), (opened.value, "Copy.")):
        tab.reload()
        holds(tab, text)


def test_a_second_new_note_in_one_tab_starts_empty_and_the_first_is_offered(browser):
    page = browser.person()
    page.goto(f"{VAULT}/edit")
    for text in ("First.", "Second."):
        page.locator(".cm-content").fill(text)
        page.get_by_role("link", name="Close").click()
        page.get_by_role("link", name="New note").click()
        holds(page, "")
    expect(page.locator("#other-drafts li")).to_contain_text(["Second.", "First."])
    page.get_by_role("button", name="Discard", exact=True).first.click()
    expect(page.locator("#other-drafts li")).to_have_count(1)
    assert "Second." not in stored(page) and "First." in stored(page)


def test_the_draft_of_a_note_that_was_moved_can_be_found_and_saved(browser, yard):
    page, agent = browser.person(), yard.agent()
    written = agent.put("a.md", "One.")
    type_in(page, "a.md", " Two.")
    agent("move_note", path="a.md", to="b.md", baseHash=written["hash"])
    page.goto(f"{VAULT}/edit")
    page.locator("#other-drafts").get_by_role("link", name="Open").click()
    holds(page, "One. Two.")
    page.keyboard.press("Control+s")
    page.wait_for_url("**/notes/b.md")
    assert agent.items("list_notes") == ["b.md"] and agent.text("b.md") == "One. Two."


def test_a_draft_loses_a_purged_text_and_keeps_the_rest(browser, yard):
    page, admin = browser.person(), yard.human()
    admin.put("a.md", f"Use {SECRET}.")
    type_in(page, "new.md", SECRET)
    type_in(page, "a.md", " Mine.")
    page.goto(VAULT)
    purge(admin, text=SECRET)
    page.goto(f"{VAULT}/edit/a.md")
    expect(page.locator("#draft-notice")).to_be_visible()
    assert SECRET not in stored(page)
    page.locator(".cm-content").press("Control+s")
    page.wait_for_url("**/notes/a.md")
    assert admin.text("a.md") == "Use [purged]. Mine." and traces(yard) == []


def test_an_editor_that_was_open_during_a_purge_cannot_save_the_text(browser, yard):
    page, admin = browser.person(), yard.human()
    admin.put("a.md", "Clean. ")
    type_in(page, "a.md", SECRET)
    purge(admin, text=SECRET)
    page.keyboard.press("Control+s")
    expect(page.get_by_role("alert")).to_contain_text("purged")
    assert admin.text("a.md") == "Clean. " and traces(yard) == []


@pytest.mark.parametrize("whole_path", [True, False])
def test_a_draft_of_a_purged_file_or_version_is_discarded_and_others_stay(browser, yard, whole_path):
    page, admin = browser.person(), yard.human()
    commit = admin.put("a.md", SECRET)["commit"]
    admin.put("b.md", "Other.")
    type_in(page, "a.md", " More.")
    type_in(page, "b.md", " Unsaved.")
    purge(admin, path="a.md", commit=None if whole_path else commit)
    page.goto(f"{VAULT}/edit/b.md")
    expect(page.locator(".cm-content")).to_have_text("Other. Unsaved.")
    expect(page.locator("#toast")).to_contain_text("discarded")
    assert SECRET not in stored(page)


def test_drafts_do_not_outlive_signing_out_even_with_an_editor_still_open(browser):
    page = browser.person()
    other = page.context.new_page()
    type_in(other, "a.md", SECRET)
    page.goto(VAULT)
    page.locator("#person-menu summary").click()
    page.get_by_role("button", name="Sign out").click()
    page.wait_for_url("**/login*")
    other.keyboard.type(" and more")
    assert SECRET not in stored(page) + stored(other)


def test_a_draft_waits_for_its_own_person_and_is_gone_for_the_next(browser, yard):
    page = browser.person()
    yard.user("bob", password=PASSWORD)
    type_in(page, "a.md", SECRET)
    for name in ("alice", "bob"):
        page.context.clear_cookies()
        page.request.post("/login", form={"name": name, "password": PASSWORD})
        page.goto(f"/v/{name}/personal")
        assert (SECRET in stored(page)) == (name == "alice")


def test_the_purge_page_names_what_goes_and_what_stays(browser, yard):
    page = browser.person()
    agent = yard.imported({"a.md": SECRET, "scan.pdf": pdf(SECRET)})
    agent("upload_attachment", name="keys.txt", data=SECRET.encode())
    page.goto("/v/alice/imported/guardrails/purge")
    page.locator("main textarea[name=text]").fill(SECRET)
    page.get_by_role("button", name="Preview").first.click()
    expect(page.get_by_role("listitem").filter(has_text="Upload:")).to_contain_text("removed")
    expect(page.get_by_role("listitem").filter(has_text="File: scan.pdf")).to_contain_text("by its path")
    assert_accessible(page)
