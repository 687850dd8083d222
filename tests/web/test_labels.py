"""People see a capture's first words and a task's title, never the id that names its file."""

import pytest

from keepyard.formats.labels import first_words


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
