"""Moving and deleting a folder from its page."""

from playwright.sync_api import expect

from support.browser import assert_accessible, stop_following

FOLDERS = "/v/alice/personal/folders"


def test_a_person_moves_a_folder_and_deletes_only_what_they_saw_of_it(browser, yard):
    page, agent = browser.person(), yard.agent()
    agent.put("work/Plan.md", "A plan.")
    agent.put("Home.md", "[[work/Plan]]")

    def choose(label):
        page.get_by_label("More").click()
        page.get_by_role("button", name=label).click()

    # With no live updates, the page stays behind the vault.
    page.route_web_socket("**/live", lambda _: None)
    stop_following(page)
    page.goto(FOLDERS)
    expect(page.get_by_label("More")).to_have_count(0)
    page.goto(f"{FOLDERS}?folder=work")
    assert_accessible(page)
    choose("Move or rename…")
    page.get_by_label("New path").fill("work/inside")
    page.get_by_role("button", name="Move", exact=True).click()
    expect(page.get_by_role("alert")).to_contain_text("cannot move into itself")
    page.get_by_label("New path").fill("play")
    page.get_by_role("button", name="Move", exact=True).click()
    expect(page.get_by_role("heading", name="play")).to_be_visible()
    assert agent.text("Home.md") == "[[play/Plan]]"

    agent.put("play/Late.md", "Unseen.")
    choose("Delete")
    expect(page.get_by_role("alert")).to_contain_text("has changed since it was listed")
    expect(page.get_by_role("main").get_by_role("link", name="Late")).to_be_visible()
    choose("Delete")
    expect(page.get_by_text("That broke 1 link(s), in Home.md.")).to_be_visible()
    assert agent.items("list_notes") == ["Home.md"]
