"""Listing, uploading, downloading and deleting files of any type."""

from collections.abc import Callable, Generator

from pydantic import ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from keepyard.errors import NotFound, quoted
from keepyard.formats.media import media_type
from keepyard.formats.text import content_hash
from keepyard.git.objects import object_id
from keepyard.index import inventory, links
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import BaseHash, Explained, InVault, Page, Result, make_cursor, read_cursor
from keepyard.operations.notes.deleting import Deleted, DeleteNote, deleted
from keepyard.operations.notes.listing import Paged
from keepyard.operations.notes.writing import Written, expected_hash
from keepyard.paths import vault_folder, vault_path
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.handle import Vault
from keepyard.vault.streaming import Content


class ListFiles(Paged):
    folder: str = ""
    notes: bool = Field(True, description="Whether to list notes too.")


class FileEntry(Result):
    path: str
    size: int
    media_type: str


class ReadFile(InVault):
    path: str


class FileContent(FileEntry):
    hash: str
    pieces: SkipJsonSchema[Callable[[int, int], Generator[bytes, None, None]]] = Field(exclude=True, repr=False)
    """Gives the bytes from one offset to another."""

    @property
    def data(self) -> bytes:
        return b"".join(self.pieces(0, self.size))


class WriteFile(Explained):
    model_config = ConfigDict(ser_json_bytes="base64")

    path: str
    data: bytes = Field(repr=False)
    base_hash: BaseHash = None


def no_file(path: str) -> NotFound:
    return NotFound(f"There is no file at {quoted(path)}.", "List the vault's files to find its path.", "unknown_note")


@operation(Effect.READ, "List files of every type, sorted by path.")
def list_files(context: Context, vault: Vault, arguments: ListFiles) -> Page[FileEntry]:
    limit, after = arguments.limit, read_cursor(arguments.cursor)
    rows, total = vault.index.ask(
        inventory.files, vault_folder(arguments.folder), arguments.notes, after, limit and limit + 1
    )
    size = vault.storage.repository.size
    items = [FileEntry(path=path, size=size(blob), media_type=media_type(path)) for path, blob in rows[:limit]]
    return Page(items=items, total=total, cursor=make_cursor(items[-1].path) if len(rows) > len(items) else None)


@operation(Effect.READ, "Download a file's exact bytes. Its ETag is its hash.")
def read_file(context: Context, vault: Vault, arguments: ReadFile) -> FileContent:
    path = vault_path(arguments.path)
    file = vault.read(path)
    if file is None:
        raise no_file(path)
    pieces = Content(vault.storage, path, file.blob, file.size).pieces
    return FileContent(path=path, size=file.size, media_type=media_type(path), hash=file.hash, pieces=pieces)


@operation(Effect.CHANGE, "Store the request's body as a file. Replacing one needs its hash.", idempotent=True)
def write_file(context: Context, vault: Vault, arguments: WriteFile) -> Written:
    path, data = vault_path(arguments.path), arguments.data
    vault.access.require_write([path])
    source = path, object_id(b"blob", data), lambda: data
    with vault.storage.parsed_ahead([source]) as problems, vault.writing() as writing:
        change = Change(path, expected_hash(writing, writing.read(path), data, arguments.base_hash), data)
        landed = writing.commit(ChangeSet((change,), "write_file", f"write {path}"))
    warning = f"Saved, but only its name is searchable. {problems[0]}" if problems else None
    return Written(hash=content_hash(data), commit=landed.commit, warning=warning)


@operation(Effect.CHANGE, "Delete a file of any type; it stays in history. Needs its hash.", idempotent=True)
def delete_file(context: Context, vault: Vault, arguments: DeleteNote) -> Deleted:
    path = vault_path(arguments.path)
    broken = vault.index.ask(links.leading_into, [path])
    with vault.writing() as writing:
        if writing.read(path) is None:
            raise no_file(path)
        landed = writing.commit(ChangeSet((Change(path, arguments.base_hash, None),), "delete_file", f"delete {path}"))
    return deleted(landed.commit, broken)
