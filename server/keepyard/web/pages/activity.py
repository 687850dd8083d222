"""What changed, who changed it, and taking it back."""

from datetime import timedelta
from typing import Any

from litestar import Response

from keepyard.errors import Conflict, counted
from keepyard.formats.text import timestamp
from keepyard.operations.history.deleted import list_deleted, restore_note
from keepyard.operations.history.listing import get_commit, history
from keepyard.operations.history.undo import preview_undo_token, undo, undo_token
from keepyard.operations.notes.moving import move_note
from keepyard.paths import vault_path
from keepyard.web.html import file_url
from keepyard.web.page import VAULT, Visit, page

ACTIVITY = f"{VAULT}/activity"
_PERIODS = {"1": "The last hour", "24": "The last day", "168": "The last week", "": "All time"}


@page(ACTIVITY)
def activity(visit: Visit) -> Response[Any]:
    asked = {name: value for name in ("kind", "user", "token") if (value := visit.query(name).strip())}
    entries = visit.call(history, diff=True, cursor=visit.query("cursor") or None, **asked)
    return visit.show("activity.html", entries=entries, asked=asked)


@page(f"{ACTIVITY}/notes")
def changed_notes(visit: Visit) -> Response[Any]:
    hours = visit.query("hours") if "hours" in visit.request.query_params else "168"
    asked, cursor = {"hours": hours, "folder": visit.query("folder")}, visit.query("cursor") or None
    notes = visit.find(
        history, by_note=True, diff=True, since=_since(visit, hours), folder=asked["folder"], cursor=cursor
    )
    return visit.show("changed_notes.html", notes=notes, asked=asked, periods=_PERIODS)


def _since(visit: Visit, hours: str) -> str | None:
    return timestamp(visit.context.now() - timedelta(hours=int(hours))) if hours and hours in _PERIODS else None


@page(ACTIVITY + "/commit/{commit}")
def commit_page(visit: Visit) -> Response[Any]:
    entry = visit.call(get_commit, commit=visit.params["commit"], offset=visit.query("offset") or 0)
    return visit.show("commit.html", entry=entry, offset=visit.query("offset"))


@page(f"{ACTIVITY}/undo", "POST")
def undo_commit(visit: Visit) -> Response[Any]:
    undone = visit.call(undo, commit=visit.field("commit"))
    back = visit.field("back") if visit.field("back") in ("inbox", "tasks") else "activity"
    return visit.go(visit.here(back), undone.warning or ("Undone." if undone.changed else "That was already undone."))


def _token_page(visit: Visit, token: str, hours: str, problem: Conflict | None = None) -> Response[Any]:
    since = _since(visit, hours)
    preview = visit.call(preview_undo_token, token=token, since=since)
    latest = visit.call(history, token=token, limit=1).items
    values = {"token_id": token, "hours": hours, "since": since, "periods": _PERIODS, "problem": problem}
    return visit.show("undo_token.html", 409 if problem else 200, preview=preview, latest=latest, **values)


@page(f"{ACTIVITY}/token")
def token_preview(visit: Visit) -> Response[Any]:
    return _token_page(visit, visit.query("token"), visit.query("hours"))


@page(f"{ACTIVITY}/token", "POST")
def token_undo(visit: Visit) -> Response[Any]:
    given = {name: visit.field(name) or None for name in ("token", "since", "plan")}
    try:
        undone = visit.call(undo_token, skip_conflicts=True, **given)
    except Conflict as problem:
        return _token_page(visit, visit.field("token"), visit.field("hours"), problem)
    if undone.skipped:
        return visit.show("undone_in_part.html", undone=undone)
    done = f"Undone, in {counted(undone.file_count or len(undone.files), 'file')}."
    return visit.go(visit.here("activity"), undone.warning or (done if undone.changed else "Nothing was left to undo."))


@page(f"{ACTIVITY}/deleted")
def deleted(visit: Visit) -> Response[Any]:
    return visit.show("deleted.html", files=visit.call(list_deleted, limit=100, cursor=visit.query("cursor") or None))


@page(VAULT + "/history/{path}")
def note_history(visit: Visit) -> Response[Any]:
    path = visit.params["path"]
    entries = visit.call(history, path=path, diff=True, cursor=visit.query("cursor") or None)
    current = visit.vault.read(vault_path(path))
    return visit.show("history.html", entries=entries, open_path=path, hash=current.hash if current else "")


@page(f"{ACTIVITY}/restore", "POST")
def restore(visit: Visit) -> Response[Any]:
    restored = visit.call(
        restore_note, **{name: visit.field(name) or None for name in ("path", "commit", "to", "base_hash")}
    )
    return visit.go(file_url(visit.vault.record.full_name, restored.path), "Restored.")


@page(f"{VAULT}/move", "POST")
def move(visit: Visit) -> Response[Any]:
    moved = visit.call(move_note, path=visit.field("path"), to=visit.field("to").strip(), base_hash=visit.field("hash"))
    relinked = f", and updated the links in {counted(moved.updated_count, 'note')}" if moved.updated else ""
    name = visit.vault.record.full_name
    there = file_url(name, moved.path) if moved.hash else visit.here("folders", folder=moved.path)
    return visit.go(there, f"Moved{relinked}.")
