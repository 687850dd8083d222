"""Tasks."""

import json
import secrets
from collections.abc import Iterable
from datetime import date
from itertools import accumulate, takewhile
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from keepyard.errors import Conflict, Invalid, NotFound, quoted
from keepyard.formats.line_ends import as_saved
from keepyard.formats.tasks import due_day, is_overdue, parse_task, render_task
from keepyard.formats.text import content_hash, revised, timestamp
from keepyard.index import inventory, listing
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import BaseHash, InVault, Limit, Page, Result, make_cursor, read_cursor
from keepyard.operations.notes.text_files import as_text
from keepyard.paths import fold, is_task, vault_path
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.gate import File, Writing
from keepyard.vault.handle import Vault

BLANK_IS_NONE = BeforeValidator(lambda value: (value.strip() or None) if isinstance(value, str) else value)
Text = Annotated[str | None, BLANK_IS_NONE]
Status = Annotated[Literal["inbox", "today", "doing", "done"] | None, BLANK_IS_NONE]
Priority = Annotated[Literal["low", "med", "high"] | None, BLANK_IS_NONE]

_PAGE_CHARACTERS = 30_000
_OPTIONAL = ("due", "priority", "tags", "assignee", "notes", "source")


class ListTasks(InVault):
    limit: Limit | None = None
    cursor: str | None = None
    status: Status = None
    priority: Priority = None
    assignee: Text = None
    tag: Text = None
    due_before: Annotated[date | None, BLANK_IS_NONE] = None
    overdue: bool = False


class TaskFields(InVault):
    title: Text = None
    status: Status = None
    due: Text = Field(None, description="YYYY-MM-DD")
    priority: Priority = None
    tags: list[str] | None = None
    assignee: Text = None
    notes: Text = None
    source: Text = None
    base_hash: BaseHash = None


class WriteTask(TaskFields):
    id: Text = None


class EditTask(TaskFields):
    path: str


class TaskWritten(Result):
    id: str
    path: str
    hash: str
    commit: str
    task: dict[str, Any]


@operation(Effect.READ, "List the tasks in tasks/*.json that match every filter given, a page at a time.", "core")
def list_tasks(context: Context, vault: Vault, arguments: ListTasks) -> Page[dict[str, Any]]:
    today = context.today()
    matching = [(path, task) for path, task in vault.index.ask(listing.tasks) if _matches(task, arguments, today)]
    # The cursor is a path, not a count, so that closing a page's tasks does not make the next page skip any.
    after = read_cursor(arguments.cursor)
    rest = [(path, task) for path, task in matching if path > after]
    shown = rest[: arguments.limit or _fitting(task for _, task in rest)]
    cursor = make_cursor(shown[-1][0]) if len(shown) < len(rest) else None
    return Page(items=[task for _, task in shown], total=len(matching), cursor=cursor)


def _fitting(tasks: Iterable[dict[str, Any]]) -> int:
    """How many of the first tasks make a page. Tasks differ too much in size for a fixed number."""
    sizes = accumulate(len(json.dumps(task, ensure_ascii=False)) for task in tasks)
    return max(1, sum(1 for _ in takewhile(lambda size: size <= _PAGE_CHARACTERS, sizes)))


def _matches(task: dict[str, Any], wanted: ListTasks, today: date) -> bool:
    tags = (f"{fold(tag).lstrip('#')}/" for tag in task.get("tags") or ())
    return (
        wanted.status in (None, task["status"])
        and wanted.priority in (None, task.get("priority"))
        and (not wanted.assignee or fold(str(task.get("assignee") or "")) == fold(wanted.assignee))
        and (not wanted.tag or any(tag.startswith(f"{fold(wanted.tag).lstrip('#')}/") for tag in tags))
        and (not wanted.due_before or (due_day(task) or date.max) < wanted.due_before)
        and (not wanted.overdue or is_overdue(task, today))
    )


@operation(
    Effect.CHANGE,
    'Create a task (give a title), or update one by id. Only the fields given change, and "" clears one. '
    "Status done sets closedAt.",
    "core",
)
def write_task(context: Context, vault: Vault, arguments: WriteTask) -> TaskWritten:
    identifier = arguments.id or new_task_id()
    vault.index.refresh()
    with vault.writing() as writing:
        path, current = _place(writing, identifier)
        if current:
            task = _existing(current, identifier)
        elif arguments.title:
            task = {"id": identifier, "title": "", "status": "inbox"}
        elif arguments.id:
            raise NotFound(
                f"There is no task {quoted(identifier)}.", hint="Find its id with list_tasks, or give a title."
            )
        else:
            raise Invalid("A new task needs a title.", "Give one, or the id of a task to update.")
        updated = _updated(task, arguments, timestamp(context.now()))
        return _save(vault, writing, path, current, updated, arguments.base_hash)


@operation(Effect.CHANGE, "Update the task in one file, even if a copy of that file has the same id.", human_only=True)
def edit_task(context: Context, vault: Vault, arguments: EditTask) -> TaskWritten:
    path = vault_path(arguments.path)
    with vault.writing() as writing:
        if (current := writing.read(path) if is_task(path) else None) is None:
            raise no_such_task()
        updated = _updated(parse_task(current.content), arguments, timestamp(context.now()))
        return _save(vault, writing, path, current, updated, arguments.base_hash)


def new_task_id() -> str:
    return f"t_{secrets.token_hex(4)}"


def no_such_task() -> NotFound:
    return NotFound("That task has been deleted or moved.", "Look for it in Activity.")


def _save(
    vault: Vault, writing: Writing, path: str, current: File | None, task: dict[str, Any], base_hash: str | None
) -> TaskWritten:
    content = render_task(task).encode()
    parse_task(content)
    if current:
        text = as_saved(as_text(vault, current).text, content.decode())
        content = current.content if task == parse_task(current.content) else revised(current.content, text)
    expected = base_hash or (current.hash if current else None)
    landed = writing.commit(ChangeSet((Change(path, expected, content),), "write_task", f"write {path}"))
    return TaskWritten(id=task["id"], path=path, hash=content_hash(content), commit=landed.commit, task=task)


def _place(writing: Writing, identifier: str) -> tuple[str, File | None]:
    """A task's file is usually named for its id, but need not be."""
    usual = f"{writing.folder('tasks')}/{identifier}.json"
    paths = writing.storage.index.ask(inventory.tasks_with_id, identifier)
    if not paths and "/" in identifier:
        raise Invalid("A task's id cannot hold a slash.", "Choose another, or leave it out to be given one.")
    path = usual if usual in paths or not paths else paths[0]
    return path, writing.read(vault_path(path))


def _existing(file: File, identifier: str) -> dict[str, Any]:
    try:
        task = parse_task(file.content)
    except Invalid as problem:
        raise Invalid(
            f"{quoted(file.path)} cannot be updated. {problem.message}", hint="Repair it with write_note."
        ) from None
    if task["id"] != identifier:
        raise Conflict(f"{quoted(file.path)} holds the task {quoted(task['id'])}.", "Use that id, or another.")
    return task


def _updated(task: dict[str, Any], arguments: TaskFields, now: str) -> dict[str, Any]:
    updated = task | {"title": arguments.title or task["title"], "status": arguments.status or task["status"]}
    for key in filter(arguments.model_fields_set.__contains__, _OPTIONAL):
        if value := getattr(arguments, key):
            updated[key] = value
        else:
            updated.pop(key, None)
    updated.setdefault("created", now)
    if updated["status"] == "done" and task["status"] != "done":
        updated["closedAt"] = now
    elif updated["status"] != "done" and task["status"] == "done":
        updated.pop("closedAt", None)
    return updated
