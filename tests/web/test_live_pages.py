"""Open pages in Chromium, while others change what they show."""

import io
import re
import wave

import pytest
from playwright.sync_api import expect

from support.browser import PASSWORD, assert_accessible
from support.deployment import caddy
from support.live import PERSONAL

PLAN = f"{PERSONAL}/notes/plan.md"
WAITING = "It will update when you have finished here."


def shows(page, text, where="main"):
    expect(page.locator(where)).to_contain_text(text)


def refreshes_of(page):
    """A list that gains the address of each."""
    found = []
    page.on("request", lambda request: "keepyard-refresh" in request.headers and found.append(request.url))
    return found


@pytest.fixture
def alice(browser, yard):
    page = browser.person()
    yard.agent().put("plan.md", "# Plan\n\nFirst part.\n\nSecond part.\n")
    return page


@pytest.fixture
def bob(browser, yard, alice):
    page = browser.person("bob")
    yard.shell("grant", vault="alice/personal", to="bob", role="writer")
    return page


def test_a_note_follows_its_edits_its_move_and_its_deletion(yard, alice):
    agent = yard.agent(label="scribe")
    alice.goto(PLAN)
    alice.evaluate("window.isSamePage = true")
    written = agent.put("plan.md", "# New plan\n\nWith $x^2$ and\n\n```mermaid\nflowchart LR\n  a --> b\n```\n")
    shows(alice, "scribe", ".byline")
    alice.wait_for_selector("tex-math math")
    alice.wait_for_selector("mermaid-diagram img")
    assert alice.title().startswith("New plan")

    agent("move_note", path="plan.md", to="done/plan 2.md", baseHash=written["hash"])
    alice.wait_for_url(f"**{PERSONAL}/notes/done/plan%202.md")
    written = agent.put("done/plan 2.md", "Still followed.")
    shows(alice, "Still followed.")

    agent("delete_note", path="done/plan 2.md", baseHash=written["hash"])
    shows(alice, "This note was deleted.", "#live")
    assert_accessible(alice)
    agent.put("done/plan 2.md", "It is back.")
    shows(alice, "It is back.")
    assert alice.inner_text("#live") == "" and alice.evaluate("window.isSamePage")


def test_the_lists_and_the_sidebar_follow(yard, alice):
    agent = yard.agent()
    changes = {
        "/memory": lambda: agent("remember", topic="Tea", content="Oolong, always."),
        "/activity": lambda: agent.put("brew.md", "Oolong, always."),
        "/tasks": lambda: agent("write_task", title="Oolong, always."),
        "/inbox": lambda: agent("capture", text="Oolong, always."),
    }
    for address, change in changes.items():
        alice.goto(PERSONAL + address)
        alice.evaluate("document.querySelector('main h1').isSame = true")
        change()
        shows(alice, "brew.md" if address == "/activity" else "Oolong, always.")
        assert alice.evaluate("document.querySelector('main h1').isSame")
    shows(alice, "1", "#inbox-count")

    yard.shell("set_vault_settings", vault="alice/personal", settings={"paranoid": True})
    alice.goto("/approvals")
    held = agent.put("held.md", "Held.")
    shows(alice, "held.md")
    shows(alice, "1", "[data-live=approvals].count")
    alice.goto(PLAN)
    yard.human()("deny", id=held["id"])
    expect(alice.locator("[data-live=approvals].count")).to_have_text("")


def test_a_table_follows_the_notes_that_it_lists(yard, alice):
    agent = yard.agent()
    agent.put("plan.md", "```base\nfilters: 'file.inFolder(\"books\")'\nviews:\n  - type: table\n    name: All\n```\n")
    alice.goto(PLAN)
    agent.put("books/Middlemarch.md", "Long.")
    shows(alice, "Middlemarch")


def test_a_busy_vault_costs_a_note_no_fetch_of_itself_and_activity_few(yard, alice):
    agent, activity = yard.agent(), alice.context.new_page()
    alice.goto(PLAN)
    activity.goto(f"{PERSONAL}/activity")
    of_note, of_activity = refreshes_of(alice), refreshes_of(activity)
    # While its clock stands still, a page that rests between two fetches makes no second one.
    activity.evaluate("() => { realTimeout = setTimeout; resting = []; setTimeout = (work) => resting.push(work) }")
    for number in range(30):
        agent.put(f"other {number}.md", "Nothing to do with the plan.")
        alice.evaluate("0")
    agent("capture", text="The last change.")
    shows(alice, "1", "#inbox-count")
    assert all(url.endswith("/frame") for url in of_note) and len(of_activity) <= 1
    activity.evaluate("setTimeout = realTimeout; resting.forEach((work) => work())")
    shows(activity, "The last change.")


def test_focus_folds_players_and_the_scroll_position_outlast_an_update(yard, alice):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(b"\x80" * 80_000)
    (yard.checkout() / "talk.wav").write_bytes(sound.getvalue())
    agent, filler = yard.agent(), "".join(f"Paragraph {number}.\n\n" for number in range(80))
    yard.shell.context.vault("alice/personal").read("talk.wav")

    def text(word):
        return (
            f"{word}\n\n{filler}> [!note]- Folded\n> {word} inside\n\n{word} ![[talk.wav]] [[plan|a link]]\n\n{filler}"
        )

    agent.put("plan.md", text("Old"))
    alice.goto(PLAN)
    alice.click(".prose summary")
    alice.evaluate("(player => (player.loop = true, player.play()))(document.querySelector('audio'))")
    link = alice.get_by_role("link", name="a link")
    link.focus()
    top = link.bounding_box()["y"]
    agent.put("plan.md", "Added above.\n\n" * 5 + text("New"))
    shows(alice, "New inside")
    expect(link).to_be_focused()
    assert alice.locator(".prose details[open]").count() == 1 and abs(link.bounding_box()["y"] - top) < 2
    assert not alice.evaluate("document.querySelector('audio').paused")

    agent.put("plan.md", "The recording is gone.")
    shows(alice, WAITING, "#live")
    alice.evaluate("document.querySelector('audio').pause()")
    shows(alice, "The recording is gone.")


def test_an_update_waits_for_a_selection_and_for_a_dialog(yard, alice):
    agent = yard.agent()
    alice.goto(PLAN)
    alice.get_by_text("First part.").select_text()
    agent.put("plan.md", "# Plan\n\nFirst part.\n\nAnother second part.\n")
    shows(alice, "Another second part.")
    agent.put("plan.md", "# Plan\n\nRewritten.\n")
    shows(alice, WAITING, "#live")
    assert alice.evaluate("getSelection().toString().trim()") == "First part."
    alice.evaluate("getSelection().removeAllRanges()")
    shows(alice, "Rewritten.")

    alice.locator("main").get_by_label("More").click()
    alice.locator("main").get_by_role("button", name="Move or rename").click()
    alice.get_by_label("New path").fill("half typed")
    agent.put("plan.md", "# Plan\n\nAnd again.\n")
    shows(alice, WAITING, "#live")
    assert alice.get_by_label("New path").input_value() == "half typed"
    alice.keyboard.press("Escape")
    alice.keyboard.press("Escape")
    shows(alice, "And again.")


def test_a_correction_keeps_the_hash_of_the_text_that_it_answers(yard, alice):
    agent = yard.agent()
    agent("remember", topic="Tea", content="Oolong.")
    alice.goto(f"{PERSONAL}/memory")
    alice.get_by_text("Correct", exact=True).click()
    alice.get_by_label("What is true about Tea").fill("Assam, in fact.")
    agent("remember", topic="Coffee", content="Never.")
    shows(alice, "Never.")
    expect(alice.get_by_label("What is true about Tea")).to_be_focused()

    agent("remember", topic="Tea", content="Sencha.")
    shows(alice, WAITING, "#live")
    alice.keyboard.press("Control+Enter")
    shows(alice, "This changed while you were writing.")
    assert alice.get_by_label("What is true about Tea").input_value() == "Assam, in fact."
    assert "Sencha." in agent("recall_memory", query="tea")["items"][0]["text"]


def test_a_button_on_an_updated_card_acts_on_what_it_now_shows(yard, alice):
    agent = yard.agent()
    path = agent("remember", topic="Tea", content="Oolong.")["path"]
    alice.goto(f"{PERSONAL}/memory")
    agent("remember", topic="Tea", content="Sencha.")
    shows(alice, "Sencha.", ".belief .prose")
    alice.get_by_role("button", name="Pin", exact=True).click()
    shows(alice, "Pinned")
    assert "pinned: true" in agent.text(path)


def test_a_page_says_when_access_ends_and_shows_nothing_newer(yard, alice, bob):
    elsewhere = bob.context.new_page()
    bob.goto(PLAN)
    elsewhere.goto("/approvals")
    yard.shell("revoke_grant", vault="alice/personal", to="bob")
    yard.agent().put("plan.md", "Not for Bob.")
    shows(bob, "Your access to this vault has ended", "#live")
    assert "Not for Bob" not in bob.content() and elsewhere.inner_text("#live") == ""
    bob.get_by_role("button", name="Dismiss").click()
    expect(bob.locator("#live")).to_be_empty()

    bob.goto("/vaults")
    bob.evaluate("document.querySelector('form[action=\"/logout\"]').requestSubmit()")
    shows(elsewhere, "You were signed out", "#live")


def test_the_editor_shows_who_is_there_and_what_they_did(yard, alice, bob):
    alice.goto(f"{PERSONAL}/edit/plan.md")
    alice.click(".cm-content")
    alice.keyboard.type("Mine. ")
    typed = alice.input_value("textarea[name=text]:not(dialog *)"), alice.input_value("#editing [name=hash]")
    bob.goto(PLAN)
    shows(alice, "bob is reading", "#presence")
    bob.goto(f"{PERSONAL}/edit/plan.md")
    shows(alice, "bob is also editing", "#presence")
    shows(bob, "alice is also editing", "#presence")

    person = yard.human("bob", vaults=["alice/personal"])
    written = person.put("plan.md", "Theirs.")
    shows(alice, "changed this note while you were editing", "#presence")
    assert_accessible(alice)
    person("move_note", path="plan.md", to="moved.md", baseHash=written["hash"])
    shows(alice, "It was moved to moved.md", "#presence")
    shows(alice, "bob is also editing", "#presence")
    bob.close()
    expect(alice.locator("#presence")).not_to_contain_text("also editing")
    person("delete_note", path="moved.md", baseHash=written["hash"])
    shows(alice, "This note was deleted", "#presence")
    assert (alice.input_value("textarea[name=text]:not(dialog *)"), alice.input_value("#editing [name=hash]")) == typed


def test_twenty_tabs_all_load_and_all_follow(yard, alice):
    tabs = [alice.context.new_page() for _ in range(20)]
    for tab in tabs:
        tab.goto(PLAN)
    yard.agent().put("plan.md", "For every tab.")
    for tab in tabs:
        shows(tab, "For every tab.")


def test_a_page_catches_up_after_a_restart(yard, browser, alice):
    alice.goto(PLAN)
    agent = yard.agent()
    agent.put("plan.md", "Before.")
    shows(alice, "Before.")
    browser.server.stop()
    agent.put("plan.md", "While it was down.")
    shows(alice, "its connection to the server is down", "#live")
    yard.configure(port=browser.server.url.rpartition(":")[2])
    yard.serve()
    shows(alice, "While it was down.")
    expect(alice.locator("#live")).to_be_empty()
    browser.problems[:] = [each for each in browser.problems if not re.search("ERR_CONNECTION_(REFUSED|RESET)", each)]


def test_it_works_through_caddy_in_front_of_two_processes(yard, browser, tmp_path):
    yard.user("alice", password=PASSWORD)
    person, servers = yard.human(), [yard.serve_process(), yard.serve_process()]
    written = person.put("plan.md", "First.")
    with caddy(tmp_path, *servers) as url:
        page = browser.person()
        page.goto(url + PLAN)
        for server in servers:
            body = {"content": f"By way of {server.url}.", "baseHash": written["hash"]}
            written = server.http(person).put("/api/v1/vaults/alice/personal/notes/plan.md", json=body).json()
            shows(page, "By way of " + server.url)
        page.close()


def test_the_home_page_follows_every_vault(yard, alice):
    yard.shell("create_vault", name="alice/second")
    alice.goto("/")
    yard.agent().put("Fresh news.md", "News.", vault="alice/second")
    shows(alice, "Fresh news", "#news")


def test_the_tree_follows_but_not_while_a_name_is_typed(yard, alice):
    agent = yard.agent()
    alice.goto(PLAN)
    row = alice.locator("[data-tree]").get_by_role("link", name="plan")
    row.focus()
    agent.put("another.md", "New.")
    shows(alice, "another", "[data-tree]")
    expect(row).to_be_focused()
    alice.keyboard.press("F2")
    alice.get_by_label("New name for plan").fill("half typed")
    agent("capture", text="A thought.")
    shows(alice, "1", "#inbox-count")
    assert alice.get_by_label("New name for plan").input_value() == "half typed"
    alice.keyboard.press("Escape")
    shows(alice, "inbox", "[data-tree]")


def test_a_box_keeps_its_item_and_can_be_ticked_after_an_update(yard, alice):
    agent = yard.agent()
    agent.put("plan.md", "- [ ] Milk\n- [ ] Tea\n")
    alice.goto(PLAN)
    tea = alice.get_by_role("checkbox", name="Tea")
    with alice.expect_response("**/tick"):
        tea.check()
    agent.put("plan.md", "- [ ] Bread\n- [ ] Milk\n- [ ] Tea\n- [ ] Jam\n")
    shows(alice, "Bread")
    expect(tea).to_be_focused()
    expect(tea).not_to_be_checked()
    with alice.expect_response("**/tick"):
        alice.keyboard.press("Space")
    assert agent.text("plan.md") == "- [ ] Bread\n- [ ] Milk\n- [x] Tea\n- [ ] Jam\n"


def test_a_property_being_edited_does_not_overwrite_a_newer_value(yard, alice):
    agent = yard.agent()
    agent.put("plan.md", "---\nowner: Alice\n---\nText.")
    alice.goto(f"{PLAN}?property=owner")
    alice.get_by_label("owner", exact=True).fill("Me")
    agent.put("plan.md", "---\nowner: Bob\n---\nText.")
    shows(alice, WAITING, "#live")
    with alice.expect_navigation():
        alice.keyboard.press("Enter")
    assert "owner: Bob" in agent.text("plan.md")
