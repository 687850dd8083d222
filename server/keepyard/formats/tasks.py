"""Task files: one JSON object each, in `tasks/`."""

import json
from datetime import date, datetime
from typing import Any

from keepyard.errors import Invalid
from keepyard.formats.text import BOM, decode

STATUSES = ("inbox", "today", "doing", "done")
PRIORITIES = ("low", "med", "high")
_MAX_DEPTH = 32
_REMEDY = (
    'A task looks like {"id": "t_1", "title": "Send the invoice", "status": "today", '
    '"created": "2026-06-08T09:00:00.000Z"}.'
)


def parse_task(data: bytes) -> dict[str, Any]:
    """The task with all its keys, known or not. Raises Invalid, naming what is wrong."""
    try:
        task = json.loads(decode(data).text.removeprefix(BOM))
        json.dumps(task, ensure_ascii=False, allow_nan=False).encode()
    except json.JSONDecodeError as error:
        raise Invalid(f"The task is not JSON (line {error.lineno}: {error.msg}).", _REMEDY) from None
    except (ValueError, RecursionError):
        raise Invalid("The task holds a value that JSON cannot carry.", _REMEDY) from None
    if problem := _problem(task):
        raise Invalid(f"The task is malformed: {problem}.", _REMEDY)
    return dict(task)


def _problem(task: Any) -> str | None:
    if not isinstance(task, dict):
        return "it is not an object"
    for key in ("id", "title", "status", "created"):
        if not isinstance(task.get(key), str) or not task[key].strip():
            return f"it needs `{key}`, as text"
    for key, choices in (("status", STATUSES), ("priority", PRIORITIES)):
        if task.get(key) not in (None, *choices):
            return f"`{key}` must be one of {', '.join(choices)}"
    for key in ("created", "due", "closedAt"):
        if task.get(key) is not None and not _is_iso(task[key]):
            return f"`{key}` must be an ISO date"
    tags = task.get("tags")
    if tags is not None and not (isinstance(tags, list) and all(isinstance(tag, str) for tag in tags)):
        return "`tags` must be a list of text"
    level: list[Any] = [task]
    for _ in range(_MAX_DEPTH):
        nested = (value for value in level if isinstance(value, dict | list))
        level = [item for value in nested for item in (value.values() if isinstance(value, dict) else value)]
    return f"it nests deeper than {_MAX_DEPTH} levels" if level else None


def _is_iso(value: Any) -> bool:
    try:
        datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return False
    return True


def render_task(task: dict[str, Any]) -> str:
    return json.dumps(task, ensure_ascii=False, indent=2) + "\n"


def due_day(task: dict[str, Any]) -> date | None:
    """The day as it was written, whatever the zone."""
    return datetime.fromisoformat(task["due"]).date() if task.get("due") else None


def is_overdue(task: dict[str, Any], today: date) -> bool:
    return task["status"] != "done" and (due_day(task) or today) < today
