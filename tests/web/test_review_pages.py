"""Reviewing memories and proposing them, in a real browser."""

from datetime import timedelta

from playwright.sync_api import expect

from support.browser import assert_accessible


def test_each_answer_in_the_review_queue_takes_one_key(yard, browser):
    page, agent = browser.person(), yard.agent()
    agent("remember", topic="Staging DB port", content="5432")
    agent("remember", topic="Staging database port", content="5433")
    for days, topic in enumerate(("Tea", "Bicycle", "Piano"), 1):
        agent("remember", topic=topic, content=f"{topic} day.", expires=str(yard.clock().date() + timedelta(days)))

    def press(key, message):
        expect(page.locator("section:focus")).to_have_count(1)
        page.keyboard.press(key)
        expect(page.locator("#toast")).to_contain_text(message)

    page.goto("/v/alice/personal/memory")
    page.get_by_role("link", name="Review").click()
    expect(page.locator("section:focus")).to_contain_text("5433")
    assert_accessible(page)
    page.keyboard.press("ArrowRight")
    press("m", "Merged into memory/staging-db-port.md")
    assert "superseded_by" in agent.text("memory/staging-database-port.md")
    press("k", "Kept")
    expect(page.locator("section:focus")).to_contain_text("Bicycle")
    agent("remember", topic="Bicycle", content="Changed.", expires=str(yard.clock().date() + timedelta(2)))
    press("f", "Nothing was done")
    page.wait_for_load_state()
    expect(page.locator("section:focus")).to_have_count(0)
    page.keyboard.press("ArrowDown")
    press("f", "Forgot memory/bicycle.md")
    expect(page.locator("section:focus")).to_contain_text("Piano")
    page.keyboard.press("c")
    page.locator("textarea:focus").fill("Tuned, for keeps.")
    page.keyboard.press("Control+Enter")
    expect(page.locator("#toast")).to_contain_text("Corrected")
    assert agent.text("memory/piano.md").endswith("\nTuned, for keeps.\n")


def test_a_person_without_a_token_proposes_a_memory_after_seeing_what_it_shows(yard, browser):
    page, agent = browser.person(), yard.agent()
    bob = yard.human("bob")
    yard.shell("grant", vault="bob/personal", to="alice", role="writer")
    agent("remember", topic="Deploy day", content="Tuesdays. See [[Diary]].", source="a private chat")
    bob("remember", topic="Deploy day", content="Mondays.")
    page.goto("/v/alice/personal/memory")
    page.get_by_role("link", name="Propose to a team").click()
    expect(page.get_by_label("Their text")).to_contain_text("Mondays.")
    assert_accessible(page)
    page.get_by_role("button", name="Propose to bob/personal").click()
    expect(page.locator(".approval")).to_contain_text("proposed from the vault alice/personal")
    (request,) = bob.items("list_approvals")
    bob("approve", id=request["id"])
    assert bob.text("memory/deploy-day.md").endswith("origin: alice/personal\n---\n\nTuesdays. See (private link).\n")
    assert bob.items("list_beliefs")[0]["lastWriter"]["user"] == "alice"


def test_a_stale_memory_leads_to_its_source_and_a_retired_one_is_not_offered_to_a_team(yard, browser):
    page, agent = browser.person(), yard.agent()
    yard.shell("create_vault", name="alice/other")
    agent.put("Runbook.md", "## Ports\n\n5432\n")
    agent("remember", topic="Port", content="5432", source="<i>Ana</i>, in [[Runbook#Ports]]")
    agent("remember", topic="Freeze", content="No releases.", expires="2001-01-01")
    agent.put("Runbook.md", "## Ports\n\n5433\n")
    page.goto("/v/alice/personal/memory")
    expect(page.get_by_role("link", name="Propose to a team")).to_have_count(1)
    for tab in ("memory", "memory/review"):
        page.goto(f"/v/alice/personal/{tab}")
        page.locator(".byline", has_text="Source: <i>Ana</i>").get_by_role("link", name="Runbook").click()
        expect(page.locator(".prose")).to_contain_text("5433")
    page.goto("/v/alice/personal/activity/notes?folder=memroy")
    expect(page.get_by_text("No such folder")).to_be_visible()
    expect(page.get_by_role("textbox", name="Folder")).to_have_value("memroy")
