"""The part that documents have in a purge: uploads and exports are deleted, and a vault's own are looked into."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial

from keepyard.db import purges, vaults
from keepyard.db.engine import Connection
from keepyard.errors import KeepyardError
from keepyard.features.documents.db import triage
from keepyard.features.documents.formats import concealed
from keepyard.features.documents.parse_cache import document_of
from keepyard.features.documents.parser_process import bounds_of
from keepyard.features.documents.readers.model import KINDS, Document, suffix_of
from keepyard.features.documents.readers.parse import answer_in
from keepyard.features.documents.upload_links import remove_links
from keepyard.formats.fingerprints import Fingerprint
from keepyard.git import rewriting
from keepyard.git.objects import object_id
from keepyard.operations.common.holders import Copy, Holder, Leftover, PurgeSearch
from keepyard.operations.common.services import Services
from keepyard.operations.files import temporary_files
from keepyard.operations.files.temporary_files import TemporaryFile
from keepyard.paths import is_note
from keepyard.settings import Settings
from keepyard.vault.purge_target import Purged, Target
from keepyard.vault.storage import Storage

_NOT_PARSED = (None, "text", "csv", "json", "image")
"""Kinds of file in which parsing finds no text that a search of the bytes does not."""
_SEALED = (".7z", ".rar", ".bz2", ".xz", ".zst")
_REMEDY = "Purge the file by its path."


def _conceals(settings: Settings, text: Fingerprint, name: str, data: bytes, parse: Callable[[], Document]) -> bool:
    """Raises the reason if there is no telling."""
    if concealed.is_archive(data) and any(map(text.is_in, concealed.members(data, bounds_of(settings).unpacked))):
        return True
    return KINDS.get(suffix_of(name)) not in _NOT_PARSED and any(map(text.is_in, concealed.readings(parse())))


def _out_of_reach(sought: PurgeSearch) -> Iterator[Leftover]:
    storage, text = sought.storage, sought.target.text
    if text is None:
        return
    for path, blob in sorted(rewriting.versions(storage.repository)):
        if is_note(path):
            continue
        if suffix_of(path) in _SEALED:
            yield Leftover(kind="unread file", name=path, reason="Files of its kind cannot be searched.")
            continue
        data = text.scrub(storage.repository.read(blob))
        parse = partial(
            document_of, storage.settings, storage.id, (path, object_id(b"blob", data), partial(bytes, data))
        )
        try:
            if _conceals(storage.settings, text, path, data, parse):
                yield Leftover(kind="file", name=path, reason=f"A version of it holds the text, encoded. {_REMEDY}")
        except KeepyardError as error:
            yield Leftover(kind="unread file", name=path, reason=f"It could not be searched. {error.message}")


def _is_concerned(settings: Settings, item: TemporaryFile, target: Target) -> bool:
    """Nothing says what an export was made from, and it can be made again."""
    if item.is_export:
        return True
    with suppress(KeepyardError, FileNotFoundError):
        data, parsed = item.read(settings), item.folder(settings) / "parsed"
        if target.touches(item.name, data):
            return True
        if text := target.text:
            return _conceals(settings, text, item.name, data, lambda: answer_in(parsed.read_bytes()))
    return False


def _find(sought: PurgeSearch, versions: frozenset[str]) -> Iterator[Copy]:
    storage, target = sought.storage, Target(versions, text=sought.target.text)
    for item in temporary_files.of_vault(storage.settings, storage.id):
        if _is_concerned(storage.settings, item, target):
            yield Copy(kind="export" if item.is_export else "upload", name=f"{item.name} ({item.id})", effect="removed")
    with storage.database.read() as connection:
        paths = _triaged(connection, storage, sought.target)
    yield from (Copy(kind="triage decision", name=path, effect="removed") for path in paths)


def _triaged(connection: Connection, storage: Storage, target: Target) -> list[str]:
    return [row.path for row in triage.every(connection, storage.id) if target.touches(row.path, b"")]


def _mend(connection: Connection, storage: Storage, done: Purged) -> None:
    for path in _triaged(connection, storage, done.target):
        triage.forget(connection, storage.id, path)


def _erase(services: Services, vault_id: str) -> None:
    with services.database.read() as connection:
        is_deleted = vaults.with_id(connection, vault_id) is None
        targets = [
            Target(
                frozenset(purges.retired_by(connection, each.id)),
                text=Fingerprint.load(each.fingerprint) if each.fingerprint else None,
            )
            for each in purges.find(connection, vault_id)
            if each.finished_at is None
        ]
    for item in temporary_files.of_vault(services.settings, vault_id):
        if is_deleted or any(_is_concerned(services.settings, item, target) for target in targets):
            item.remove(services.settings)
    if is_deleted:
        remove_links(services, vault_id)


HOLDER = Holder(find=_find, out_of_reach=_out_of_reach, mend=_mend, erase=_erase)
