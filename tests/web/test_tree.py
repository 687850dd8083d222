"""The sidebar's tree: dragging, renaming and deleting, by mouse, keyboard and touch."""

import re

from playwright.sync_api import expect

from support.browser import assert_accessible

VAULT = "/v/alice/imported"
FILES = {
    "Index.md": "See [[Plan]] and [[work/old/Log]].\n",
    "Plan.md": "The plan.\n",
    "work/Brief.md": "Brief.\n",
    "work/old/Log.md": "Log.\n",
    "archive/Kept.md": "Kept.\n",
}


def row(page, name):
    return page.locator(".tree").get_by_title(name, exact=True)


def choose(page, name, action):
    page.get_by_role("button", name=f"Actions for {name}", exact=True).click()
    page.get_by_role("menuitem", name=action).click()


def test_notes_and_folders_are_dragged_with_their_links_mended(browser, yard):
    page, agent = browser.person(), yard.imported(FILES)
    page.goto(f"{VAULT}/notes/Plan.md")
    row(page, "Plan").drag_to(row(page, "work"))
    page.wait_for_url("**/notes/work/Plan.md")
    expect(page.locator("#toast")).to_have_text("Moved to work.")

    row(page, "old").drag_to(row(page, "archive"))
    expect(page.locator("#toast")).to_have_text("Moved to archive, and updated the links in 1 note.")
    assert "work/old" not in agent.text("Index.md") and agent.items("get_backlinks", path="archive/old/Log.md")

    row(page, "Brief").drag_to(page.locator(".tree"), target_position={"x": 80, "y": 330})
    expect(page.locator("#toast")).to_have_text("Moved to the top of the vault.")
    assert agent.items("list_notes") == [
        "Brief.md",
        "Index.md",
        "archive/Kept.md",
        "archive/old/Log.md",
        "work/Plan.md",
    ]

    row(page, "work").click()
    page.goto(f"{VAULT}/tasks")
    expect(row(page, "Kept")).to_be_visible()
    expect(row(page, "work")).to_have_attribute("aria-expanded", "false")


def test_the_keyboard_alone_renames_moves_and_deletes(browser, yard):
    page, agent = browser.person(), yard.imported(FILES)
    page.goto(f"{VAULT}/tags")
    press = page.keyboard.press
    row(page, "work").focus()
    press("ArrowRight")
    expect(row(page, "Brief")).to_be_visible()
    press("ArrowDown")
    press("ArrowDown")
    press("F2")
    page.get_by_label("New name for Brief").fill("v1.2 <b>")
    press("Enter")
    expect(page.locator(".tree [role=alert]")).to_contain_text("v1.2 -b-")
    assert_accessible(page)
    page.get_by_label("New name for Brief").fill("v1.2")
    press("Enter")
    expect(row(page, "v1.2")).to_be_focused()

    press("Tab")
    press("Enter")
    expect(page.get_by_role("menuitem", name="Rename")).to_be_focused()
    assert_accessible(page)
    press("ArrowDown")
    press("Enter")
    page.keyboard.type("arhcive")
    expect(page.locator("#move-to [role=option]")).to_have_text(["archive", "New folder “arhcive”"])
    assert_accessible(page)
    press("Enter")
    expect(page.locator("#toast")).to_have_text("Moved to archive.")
    expect(row(page, "v1.2")).to_be_focused()
    assert agent.text("archive/v1.2.md") == "Brief.\n"

    press("ArrowLeft")
    press("Delete")
    expect(row(page, "work")).to_be_focused()
    assert agent.items("list_notes") == ["Index.md", "Plan.md", "work/old/Log.md"]


def test_nothing_unseen_is_replaced_merged_or_deleted(browser, yard):
    page, agent = browser.person(), yard.imported(FILES | {"archive/Plan.md": "Another.\n"})
    page.goto(f"{VAULT}/tags")
    row(page, "Plan").drag_to(row(page, "archive"))
    expect(page.locator("#toast")).to_contain_text("already a file")
    choose(page, "work", "Rename")
    page.get_by_label("New name for work").fill("Archive")
    page.keyboard.press("Enter")
    expect(page.locator(".tree [role=alert]")).to_contain_text("already a folder")
    page.keyboard.press("Escape")

    for name, path in (("work", "work/New.md"), ("Index", "Index.md")):
        head = agent.put(path, "Written meanwhile.\n")["commit"]
        with page.expect_response("**/tree?*"):
            choose(page, name, "Delete")
        expect(page.locator("#toast")).to_contain_text(re.compile(f"{name}.* was not deleted"))
        assert yard.storage("alice/imported").repository.head() == head


def test_the_open_note_can_be_deleted_once_its_change_has_been_shown(browser, yard):
    page, agent = browser.person(), yard.imported(FILES)
    page.goto(f"{VAULT}/notes/work/Brief.md")
    expect(row(page, "Brief")).to_be_visible()
    agent.put("work/Brief.md", "Rewritten.\n")
    expect(page.locator(".prose")).to_have_text("Rewritten.")
    choose(page, "Brief", "Delete")
    page.wait_for_url("**/folders?folder=work")
    expect(page.locator("#toast")).to_contain_text("Deleted Brief")


def test_a_phone_does_it_all_from_the_rows_menu(browser, yard):
    page = browser.person(viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True)
    agent = yard.imported(FILES)
    page.goto(f"{VAULT}/tags")
    page.get_by_role("button", name="Menu", exact=True).tap()
    expect(page.get_by_label("Actions for Plan")).to_have_css("opacity", "1")
    choose(page, "Plan", "Move to…")
    page.keyboard.type("plans/2031")
    page.get_by_role("option", name="New folder").tap()
    choose(page, "plans", "Rename")
    page.get_by_label("New name for plans").fill("Plans")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_have_text("Renamed.")
    expect(row(page, "Plan")).to_be_visible()
    assert agent.text("Plans/2031/Plan.md") == "The plan.\n"
    choose(page, "work", "New note here")
    page.wait_for_url("**/edit?folder=work")


def test_a_reader_can_only_look(browser, yard):
    page, agent = browser.person("bob"), yard.imported(FILES)
    yard.shell("grant", vault="alice/imported", to="bob", role="reader")
    page.goto(f"{VAULT}/notes/Plan.md")
    row(page, "Plan").press("F2")
    row(page, "Plan").press("Delete")
    expect(
        page.locator("#sidebar").locator(".actions, [draggable=true], input:visible, [href$='/edit']")
    ).to_have_count(0)
    form = {"csrf": page.locator("body").get_attribute("data-csrf"), "path": "Plan.md", "name": "Mine"}
    assert [page.request.post(f"{VAULT}/tree/{each}", form=form).status for each in ("move", "delete")] == [403, 403]
    assert agent.text("Plan.md")


def test_a_long_folder_shows_the_open_note_and_the_rest_on_request(browser, yard):
    page = browser.person()
    yard.imported({f"many/{number:03}.md": "" for number in range(130)})
    page.goto(f"{VAULT}/notes/many/120.md")
    expect(page.locator(".tree [aria-current]")).to_be_in_viewport()
    page.get_by_role("button", name="30 more").click()
    expect(row(page, "100")).to_be_focused()
    expect(page.locator(".tree a")).to_have_count(130)


def test_folders_that_differ_only_by_case_are_each_listed_with_their_own_count(yard):
    agent = yard.imported(dict.fromkeys(("a.md", "a b/x.md", "a/1.md", "A/2.md", "a/deep/3.md", "a0.md", "É/4.md"), ""))
    listed = {each["path"]: each.get("files") for each in agent.items("list_folder")}
    assert listed == {"A": 1, "a": 2, "a b": 1, "É": 1, "a.md": None, "a0.md": None}
