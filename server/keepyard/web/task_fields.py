"""A task as a form's controls, and what is typed into them as changes to the task."""

from typing import Any

from keepyard.formats.line_ends import for_editing
from keepyard.formats.tasks import due_day

LABELS = {
    "title": "Title",
    "status": "Status",
    "assignee": "Assigned to",
    "due": "Due",
    "priority": "Priority",
    "tags": "Tags",
    "notes": "Notes",
    "source": "Source",
}
_BOOKKEEPING = ("id", "created", "closedAt")


def task_fields(task: dict[str, Any]) -> dict[str, str]:
    """Each control's text. A key that holds something else than a control can, such as a list of notes, has none."""
    values = task | {"due": str(due_day(task) or ""), "tags": ", ".join(task.get("tags") or ())}
    texts = {name: "" if values.get(name) is None else values[name] for name in LABELS}
    return {name: as_typed(name, text) for name, text in texts.items() if isinstance(text, str)}


def other_keys(task: dict[str, Any]) -> dict[str, Any]:
    shown = {*task_fields(task), *_BOOKKEEPING}
    return {key: value for key, value in task.items() if key not in shown}


def as_typed(name: str, text: str) -> str:
    """The same for a value and for what a browser sends back when its control is left alone."""
    return for_editing(text).strip() if name == "notes" else " ".join(for_editing(text).split())


def value_of(name: str, text: str) -> str | list[str]:
    if name != "tags":
        return text
    return list(dict.fromkeys(tag for each in text.split(",") if (tag := each.strip().lstrip("#"))))
