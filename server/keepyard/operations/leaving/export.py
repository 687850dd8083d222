"""All that is one person's, as a zip that can be read without Keepyard. It is made while it is sent."""

import json
import tempfile
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

from pydantic import Field

from keepyard.access.caller import Caller
from keepyard.db import vaults
from keepyard.db.vaults import VaultRecord
from keepyard.errors import Forbidden
from keepyard.extensions import ExtensionPoint
from keepyard.formats.text import timestamp
from keepyard.git import archiving
from keepyard.operations.admin.authority import subject
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments
from keepyard.operations.files.export import Archive, Member, files_of, zipped
from keepyard.operations.leaving.deleted_vaults import restorable
from keepyard.vault.storage import Storage

Rows = Iterable[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class ExportPart:
    """A list of records, which becomes `NAME.json`. It must hold no secret and no hash of one."""

    name: str
    description: str
    rows: Callable[[Context], Rows]
    """Its context is that of the person. It may draw only on `readable` vaults."""


EXPORT_PARTS = ExtensionPoint[ExportPart]()

_CHUNK = 256 << 10
_README = """# The data of {user}

Exported from Keepyard at {at}.

`vaults/` has a folder for each vault that you own, and `deleted-vaults/` for each that you could still restore. In it,
`files/` holds the notes and attachments as they are now. `history.bundle` holds every version: to open it, run
`git clone history.bundle`. A vault that is empty has no folder.

| File | What it lists |
|---|---|
"""


class ExportAccount(Arguments):
    user: str | None = Field(None, description="Default: you. Only the server's shell can name someone else.")


@operation(Effect.READ, "Download your vaults, with their history, and your records as one zip.", human_only=True)
def export_account(context: Context, arguments: ExportAccount) -> Archive:
    token = context.caller.token
    if context.caller.narrowed or (token and token.toolsets and "core" not in token.toolsets):
        raise Forbidden("A token that is limited cannot export all of an account.", "Use a full one.")
    with context.database.write() as connection:
        user = subject(context, connection, arguments.user)
        person = Context(context.services, Caller(user, None, context.caller.channel))
        context.audit(connection, "export_account", user=user.name)
    records = owned(person)
    with context.database.write() as connection:
        for record in records:
            context.audit(connection, "export_vault", record.id)
    chunks = partial(zipped, _members(person, records), context.now())
    return Archive(name=f"keepyard-{user.name}-{person.today()}.zip", commit=None, chunks=chunks)


def readable(context: Context) -> list[VaultRecord]:
    """The vaults that the person can read now, and the deleted ones of their own that they could restore."""
    with context.database.read() as connection:
        deleted = [record for record in restorable(context, connection) if record.owner_id == context.user.id]
    return [access.record for access in context.reachable()] + deleted


def owned(context: Context) -> list[VaultRecord]:
    return [record for record in readable(context) if record.owner_id == context.user.id]


def folder_of(record: VaultRecord) -> str:
    """Several deleted vaults can have had one name."""
    return f"deleted-vaults/{record.deleted_name}-{record.id[-8:]}/" if record.deleted_at else f"vaults/{record.name}/"


def _members(context: Context, records: list[VaultRecord]) -> Iterator[Member]:
    parts = context.wiring[EXPORT_PARTS]
    yield Member("README.md", _readme(context, parts))
    for part in parts:
        yield Member(f"{part.name}.json", _json_list(part.rows(context)))
    for record in records:
        # A download can take long, and the vault may have been given away or erased since it began.
        with context.database.read() as connection:
            now = vaults.with_id(connection, record.id, deleted_too=True)
        if now and now.owner_id == record.owner_id and archiving.opens(context.services.vaults.root(record.id)):
            storage = context.services.vaults.open_aside(record.id)
            if head := storage.repository.head():
                yield from files_of(storage, head, f"{folder_of(record)}files/")
                yield Member(f"{folder_of(record)}history.bundle", _bundle(storage))


def _readme(context: Context, parts: Iterable[ExportPart]) -> Generator[bytes, None, None]:
    yield _README.format(user=context.user.name, at=timestamp(context.now())).encode()
    yield "".join(f"| `{part.name}.json` | {part.description} |\n" for part in parts).encode()


def _json_list(rows: Rows) -> Generator[bytes, None, None]:
    yield b"["
    for number, row in enumerate(rows):
        text = json.dumps(row, ensure_ascii=False, indent=1)
        yield f"{',' if number else ''}\n{text}".encode(errors="backslashreplace")
    yield b"\n]\n"


def _bundle(storage: Storage) -> Generator[bytes, None, None]:
    # Through a file, so that a failure of git fails the download instead of cutting the history short.
    with tempfile.TemporaryFile(dir=storage.scratch()) as file:
        archiving.write_bundle(storage.repository.root, file)
        file.seek(0)
        yield from iter(partial(file.read, _CHUNK), b"")
