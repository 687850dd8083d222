"""Filing captures, and handling a task from its card."""

import json

from playwright.sync_api import expect

from support.browser import assert_accessible
from support.oauth import csrf_in, signed_in

VAULT = "/v/alice/personal"
TASK = {"id": "t_1", "title": "Pay Sam", "status": "inbox", "created": "2030-01-01", "due": "2030-02-01T09:00:00Z"}


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def test_a_person_empties_the_inbox_and_never_sees_an_id(browser, yard):
    page, agent = browser.person(), yard.agent()
    agent.put("Garden/Tomatoes.md", "Tomatoes need sun.")
    paths = [agent("capture", text=text)["path"] for text in ("Buy twine", "Tomatoes: which kind?\nAsk.", "Oops")]
    page.goto(f"{VAULT}/notes/{paths[0]}")
    expect(page.get_by_role("heading", level=1)).to_have_text("Buy twine")
    assert "cap_" not in page.locator("main").inner_text() + page.title()
    press(page, "Make a task")
    expect(page.locator("main .notice")).to_contain_text("Made the task Buy twine.")
    assert_accessible(page)

    press(page.locator("article", has_text="Oops"), "Discard")
    expect(page.locator("main article")).to_have_count(1)
    press(page, "Undo")
    page.locator("article", has_text="Tomatoes").get_by_role("link", name="Make a note").click()
    expect(page.get_by_label("Name", exact=True)).to_have_value("Tomatoes which kind")
    expect(page.locator("main [name=folder]")).to_have_value("Garden")
    assert_accessible(page)
    page.get_by_label("Name", exact=True).fill("Tomatoes")
    press(page, "Make the note")
    expect(page.locator("#field-error")).to_contain_text("already a file")
    page.get_by_label("Name", exact=True).fill("Kinds")
    press(page, "Make the note")
    expect(page.locator("main .notice")).to_contain_text("Made the note Kinds.")
    assert agent.items("list_notes") == ["Garden/Kinds.md", "Garden/Tomatoes.md", paths[2]]


def test_a_person_edits_assigns_moves_and_deletes_a_task(browser, yard):
    page, agent = browser.person(), yard.agent()
    yard.user("bob")
    yard.user("stranger")
    yard.shell("grant", vault="alice/personal", to="bob", role="reader")
    agent.put("tasks/t_1.json", json.dumps(TASK | {"own": {"a": [1]}}))
    page.goto(f"{VAULT}/files/tasks/t_1.json")
    expect(page.get_by_label("Assigned to").locator("option")).to_have_text(["No one", "alice (you)", "bob"])
    assert_accessible(page)
    page.get_by_label("Title").fill("Pay Sam today")
    page.get_by_label("Assigned to").select_option("bob")
    page.get_by_role("textbox", name="Notes").fill("One\nTwo")
    page.get_by_role("textbox", name="Tags").fill("#money, a b")
    agent("write_task", id="t_1", title="Pay Kim", priority="high")
    press(page, "Save")
    expect(page.locator("#field-error")).to_contain_text('changed Title to "Pay Kim"')
    press(page, "Save")
    card = page.locator(".board").get_by_role("link", name="Pay Sam today")
    expect(card).to_be_focused()
    typed = {"title": "Pay Sam today", "assignee": "bob", "notes": "One\nTwo", "tags": ["money", "a b"]}
    assert agent.items("list_tasks") == [TASK | typed | {"own": {"a": [1]}, "priority": "high"}]

    page.wait_for_load_state()
    page.keyboard.press("Shift+ArrowRight")
    expect(page.locator("[data-status=today] a.name")).to_be_focused()
    page.get_by_role("link", name="Mine").click()
    expect(card).to_have_count(0)
    page.get_by_role("link", name="All", exact=True).click()
    page.get_by_label("Move or change").click()
    assert_accessible(page)
    press(page, "Assign to me")
    expect(page.locator(".board .badge", has_text="alice")).to_be_visible()
    page.get_by_role("link", name="Mine").click()
    page.wait_for_url("**mine=1")
    page.get_by_label("Move or change").click()
    press(page, "Delete")
    expect(page.locator("main .notice")).to_contain_text("Deleted “Pay Sam today”.")
    assert agent.items("list_tasks") == []
    press(page, "Undo")
    expect(card).to_be_visible()


def test_a_card_changes_its_own_file_and_only_as_the_person_saw_it(yard):
    server = yard.serve()
    person, reader, agent = signed_in(yard, server), signed_in(yard, server, "bob"), yard.agent()
    person.headers["X-CSRF-Token"] = csrf_in(person.get("/account"))
    for name in ("t_1", "copy"):
        agent.put(f"tasks/{name}.json", json.dumps(TASK | {"notes": ["a list"]}))
    person.post(f"{VAULT}/tasks/card", data={"path": "tasks/copy.json", "status": "doing"})
    assert [task["status"] for task in agent.items("list_tasks")] == ["doing", "inbox"]
    stale = {"path": "tasks/copy.json", "delete": "1", "task_hash": "0"}
    assert person.post(f"{VAULT}/tasks/card", data=stale).status_code == 409
    address = f"{VAULT}/task/tasks/t_1.json"
    page = person.get(address).text
    seen = page.partition('name="assignee_hash" value="')[2][:16]
    assert 'name="notes"' not in page and "a list" in page
    assert "cannot read this vault" in person.post(address, data={"assignee": "bob", "assignee_hash": seen}).text
    yard.shell("grant", vault="alice/personal", to="bob", role="reader")
    page = reader.get(address).text
    assert "Pay Sam" in page and 'name="title"' not in page
    agent.put("tasks/broken.json", "{oops")
    assert "{oops" in person.get(f"{VAULT}/files/tasks/broken.json").text


def test_notes_typed_into_a_task_that_was_deleted_meanwhile_are_given_back(browser, yard):
    page, agent = browser.person(), yard.agent()
    task = agent("write_task", title="Pay Sam")
    page.goto(f"{VAULT}/task/{task['path']}")
    page.get_by_role("textbox", name="Notes").fill("Hard-won words")
    agent("delete_note", path=task["path"], baseHash=task["hash"])
    press(page, "Save")
    expect(page.locator("main .copyable")).to_contain_text("Hard-won words")
    assert agent.items("list_tasks") == []


def test_moving_a_capture_offers_a_name_made_of_its_words(browser, yard):
    page, agent = browser.person(), yard.agent()
    page.goto(f"/v/alice/personal/notes/{agent('capture', text='Ask about: proofs')['path']}")
    page.locator("main summary[aria-label=More]").click()
    page.get_by_role("button", name="Move or rename").click()
    assert page.input_value("[name=to]") == "inbox/Ask about proofs.md"
    with page.expect_navigation():
        page.get_by_role("button", name="Move", exact=True).click()
    assert "Ask about: proofs" in agent.text("inbox/Ask about proofs.md")
