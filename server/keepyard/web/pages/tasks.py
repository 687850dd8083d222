"""The task board, a task's own page, and the daily brief."""

from functools import partial
from typing import Any

from litestar import Response

from keepyard.db.vaults import Role
from keepyard.errors import Conflict, Invalid, quoted
from keepyard.formats.tasks import PRIORITIES, STATUSES, parse_task
from keepyard.index import listing
from keepyard.operations.admin.grants import list_readers
from keepyard.operations.browse.links import list_mentions
from keepyard.operations.files.transfer import delete_file
from keepyard.operations.memory.beliefs import last_writer
from keepyard.operations.notes.brief import get_brief, write_brief
from keepyard.operations.notes.tasks import edit_task, no_such_task, write_task
from keepyard.operations.notes.text_files import as_text
from keepyard.paths import fold, is_task, vault_path
from keepyard.vault.gate import File
from keepyard.web.page import VAULT, Visit, page
from keepyard.web.rendering.note import Renderer
from keepyard.web.task_fields import LABELS, as_typed, other_keys, task_fields, value_of
from keepyard.web.unchanged import fingerprint, retried

TASKS = f"{VAULT}/tasks"
_DONE_SHOWN, _MORE_DONE = 30, 200


def _urgency(task: dict[str, Any]) -> tuple[str, int, str]:
    return task.get("due") or "9", -PRIORITIES.index(task.get("priority") or "med"), task["title"]


def _board_url(visit: Visit, **query: str) -> str:
    """The board as it was when the form was sent."""
    return visit.here("tasks", mine=visit.query("mine"), done=visit.query("done"), **query)


@page(TASKS)
def board(visit: Visit) -> Response[Any]:
    cards = sorted(visit.vault.index.ask(listing.tasks), key=lambda card: _urgency(card[1]))
    if visit.query("mine"):
        me = fold(visit.context.user.name)
        cards = [(path, task) for path, task in cards if fold(str(task.get("assignee") or "")) == me]
    columns = {status: [card for card in cards if card[1]["status"] == status] for status in STATUSES}
    counts = {status: len(column) for status, column in columns.items()}
    asked = visit.query("done")
    shown = int(asked) if asked.isascii() and asked.isdigit() and len(asked) < 9 else _DONE_SHOWN
    columns["done"] = sorted(columns["done"], key=lambda card: card[1].get("closedAt") or "", reverse=True)[:shown]
    return visit.show(
        "tasks.html",
        columns=columns,
        counts=counts,
        today=str(visit.context.today()),
        more=shown + _MORE_DONE,
        view={"mine": visit.query("mine"), "done": asked},
        fingerprint=fingerprint,
    )


@page(TASKS, "POST")
def add(visit: Visit) -> Response[Any]:
    given = {name: visit.field(name) or None for name in ("title", "due", "priority")}
    # On the board of one's own tasks, any other would vanish as it was added.
    visit.call(write_task, assignee=visit.context.user.name if visit.query("mine") else None, **given)
    return visit.go(_board_url(visit))


@page(f"{TASKS}/card", "POST")
def act_on_card(visit: Visit) -> Response[Any]:
    path = visit.field("path")
    if visit.field("delete"):
        return _delete(visit, path)
    change = {"assignee": visit.context.user.name} if visit.field("take") else {"status": visit.field("status")}
    visit.call(edit_task, path=path, **change)
    return visit.go(_board_url(visit, changed=path))


def _delete(visit: Visit, path: str) -> Response[Any]:
    visit.require(Role.WRITER)
    file, task = _read(visit, path)
    if fingerprint(task) != visit.field("task_hash"):
        raise Conflict(f"Someone changed {quoted(task['title'])} meanwhile, so it was kept.", "Look, and try again.")
    return visit.go(
        _board_url(visit, deleted=path, undo=visit.call(delete_file, path=path, base_hash=file.hash).commit)
    )


def _read(visit: Visit, path: str) -> tuple[File, dict[str, Any]]:
    file = visit.vault.read(vault_path(path)) if is_task(path) else None
    if file is None:
        raise no_such_task()
    as_text(visit.vault, file)
    return file, parse_task(file.content)


@page(VAULT + "/task/{path}")
def task_page(visit: Visit) -> Response[Any]:
    path = visit.params["path"]
    file, task = _read(visit, path)
    fields, renderer = task_fields(task), Renderer(visit.vault)
    return visit.show(
        "task.html",
        open_path=path,
        task=task,
        fields=fields,
        names=LABELS,
        others=other_keys(task),
        notes=renderer.body(path, fields.get("notes", "")),
        renderer=renderer,
        people=_people(visit),
        statuses=STATUSES,
        today=str(visit.context.today()),
        writer=last_writer(visit.vault, file),
        mentions=visit.call(list_mentions, path=path),
        fingerprint=fingerprint,
    )


def _people(visit: Visit) -> list[str]:
    return visit.call(list_readers).users


@page(VAULT + "/task/{path}", "POST")
def save_task(visit: Visit) -> Response[Any]:
    """Only the fields that the person changed are written, so that other people's changes to the rest stay."""
    visit.require(Role.WRITER)
    path = visit.params["path"]
    typed = {name: as_typed(name, visit.field(name)) for name in LABELS if name in visit.fields}
    changes = {name: text for name, text in typed.items() if text != as_typed(name, visit.field(f"was.{name}"))}
    retried(partial(_save, visit, path, changes))
    return visit.go(visit.here("tasks", changed=path), "Saved.")


def _save(visit: Visit, path: str, changes: dict[str, str]) -> None:
    file, task = _read(visit, path)
    now = task_fields(task)
    changes = {name: text for name, text in changes.items() if text != now.get(name)}
    if stale := [name for name in changes if fingerprint(now.get(name)) != visit.field(f"{name}_hash")]:
        theirs = " and ".join(f"{LABELS[name]} to {quoted(now.get(name, ''), 400)}" for name in stale)
        message = f"Someone changed {theirs} meanwhile, so nothing was saved."
        raise Conflict(message, "Save again to replace that.").about(stale[0])
    if changes.get("title") == "":
        raise Invalid("A task needs a title.", "Give it one.").about("title")
    if (assignee := changes.get("assignee")) and assignee not in _people(visit):
        raise Invalid(f"{quoted(assignee)} cannot read this vault.", "Choose someone who can.").about("assignee")
    values = {name: value_of(name, text) for name, text in changes.items()}
    visit.call(edit_task, path=path, base_hash=file.hash, **values)


@page(f"{VAULT}/brief")
def brief(visit: Visit) -> Response[Any]:
    paths = {task["id"]: path for path, task in visit.vault.index.ask(listing.tasks)}
    return visit.show("brief.html", brief=visit.call(get_brief), paths=paths)


@page(f"{VAULT}/brief", "POST")
def keep_brief(visit: Visit) -> Response[Any]:
    return visit.go(visit.here("notes", visit.call(write_brief).path))
