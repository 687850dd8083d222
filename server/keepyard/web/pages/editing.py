"""Editing a file's source. Whatever goes wrong, the person gets their text back."""

import posixpath
import re
from contextlib import suppress
from typing import Any

from litestar import Response

from keepyard.db import purges
from keepyard.db.vaults import Role
from keepyard.errors import Conflict, Invalid, KeepyardError, quoted
from keepyard.formats.line_ends import as_saved, for_editing
from keepyard.formats.note import parse_note
from keepyard.formats.text import decode, revised
from keepyard.operations.files.transfer import read_file, write_file
from keepyard.operations.memory.beliefs import last_writer
from keepyard.operations.notes.naming import path_now
from keepyard.paths import folder_of, is_note, name_of, portable_name, unportable, vault_folder, vault_path
from keepyard.web.html import file_url
from keepyard.web.page import VAULT, Visit, page
from keepyard.web.pages.files import text_of
from keepyard.web.rendering.blocks import TONES
from keepyard.web.rendering.note import Renderer
from keepyard.web.settling import settled

# Any other name is a note's, dots and all, such as "Node.js". The page's script uses this pattern too.
_MEANT_ENDING = re.compile(
    r"\.(md|txt|csv|json|ya?ml|toml|canvas|base|sh|py|mjs)$|^(hooks|tools|skills)/.*\.\w+$", re.I
)
_COMMIT = re.compile("[0-9a-f]{40}")
_ATTEMPTS = 3
_OF_NAMES = ("invalid", "already_exists")


def _editor(visit: Visit, status: int = 200, **values: Any) -> Response[Any]:
    path = values.get("place") or values["path"]
    stem = path.removesuffix(".md")
    defaults = {
        "commit": visit.vault.head(),
        "folder": folder_of(path),
        "name": name_of(path if _MEANT_ENDING.search(stem) else stem),
        "meant_ending": _MEANT_ENDING.pattern,
        "tones": {kind: tone for tone, kinds in TONES.items() for kind in kinds},
        "attachment_limit": visit.context.settings.max_attachment_size,
    }
    return visit.show("edit.html", status, open_path=values["path"], **defaults | values)


@page(f"{VAULT}/edit")
def new_note(visit: Visit) -> Response[Any]:
    """`link` is an unresolved link in the note `beside`. The new note goes where that link will find it."""
    visit.require(Role.WRITER)
    link, folder = visit.query("link"), vault_folder(visit.query("folder")) or folder_of(visit.query("beside"))
    if link:
        place = posixpath.join(folder, link) if "/" not in link or link.startswith(("./", "../")) else link
        parts = [portable_name(part) for part in posixpath.normpath(f"/{place}").split("/") if part]
        path = "/".join(parts) + ("" if is_note(link) else ".md")
    else:
        path = f"{folder}/" if folder else ""
    return _editor(visit, path=path, text="", hash="", is_new=True)


@page(VAULT + "/edit/{path}")
def edit(visit: Visit) -> Response[Any]:
    visit.require(Role.WRITER)
    path = visit.params["path"]
    file = visit.find(read_file, path=path)
    text = text_of(file) if file else ""
    if text is None:
        raise Invalid(f"{quoted(path)} is not text that can be edited here.", "Download it, or use git.")
    return _editor(visit, path=path, text=for_editing(text), hash=file.hash if file else "", is_new=file is None)


@page(f"{VAULT}/edit", "POST")
def save(visit: Visit) -> Response[Any]:
    path, text, base_hash = visit.field("path"), for_editing(visit.field("text")), visit.field("hash")
    is_new, typed = not base_hash, {}
    if is_new:
        typed = {"folder": visit.field("folder"), "name": path.strip()}
        path = "/".join(filter(None, typed.values()))
        path += "" if _MEANT_ENDING.search(path) else ".md"
    # The form keeps the version that it began with, however often it comes back, so each save merges afresh.
    kept = {"path": path, "text": text, "hash": base_hash, "commit": visit.field("commit"), "is_new": is_new}
    kept |= typed
    try:
        if is_new:
            _check_name(typed["name"], path)
            return _write(visit, path, text, b"", None)
        for _ in range(_ATTEMPTS - 1):
            with suppress(Conflict):
                return _save_edit(visit, kept)
        return _save_edit(visit, kept)
    except KeepyardError as error:
        if is_new and "lastWriter" in error.details:
            return _editor(visit, 409, **kept, problem="That name is taken. Choose another.", bad_name=True)
        return _editor(visit, error.code, **kept, problem=error, bad_name=is_new and error.reason in _OF_NAMES)


def _check_name(typed: str, path: str) -> None:
    """Refuse a new note's name in the words of its field, which has no path and no ending."""
    name = name_of(typed).strip()
    if not name:
        raise Invalid("The note has no name.", "Give it one.")
    if why := "starts with a dot" if name.startswith(".") else unportable(name_of(path)):
        raise Invalid(f"That name {why}, which not every computer can show.", f"Try {quoted(portable_name(name))}.")


def _save_edit(visit: Visit, kept: dict[str, Any]) -> Response[Any]:
    """Save on top of whatever has happened to the note, or ask. Raises Conflict if it changes again meanwhile."""
    vault, path, mine = visit.vault, vault_path(kept["path"]), kept["text"]
    visit.require(Role.WRITER)
    file = vault.read(path)
    if file and file.hash == kept["hash"]:
        return _write(visit, path, mine, file.content, file.hash)
    commit, base = _version(visit, path, kept["commit"], kept["hash"])
    # Without a base, nothing is saved unasked, so it is safe to follow whichever file last had this path.
    place = path_now(vault, path, commit or vault.head() or "")
    file = vault.read(place)
    if file is None:
        if visit.field("restore"):
            return _write(visit, path, mine, b"", None)
        return _editor(visit, 409, **kept, deleted=True)
    theirs = for_editing(decode(file.content).text)
    answers = {values[-1] for name, values in visit.fields.items() if name.startswith("keep.")}
    text, questions = settled(base, mine, theirs, answers)
    moved = f" The note has been moved to {place}." if place != path else ""
    if text is None:
        conflict = {"writer": last_writer(vault, file), "questions": questions, "moved": moved}
        return _editor(visit, 409, **kept, conflict=conflict, place=place)
    message = "Saved." if questions or theirs in (base, mine) else "Saved, and merged with changes made meanwhile."
    return _write(visit, place, text, file.content, file.hash, message + moved)


def _write(
    visit: Visit, path: str, text: str, original: bytes, base_hash: str | None, message: str = "Saved."
) -> Response[Any]:
    data = revised(original, as_saved(decode(original).text, text))
    visit.call(write_file, path=path, data=data, base_hash=base_hash)
    return visit.go(f"{file_url(visit.vault.record.full_name, path)}?saved=1", message)


def _version(visit: Visit, path: str, commit: str, wanted_hash: str) -> tuple[str, str] | tuple[None, None]:
    """The commit and the text that the editor began with, if history has them. A purge may have rewritten it."""
    if _COMMIT.fullmatch(commit):
        with visit.context.database.read() as connection:
            commit = purges.current(connection, visit.vault.record.id, commit) or commit
        file = visit.vault.read_at(commit, path) if visit.vault.storage.repository.has(commit) else None
        if file and file.hash == wanted_hash:
            return commit, for_editing(decode(file.content).text)
    return None, None


@page(f"{VAULT}/preview", "POST")
def preview(visit: Visit) -> Response[Any]:
    path, text = (str(visit.json.get(name, "")).encode(errors="replace").decode() for name in ("path", "text"))
    note, renderer = parse_note(path, text), Renderer(visit.vault)
    body, properties = renderer.body(path, note.body), renderer.properties(path, note)
    return visit.part("preview.html", body=body, properties=properties, assets=sorted(renderer.assets))
