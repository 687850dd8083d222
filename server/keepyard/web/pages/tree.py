"""The sidebar's tree: what its folders hold, and moving, renaming and deleting there."""

import re
from typing import Any

from litestar import Response

from keepyard.db.vaults import Role
from keepyard.errors import Conflict, Invalid, quoted
from keepyard.http.replies import json_response
from keepyard.index import browse
from keepyard.operations.browse.folders import list_folder
from keepyard.operations.files.transfer import delete_file, read_file
from keepyard.operations.notes.deleting import delete_note
from keepyard.operations.notes.folders import find_folder, folder_hash
from keepyard.operations.notes.moving import move_note
from keepyard.paths import folder_of, is_note, name_of, vault_folder, vault_path
from keepyard.web.page import VAULT, Visit, page
from keepyard.web.pages.files import broken_links

_FOLDERS_AT_ONCE, _ROWS, _SUGGESTED = 40, 100, 30


@page(f"{VAULT}/tree")
def tree(visit: Visit) -> Response[Any]:
    """Only the folders that are open, so a vault's size costs nothing until it is looked at."""
    # Before the listings, so that it never stands for a file that came too late to be shown.
    commit, cursor = visit.vault.head(), visit.query("cursor")
    folders = visit.request.query_params.getall("folder", [""])[:_FOLDERS_AT_ONCE]
    limit = 5 * _ROWS if cursor else _ROWS
    listed = {each: visit.call(list_folder, folder=each, cursor=cursor, limit=limit).wire() for each in folders}
    return json_response({"commit": commit, "folders": listed})


@page(f"{VAULT}/tree/folders")
def folders_named(visit: Visit) -> Response[Any]:
    return json_response(visit.vault.index.ask(browse.folders_like, visit.query("q")[:300], _SUGGESTED))


@page(f"{VAULT}/tree/move", "POST")
def move(visit: Visit) -> Response[Any]:
    """Takes `path`, and either a `folder` to move it into or a new `name`."""
    visit.require(Role.WRITER)
    path = vault_path(visit.field("path"))
    folder = find_folder(visit.vault, path)
    name = _new_name(visit.field("name"), path, bool(folder)) if "name" in visit.fields else name_of(path)
    parent = vault_folder(visit.field("folder")) if "folder" in visit.fields else folder_of(path)
    to = f"{parent}/{name}".lstrip("/")
    # The operation would merge two folders, which no one expects of a rename or a drop.
    if folder and find_folder(visit.vault, to) not in (None, folder):
        raise Conflict(f"There is already a folder at {quoted(to)}.", "Use another name.", "already_exists")
    # A move loses nothing, so it takes the file as it is now.
    moved = visit.call(move_note, path=path, to=to, base_hash=None if folder else visit.call(read_file, path=path).hash)
    done = "Renamed" if "name" in visit.fields else f"Moved to {parent or 'the top of the vault'}"
    count = moved.updated_count
    relinked = f", and updated the links in {count} note{'s' * (count > 1)}" if count else ""
    return json_response({"path": moved.path, "message": f"{done}{relinked}."})


def _new_name(typed: str, path: str, is_folder: bool) -> str:
    name = typed.strip()
    if not name or "/" in name:
        raise Invalid("A name cannot be empty or hold a slash.", "To change its folder, choose “Move to…”.")
    return name + path[-3:] if is_note(path) and not is_folder and not is_note(name) else name


@page(f"{VAULT}/tree/delete", "POST")
def delete(visit: Visit) -> Response[Any]:
    """Takes `path`, and its `hash` or the `commit` at which it was listed. What has changed since is left alone."""
    visit.require(Role.WRITER)
    vault, path, commit = visit.vault, vault_path(visit.field("path")), visit.field("commit")
    seen: str | None = visit.field("hash")
    if not seen and re.fullmatch("[0-9a-f]{40}", commit) and vault.storage.repository.reaches(vault.head(), commit):
        file = vault.read_at(commit, path)
        seen = file.hash if file else folder_hash(vault, path, commit)
    label = visit.label_of(path) or name_of(path)
    changed = Conflict(
        f"{quoted(label)} has changed since it was listed, so it was not deleted.", "Look, and try again."
    )
    if not seen:
        raise changed
    try:
        gone = visit.call(delete_note if find_folder(vault, path) else delete_file, path=path, base_hash=seen)
    except Conflict as conflict:
        raise changed if conflict.reason == "stale_hash" else conflict from None
    return json_response({"message": f"Deleted {label}. It can be restored from Activity.{broken_links(gone)}"})
