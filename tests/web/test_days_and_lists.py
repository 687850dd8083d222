"""Days are the person's own, and no list ends without a way on."""

import json
import re
from datetime import UTC, datetime, timedelta
from html import unescape

from playwright.sync_api import expect

from keepyard.formats.memory import render_capture
from support.oauth import signed_in


def test_days_follow_the_browsers_time_zone_for_the_person_and_their_agents(browser, yard):
    yard.clock = lambda: datetime(2030, 3, 1, 20, tzinfo=UTC)
    page, agent = browser.person(timezone_id="Pacific/Auckland"), yard.agent()
    agent("write_task", title="Pay", due="2030-03-01")
    assert agent.items("list_tasks", overdue=True) == []
    page.goto("/v/alice/personal/brief")
    expect(page.get_by_role("heading", level=1)).to_have_text("Brief for 2030-03-02")
    assert [task["title"] for task in agent.items("list_tasks", overdue=True)] == ["Pay"]

    yard.human()("set_user_settings", settings={"time_zone": "America/Lima"})
    page.reload(wait_until="networkidle")
    assert agent("get_brief")["date"] == "2030-03-01"


def walk(person, address, label, pattern):
    """What each page of a list shows."""
    pages = []
    while address:
        text = person.get(address).text
        pages.append(re.findall(pattern, text))
        onward = re.search(rf'href="([^"#]*)[^"]*">{label}', text)
        address = onward and unescape(onward[1])
    return pages


def test_the_board_leads_on_to_every_task_that_is_done(yard):
    person = signed_in(yard, yard.serve())
    tasks = [{"id": f"t_{n}", "title": f"Job {n}", "closedAt": f"{2000 + n}-01-01"} for n in range(32)]
    done = {"status": "done", "created": "2000-01-01"}
    yard.imported({f"tasks/{task['id']}.json": json.dumps(task | done) for task in tasks})
    first, last = walk(person, "/v/alice/imported/tasks", "Show more", r">Job (\d+)</a>")
    assert last == [str(n) for n in reversed(range(32))] and first == last[:30]


def test_the_inbox_starts_with_the_newest_capture_and_leads_on_to_the_oldest(yard):
    person, start = signed_in(yard, yard.serve()), datetime(2020, 1, 1, tzinfo=UTC)
    captures = {f"cap_{n * 7 % 330:03}": (f"Thought {n}", start + timedelta(hours=n)) for n in range(330)}
    yard.imported({f"inbox/{name}.md": render_capture(text, name, at) for name, (text, at) in captures.items()})
    first, last = walk(person, "/v/alice/imported/inbox", "Next page", r"<p>Thought (\d+)")
    assert first + last == [str(n) for n in reversed(range(330))]
