"""Where uploads and exports wait until they expire. They are files in the data folder that no backup carries."""

import json
import re
import shutil
import threading
import time
from collections.abc import Generator, Iterator, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from keepyard.access.permissions import reach_id
from keepyard.db.schema import new_id
from keepyard.durable import create_once, private_folder
from keepyard.errors import NotFound, OutOfSpace, size_text
from keepyard.formats.text import content_hash
from keepyard.operations.common.services import Context, Services
from keepyard.settings import Settings

ATTACHMENT = "att"
"""The usual kind. A file's kind starts its id, and files of one kind are never found as another."""
_MOST_A_USER = 500
_UNFINISHED_SECONDS = 3600


@dataclass(frozen=True, slots=True)
class TemporaryFile:
    id: str
    user_id: str
    vault_id: str
    """An export holds this vault's content, so it is out of reach for whoever cannot read the vault."""
    name: str
    size: int
    hash: str
    expires: float
    is_export: bool = False

    @property
    def expires_at(self) -> datetime:
        return datetime.fromtimestamp(self.expires, UTC)

    def folder(self, settings: Settings) -> Path:
        return _root(settings) / self.user_id / self.id

    def read(self, settings: Settings) -> bytes:
        try:
            return (self.folder(settings) / "data").read_bytes()
        except FileNotFoundError:
            raise _gone() from None

    def pieces(self, settings: Settings, start: int, end: int) -> Generator[bytes, None, None]:
        with open(self.folder(settings) / "data", "rb") as file:
            file.seek(start)
            while piece := file.read(min(256 << 10, end - file.tell())):
                yield piece

    def remove(self, settings: Settings) -> None:
        (self.folder(settings) / "about").unlink(missing_ok=True)
        shutil.rmtree(self.folder(settings), ignore_errors=True)


def put(
    context: Context,
    vault_id: str,
    name: str,
    data: bytes,
    *,
    beside: Mapping[str, bytes | None] | None = None,
    identifier: str | None = None,
    is_export: bool = False,
) -> TemporaryFile:
    """`beside` has other files for its folder, such as what a parser made of it."""
    settings, user = context.settings, context.user
    expires = (context.now() + timedelta(hours=settings.attachment_hours)).timestamp()
    item = TemporaryFile(
        identifier or new_id(ATTACHMENT), user.id, vault_id, name, len(data), content_hash(data), expires, is_export
    )
    with context.services.locks.held(f"files {user.id}", private_folder(_root(settings) / user.id) / "files.flock"):
        held = unexpired(context, item.id.partition("_")[0])
        if len(held) >= _MOST_A_USER or sum(each.size for each in held) + len(data) > settings.max_uploads_size:
            limit = f"{_MOST_A_USER} files or {size_text(settings.max_uploads_size)} (max_uploads_size)"
            raise OutOfSpace(
                f"Your attachments would pass {limit}.", "Delete some, or wait for them to expire.", "quota_exceeded"
            )
        # It exists once it has its description, so that comes last.
        for file, content in {"data": data, **(beside or {}), "about": json.dumps(asdict(item)).encode()}.items():
            if content is not None:
                create_once(item.folder(settings) / file, content)
    return item


def get(context: Context, identifier: str, kind: str = ATTACHMENT) -> TemporaryFile:
    """Someone else's fails exactly as an absent one does."""
    is_id = re.fullmatch(f"{kind}_[0-9a-f]{{16}}", identifier)
    item = _load(_root(context.settings) / context.user.id / identifier) if is_id else None
    if item and item.expires > context.now().timestamp():
        with context.database.read() as connection:
            if reach_id(connection, context.caller, item.vault_id):
                return item
    raise _gone()


def listing(context: Context, vault_id: str, kind: str = ATTACHMENT) -> list[TemporaryFile]:
    return sorted(
        (item for item in unexpired(context, kind) if item.vault_id == vault_id), key=lambda item: -item.expires
    )


def clear_expired(services: Services, stop: threading.Event) -> None:
    now = services.clock().timestamp()
    for folder in _root(services.settings).glob("*/*_*"):
        with suppress(FileNotFoundError):
            item = _load(folder)
            if item.expires <= now if item else time.time() - folder.stat().st_mtime > _UNFINISHED_SECONDS:
                shutil.rmtree(folder, ignore_errors=True)


def of_vault(settings: Settings, vault_id: str, kind: str = ATTACHMENT) -> list[TemporaryFile]:
    """Everyone's, and those that have expired but are still on disk."""
    return [item for item in _loaded(_root(settings).glob(f"*/{kind}_*")) if item.vault_id == vault_id]


def _root(settings: Settings) -> Path:
    return settings.data / "tmp" / "attachments"


def unexpired(context: Context, kind: str) -> list[TemporaryFile]:
    folders = (_root(context.settings) / context.user.id).glob(f"{kind}_*")
    return [item for item in _loaded(folders) if item.expires > context.now().timestamp()]


def _loaded(folders: Iterator[Path]) -> list[TemporaryFile]:
    return [item for folder in folders if (item := _load(folder))]


def _load(folder: Path) -> TemporaryFile | None:
    try:
        return TemporaryFile(**json.loads((folder / "about").read_bytes()))
    except FileNotFoundError:
        return None


def _gone() -> NotFound:
    return NotFound(
        "You have no attachment with that id: it has expired, or has not been uploaded yet.",
        "Upload it, and save it to the vault if it should last.",
    )
