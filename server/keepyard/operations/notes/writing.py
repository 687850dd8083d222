"""Writing whole notes."""

from keepyard.errors import Invalid, quoted
from keepyard.formats.tasks import parse_task
from keepyard.formats.text import Decoded, content_hash, decode
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import BaseHash, Explained, Result, optional
from keepyard.operations.notes.naming import moved_to
from keepyard.operations.notes.text_files import text_path, warning_for
from keepyard.operations.notes.verification import UNVERIFIED, unverified
from keepyard.paths import is_task
from keepyard.vault import provenance, rules
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.gate import File, Writing
from keepyard.vault.handle import Vault


class WriteNote(Explained):
    path: str
    content: str
    base_hash: BaseHash = None


class Written(Result):
    hash: str
    commit: str
    warning: str | None = optional("Why the file, though saved, may not be read as intended.")


@operation(
    Effect.CHANGE,
    "Create a note, or replace its whole text. To replace, read it first and pass its hash as baseHash; "
    "a 409 means that someone changed it, so read it again and keep their work.",
    "core",
    idempotent=True,
    grouped=True,
)
def write_note(context: Context, vault: Vault, arguments: WriteNote) -> Written:
    path = text_path(vault, arguments.path)
    rules.check_size(context.settings, path, len(arguments.content))

    def compose(writing: Writing) -> tuple[ChangeSet, tuple[bytes, str]]:
        current = writing.read(path)
        content, text = as_written(vault, path, current, arguments.content)
        if current is None and arguments.base_hash and (now := moved_to(vault, path)):
            raise writing.conflict(path, None, "it has been moved.", f"Read and write it at {quoted(now, 1024)}.")
        expected = expected_hash(writing, current, content, arguments.base_hash)
        return ChangeSet((Change(path, expected, content),), "write_note", f"write {path}"), (content, text)

    landed, (content, text) = vault.write_one(path, compose)
    warning = saved_warning(vault, path, Decoded(text)) if text == arguments.content else UNVERIFIED
    return Written(hash=content_hash(content), commit=landed.commit, warning=warning)


def as_written(vault: Vault, path: str, current: File | None, given: str) -> tuple[bytes, str]:
    """The bytes that a whole-file write saves, and their text."""
    was = decode(current.content) if current else Decoded("")
    content = was.encode(given)
    text = given if current and content == current.content else unverified(vault, path, None, given)
    return content if text == given else was.encode(text), text


def expected_hash(writing: Writing, current: File | None, content: bytes, given: str | None) -> str | None:
    """The hash that a whole-file write must find: `given`, unless the caller is repeating their own creation."""
    # A repeated creation is harmless. A repeated update is not: it looks just like a second writer's equal edit.
    if current and given is None and content_hash(content) == current.hash:
        own, caller = provenance.last_change(writing.storage, current.path, current.blob), writing.access.caller
        if own and (own.user_id, own.actor) == (caller.user_id, caller.kind):
            return current.hash
    return given


def saved_warning(vault: Vault, path: str, saved: Decoded) -> str | None:
    if not is_task(path):
        return warning_for(vault, path, saved)
    try:
        parse_task(saved.text.encode())
    except Invalid as problem:
        return f"Saved, but list_tasks will skip it. {problem}"
    return None
