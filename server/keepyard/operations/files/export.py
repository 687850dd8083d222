"""A vault as a zip, made while it is sent."""

import re
import zipfile
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from datetime import datetime
from functools import partial
from typing import IO, NamedTuple, cast

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault, Result
from keepyard.paths import is_unicode
from keepyard.vault.handle import Vault
from keepyard.vault.storage import Storage
from keepyard.vault.streaming import Content

_CHUNK = 256 << 10


class Archive(Result):
    name: str
    commit: str | None
    chunks: SkipJsonSchema[Callable[[], Generator[bytes, None, None]]] = Field(exclude=True, repr=False)


class Member(NamedTuple):
    path: str
    pieces: Generator[bytes, None, None]
    size: int | None = None
    """None if it is not known beforehand."""
    mode: int = 0o100644


@operation(Effect.READ, "Download every file of the vault's latest commit as a zip, byte for byte.")
def export_vault(context: Context, vault: Vault, arguments: InVault) -> Archive:
    head = vault.head()
    with context.database.write() as connection:
        context.audit(connection, "export_vault", vault.record.id)
    chunks = partial(zipped, files_of(vault.storage, head), context.now())
    return Archive(name=f"{vault.record.full_name.replace('/', '-')}.zip", commit=head, chunks=chunks)


class _Sink:
    """A file that cannot seek, which makes `zipfile` write front to back."""

    def __init__(self) -> None:
        self.pending = bytearray()

    def write(self, data: bytes) -> int:
        self.pending += data
        return len(data)

    def flush(self) -> None:
        pass

    def taken(self) -> bytes:
        data, self.pending = bytes(self.pending), bytearray()
        return data


def files_of(storage: Storage, head: str | None, folder: str = "") -> Iterator[Member]:
    # `git archive` would obey the vault's own .gitattributes, which can drop files and rewrite their text.
    for path, _, entry in storage.repository.diff(None, head):
        if entry and entry.is_file and _unpacks_safely(path):
            content = Content(storage, path, entry.id, storage.repository.size(entry.id))
            yield Member(folder + path, content.pieces(0, content.size), content.size, entry.mode)


def zipped(members: Iterator[Member], at: datetime) -> Generator[bytes, None, None]:
    sink = _Sink()
    with zipfile.ZipFile(cast(IO[bytes], sink), "w") as archive:
        for member in members:
            info = zipfile.ZipInfo(member.path, (at.year, at.month, at.day, at.hour, at.minute, at.second))
            info.compress_type, info.external_attr = zipfile.ZIP_DEFLATED, member.mode << 16
            info.file_size = member.size or 0
            with archive.open(info, "w", force_zip64=member.size is None) as file, closing(member.pieces) as pieces:
                for piece in pieces:
                    file.write(piece)
                    if len(sink.pending) >= _CHUNK:
                        yield sink.taken()
    yield sink.taken()


def _unpacks_safely(path: str) -> bool:
    """An imported history may hold a name that Windows would read as a way out of the folder."""
    return is_unicode(path) and not path.startswith("\\") and not {"..", ".git"} & set(re.split(r"[/\\]", path.lower()))
