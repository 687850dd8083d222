"""Committing a document to a vault, parsed ahead so that the vault's readers do not wait for it."""

from contextlib import suppress

from pydantic import Field

from keepyard.errors import Invalid, quoted
from keepyard.features.documents import parse_cache
from keepyard.features.documents.attachments import OneAttachment
from keepyard.features.documents.readers.model import KINDS, PARSED, suffix_of
from keepyard.formats.text import content_hash
from keepyard.git.objects import object_id
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import BaseHash, Result
from keepyard.operations.files import temporary_files
from keepyard.operations.notes.writing import expected_hash
from keepyard.paths import vault_path
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.handle import Vault


class SaveAttachment(OneAttachment):
    path: str | None = Field(None, description="Default: attachments/<its name>.")
    base_hash: BaseHash = None


class Saved(Result):
    path: str
    hash: str
    commit: str


@operation(
    Effect.CHANGE,
    "Save an upload or an export to the vault, where it lasts, is shared and searchable, and can be ingested.",
    "documents",
    idempotent=True,
)
def save_attachment(context: Context, vault: Vault, arguments: SaveAttachment) -> Saved:
    item = temporary_files.get(context, arguments.id)
    data = item.read(context.settings)
    with vault.writing() as writing:
        path = vault_path(arguments.path or f"{writing.folder('attachments')}/{item.name}")
    if KINDS.get(suffix_of(path), suffix_of(path)) != KINDS.get(suffix_of(item.name), suffix_of(item.name)):
        raise Invalid(f"{quoted(path)} would hide what kind of file it is.", f"End it with {suffix_of(item.name)}.")
    reply = None
    with suppress(FileNotFoundError):
        reply = (item.folder(context.settings) / PARSED).read_bytes()
    return store_file(context, vault, Change(path, arguments.base_hash, data), "save_attachment", reply)


def store_file(context: Context, vault: Vault, change: Change, action: str, reply: bytes | None = None) -> Saved:
    """Commit one document. `reply` is what the parser has made of it already."""
    path, data = change.path, change.content or b""
    vault.access.require_write([path])
    source = path, object_id(b"blob", data), lambda: data
    with parse_cache.parsed_ahead(context.settings, vault.record.id, [source], reply), vault.writing() as writing:
        expected = expected_hash(writing, writing.read(path), data, change.expected)
        landed = writing.commit(ChangeSet((Change(path, expected, data),), action, f"write {path}"))
    return Saved(path=path, hash=content_hash(data), commit=landed.commit)
