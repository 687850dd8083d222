"""People see a capture's first words and a task's title, never the id that names its file."""

import re

import pytest

from keepyard.formats.labels import first_words
from support.oauth import signed_in


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Call the\r\nprinter", "Call the printer"),
        ("- [ ] Ask **Sam**, about [[a/Plan|the plan]]\n- `x`", "Ask Sam, about the plan x"),
        ("word " * 40, "word " * 11 + "word…"),
        ("字" * 80, "字" * 59 + "…"),
        ("<div>only html</div>", "<div>only html</div>"),
    ],
)
def test_first_words_are_short_and_plain(text, words):
    assert first_words(text) == words


def test_listings_have_labels_while_titles_and_links_stay_as_they_were(agent):
    capture, task = agent("capture", text="Plan")["path"], agent("write_task", title="Pay Sam")["path"]
    agent.put("a.md", "[[Plan]]")
    assert [agent.items("list_folder", folder=each)[0]["label"] for each in ("inbox", "tasks")] == ["Plan", "Pay Sam"]
    assert agent.items("search", query="plan", folder="inbox")[0]["title"] == capture[6:-3]
    assert agent.items("get_backlinks", path=capture) == agent.items("get_backlinks", path=task) == []


def test_every_page_that_names_a_capture_or_a_task_does_so_in_words(yard):
    person, agent = signed_in(yard, yard.serve()), yard.agent()
    agent.put("Plan.md", "A plan.")
    path, task = agent("capture", text="Ask about [[Plan]]")["path"], agent("write_task", title="Pay Sam")

    def shown(address):
        page = person.get(f"/v/alice/personal{address}", follow_redirects=True).text
        words = re.sub(r"<[^>]*>", "|", page.partition("<main")[2].partition("</main>")[0])
        assert "cap_" not in words and task["id"] not in words, address
        return words

    for address in (f"/notes/{path}", "/notes/Plan.md", "/search?q=ask", "/folders?folder=inbox", "/activity"):
        assert "|Ask about Plan|" in shown(address), address
    for address in (f"/files/{task['path']}", f"/history/{task['path']}", "/folders?folder=tasks", "/activity/notes"):
        assert "|Pay Sam|" in shown(address), address
    agent("delete_note", path=path, baseHash=agent("read_note", path=path)["hash"])
    assert "|Ask about Plan|" in shown("/activity/deleted")
