"""A capture becomes a task or a note in one commit, and none of its text is lost."""

import pytest


def captured(agent, text):
    path = agent("capture", text=text)["path"]
    return {"path": path, "baseHash": agent("read_note", path=path)["hash"]}


@pytest.mark.parametrize(
    ("text", "title", "notes"),
    [
        ("Buy twine", "Buy twine", None),
        ("Buy twine\r\n\r\nThe green one.", "Buy twine", "The green one."),
        ("- [ ] Read [this](https://example.org)", "Read this", "- [ ] Read [this](https://example.org)"),
        ("long " * 40, "long " * 23 + "long…", "long " * 39 + "long"),
        ("---\nfrom: Sam\n---\nCall", "Call", "---\nfrom: Sam\n---\nCall"),
    ],
)
def test_a_task_keeps_whatever_its_title_does_not_say(agent, text, title, notes):
    seen = captured(agent, text)
    made = agent("file_as_task", **seen)
    assert [(task["title"], task.get("notes")) for task in agent.items("list_tasks")] == [(title, notes)]
    assert agent.items("list_notes") == [] and agent.refused("file_as_task", **seen)["code"] == 404
    agent("undo", commit=made["commit"])
    assert (agent.items("list_notes"), agent.items("list_tasks")) == ([seen["path"]], [])


def test_a_note_keeps_the_text_and_the_links_to_it_but_not_the_captures_id(agent):
    seen = captured(agent, "Otters hold hands.")
    agent.put("Home.md", f"[[{seen['path'][6:-3]}]]")
    made = agent("file_as_note", **seen, to="Animals/Otters.md")
    text = agent.text(made["path"])
    assert text.startswith("---\ncreated:") and text.endswith("\n\nOtters hold hands.\n") and "cap" not in text
    assert (agent.items("list_notes"), agent.text("Home.md")) == (["Animals/Otters.md", "Home.md"], "[[Otters]]")
    agent("undo", commit=made["commit"])
    assert agent("read_note", path=seen["path"])["hash"] == seen["baseHash"]


def test_a_refusal_leaves_the_capture_and_makes_nothing(agent):
    seen = captured(agent, "Idea")
    taken = agent.put("Taken.md", "Mine.")
    assert [agent.refused("file_as_note", **seen, to=to)["code"] for to in ("Taken.md", "a.txt")] == [409, 400]
    assert agent.refused("file_as_task", path="Taken.md", baseHash=taken["hash"])["code"] == 400
    agent("edit_note", path=seen["path"], op="append", text="More.")
    assert agent.refused("file_as_task", **seen)["code"] == agent.refused("file_as_note", **seen, to="b.md")["code"]
    assert (agent.items("list_notes"), agent.items("list_tasks")) == (["Taken.md", seen["path"]], [])
