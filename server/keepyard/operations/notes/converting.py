"""Turning a capture into a task or a note. The commit that makes the one removes the other."""

from contextlib import suppress
from typing import Any

from pydantic import Field

from keepyard.errors import Invalid, quoted
from keepyard.formats.frontmatter import read_frontmatter
from keepyard.formats.labels import first_words, is_capture
from keepyard.formats.properties import remove_property
from keepyard.formats.tasks import render_task
from keepyard.formats.text import comparable, content_hash, revised, timestamp
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault, Result
from keepyard.operations.notes.draft import Draft
from keepyard.operations.notes.moving import move, require_hash
from keepyard.operations.notes.naming import missing
from keepyard.operations.notes.relinking import keep_links, rehearse
from keepyard.operations.notes.tasks import TaskWritten, new_task_id
from keepyard.operations.notes.text_files import as_text
from keepyard.paths import is_note, is_under, stem_of, vault_path
from keepyard.vault.gate import File, Writing
from keepyard.vault.handle import Vault

_TITLE = 120


class FileCapture(InVault):
    path: str = Field(description="A note in the inbox.")
    base_hash: str


class FileAsNote(FileCapture):
    to: str = Field(description="The new note's path.")


class Filed(Result):
    path: str
    commit: str


@operation(Effect.CHANGE, "Replace a capture with a task. Its first line is the title, and the rest is kept as notes.")
def file_as_task(context: Context, vault: Vault, arguments: FileCapture) -> TaskWritten:
    path, identifier = _in_inbox(arguments.path), new_task_id()
    with vault.writing() as writing:
        draft = Draft(writing)
        text = as_text(vault, _seen(vault, writing, draft, arguments)).text
        wording = _wording(path, comparable(_without_stamps(text, "id", "type", "created")))
        task = {"id": identifier, **wording, "status": "inbox", "created": timestamp(context.now())}
        to, content = f"{writing.folder('tasks')}/{identifier}.json", render_task(task).encode()
        draft.set(to, content)
        draft.set(path, None)
        landed = writing.commit(draft.changeset("file_as_task", "turn a capture into a task"))
    return TaskWritten(id=identifier, path=to, hash=content_hash(content), commit=landed.commit, task=task)


@operation(Effect.CHANGE, "Move a capture out of the inbox as an ordinary note, mending every link.")
def file_as_note(context: Context, vault: Vault, arguments: FileAsNote) -> Filed:
    path, to = _in_inbox(arguments.path), vault_path(arguments.to)
    if not is_note(to):
        raise Invalid(f"{quoted(to)} is not a note's path.", 'End it with ".md".')
    vault.access.require_write([path, to])
    rewrites = rehearse(vault, {path: to})
    with vault.writing() as writing:
        draft = Draft(writing)
        file = _seen(vault, writing, draft, arguments)
        move(draft, path, to)
        draft.set(to, revised(file.content, _without_stamps(as_text(vault, file).text, "id", "type"), path))
        keep_links(vault, draft, rewrites)
        landed = writing.commit(draft.changeset("move_note", f"turn a capture into {to}"))
    return Filed(path=to, commit=landed.commit)


def _in_inbox(raw: str) -> str:
    if not (is_note(path := vault_path(raw)) and is_under(path, "inbox")):
        raise Invalid(f"{quoted(path)} is not a capture.", "Choose a note in the inbox.")
    return path


def _seen(vault: Vault, writing: Writing, draft: Draft, arguments: FileCapture) -> File:
    if (file := draft.original(arguments.path)) is None:
        raise missing(vault, arguments.path)
    require_hash(writing, draft, arguments.path, arguments.base_hash)
    return file


def _without_stamps(text: str, *keys: str) -> str:
    """Less these of the properties that `capture` wrote. Any other note keeps all of its own."""
    if read_frontmatter(text).properties.get("type") == "capture":
        for key in keys:
            with suppress(Invalid):
                text = remove_property(text, key)
    return text


def _wording(path: str, text: str) -> dict[str, Any]:
    """A task's title, and as its notes whatever the title does not say in full."""
    front = read_frontmatter(text)
    body = text[front.body :].strip()
    whole = text.strip() if text[front.start : front.end].strip() else body
    if not is_capture(path):
        return {"title": stem_of(path).strip() or "Untitled"} | ({"notes": whole} if whole else {})
    first, _, rest = body.partition("\n")
    title = first_words(first, _TITLE) or "Untitled"
    notes = rest.strip("\n") if title == first.strip() and whole == body else whole
    return {"title": title} | ({"notes": notes} if notes else {})
