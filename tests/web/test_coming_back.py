"""Back and Reload never pair old text with a newer version, and never lose what was typed."""

import pytest
from playwright.sync_api import expect

from support.live import PERSONAL


@pytest.fixture
def page(browser):
    return browser.person()


def save(page, name="Save"):
    with page.expect_event("load"):
        page.get_by_role("button", name=name, exact=True).click()


def type_at_start(page, text):
    page.click(".cm-content")
    page.keyboard.press("Control+Home")
    page.keyboard.type(text)


def move(agent, path, to):
    agent("move_note", path=path, to=to, baseHash=agent("read_note", path=path)["hash"])


def test_going_back_to_a_saved_editor_keeps_what_others_wrote(page, agent):
    agent.put("a.md", "one\n\ntwo\n")
    page.goto(f"{PERSONAL}/edit/a.md")
    type_at_start(page, "Mine ")
    agent.put("a.md", "one\n\ntwo, theirs\n")
    save(page)
    page.go_back()
    type_at_start(page, "Again ")
    save(page)
    assert agent.text("a.md") == "Again Mine one\n\ntwo, theirs\n"


def test_going_back_to_a_task_shows_it_as_it_is_unless_something_was_left_unsent(page, agent):
    path = agent("write_task", title="Ship")["path"]
    other, notes = page.context.new_page(), page.locator("[name=notes]")

    def write_elsewhere(text):
        other.goto(f"{PERSONAL}/task/{path}")
        other.fill("[name=notes]", text)
        save(other)

    page.goto(f"{PERSONAL}/task/{path}")
    notes.fill("Mine.")
    save(page)
    write_elsewhere("Mine. Theirs.")
    page.go_back()
    expect(notes).to_have_value("Mine. Theirs.")

    notes.fill("Unsent.")
    with page.expect_navigation():
        page.get_by_role("link", name="Activity").click()
    write_elsewhere("Newest.")
    page.go_back()
    expect(notes).to_have_value("Unsent.")
    save(page)
    expect(page.locator(".field-error")).to_contain_text('Someone changed Notes to "Newest."')


def test_an_unsent_correction_comes_back_to_its_own_memory(page, agent):
    agent("remember", topic="Tea", content="Oolong.")
    page.goto(f"{PERSONAL}/memory")
    page.get_by_text("Correct", exact=True).click()
    page.get_by_label("What is true about Tea").fill("Sencha.")
    with page.expect_navigation():
        page.get_by_role("link", name="Activity").click()
    for topic in ("Coffee", "Water"):
        agent("remember", topic=topic, content="Black.")
    page.go_back()
    for topic, text in {"Tea": "Sencha.", "Coffee": "Black.", "Water": "Black."}.items():
        expect(page.get_by_label(f"What is true about {topic}")).to_have_value(text)
    save(page, "Save correction")
    assert "Sencha." in agent.text("memory/tea.md")


def test_a_reload_stays_with_the_note_after_a_clash_and_after_a_move(page, agent):
    agent.put("a.md", "one\n")
    page.goto(f"{PERSONAL}/edit/a.md")
    type_at_start(page, "Mine ")
    agent.put("a.md", "theirs\n")
    save(page)
    page.wait_for_url("**/edit/a.md")
    move(agent, "a.md", "b.md")
    page.wait_for_url("**/edit/b.md")
    page.reload()
    expect(page.locator("h1")).to_have_text("b")
    expect(page.locator(".cm-content")).to_contain_text("Mine one")
    save(page)
    page.get_by_label("Keep both").check()
    save(page, "Save with these choices")
    assert agent.text("b.md") == "Mine one\ntheirs\n"


def test_the_key_that_saves_a_note_spares_a_capture_being_typed_over_it(page, agent):
    agent.put("a.md", "one\n")
    page.goto(f"{PERSONAL}/edit/a.md")
    type_at_start(page, "Mine ")
    page.locator("[data-open=capture]").dispatch_event("click")
    page.get_by_label("Text to capture").fill("A thought")
    page.keyboard.press("Control+s")
    save(page, "Add to inbox")
    expect(page.locator("main")).to_contain_text("A thought")
    assert agent.text("a.md") == "one\n"


def test_going_back_from_a_choice_that_sends_its_form_shows_the_earlier_choice(page, agent):
    agent.put("a.md", "[[b]]")
    page.goto(f"{PERSONAL}/graph?around=a.md")
    depth = page.get_by_label("How far")
    earlier, address = depth.input_value(), page.url
    depth.select_option("3")
    page.wait_for_url("**depth=3")
    page.go_back()
    expect(page.locator("#graph-status")).not_to_contain_text("Loading")
    assert (depth.input_value(), page.url) == (earlier, address)


def test_going_back_to_the_list_of_people_shows_the_roles_that_they_have(page, yard):
    yard.user("bob")
    page.goto(f"{PERSONAL}/settings/access")
    page.get_by_label("User, email or team").fill("bob")
    save(page, "Share")
    page.get_by_label("Role of bob").select_option("writer")
    with page.expect_navigation():
        page.get_by_role("link", name="Activity").click()
    page.go_back()
    expect(page.get_by_label("Role of bob")).to_have_value("reader")
