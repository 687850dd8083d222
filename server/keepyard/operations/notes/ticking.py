"""Ticking a checkbox in a note, which may have changed since it was shown."""

from pydantic import Field

from keepyard.errors import Conflict
from keepyard.formats.checkboxes import same_box, with_box
from keepyard.formats.text import content_hash, revised
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault, Result
from keepyard.operations.notes.naming import missing, path_now
from keepyard.operations.notes.text_files import as_text, text_path
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.gate import File
from keepyard.vault.handle import Vault

_ATTEMPTS_WITHOUT_LOCK = 3


class TickBox(InVault):
    path: str
    base_hash: str = Field(description="The hash of the version that was shown.")
    commit: str = Field(pattern="^[0-9a-f]{40}$", description="A commit that has that version.")
    offset: int = Field(description="In that version's text, of the character between the brackets.")
    checked: bool


class Ticked(Result):
    was: str = Field(description="The note's hash just before.")
    hash: str
    commit: str


@operation(Effect.CHANGE, "Tick or clear one checkbox, wherever its item is now.", human_only=True, idempotent=True)
def tick_box(context: Context, vault: Vault, arguments: TickBox) -> Ticked:
    path = text_path(vault, arguments.path)
    seen = _seen(vault, path, arguments)
    place = path_now(vault, path, arguments.commit) if seen else path
    vault.access.require_write([place])

    def find(file: File | None) -> tuple[File, bytes]:
        if file is None:
            raise missing(vault, place)
        return file, _ticked(vault, file if file.hash == arguments.base_hash else seen, file, arguments)

    # Finding the item parses both versions, which takes long in a long note, so other writers are not kept waiting.
    attempts = 0
    while True:
        found, content = find(vault.read(place))
        attempts += 1
        with vault.writing() as writing:
            current = writing.read(place)
            if current is None or current.hash != found.hash:
                if attempts < _ATTEMPTS_WITHOUT_LOCK:
                    continue
                found, content = find(current)
            summary = f"{'tick' if arguments.checked else 'untick'} an item in {place}"
            landed = writing.commit(ChangeSet((Change(place, found.hash, content),), "tick_box", summary))
        return Ticked(was=found.hash, hash=content_hash(content), commit=landed.commit)


def _ticked(vault: Vault, seen: File | None, current: File, arguments: TickBox) -> bytes:
    text = as_text(vault, current).text
    offset = same_box(as_text(vault, seen).text, arguments.offset, text) if seen else None
    if offset is None:
        raise Conflict(
            "That item has changed since the page was loaded, so nothing was saved.", "Reload, and try again."
        )
    return revised(current.content, with_box(text, offset, checked=arguments.checked), current.path)


def _seen(vault: Vault, path: str, arguments: TickBox) -> File | None:
    file = vault.read_at(arguments.commit, path) if vault.storage.repository.has(arguments.commit) else None
    return file if file and file.hash == arguments.base_hash else None
