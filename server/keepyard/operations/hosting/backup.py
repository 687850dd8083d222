"""One consistent archive of all vaults and records, taken while servers run.

Writers are paused only for as long as it takes to read each vault's refs and to start a snapshot of the records.
"""

import json
import os
import resource
import shutil
import stat
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import IO, Any

from keepyard import __version__
from keepyard.db import file_permissions, migrate, transfer, vaults
from keepyard.db.engine import Connection
from keepyard.db.locks import HOLDERS_SUFFIX
from keepyard.db.vaults import VaultRecord
from keepyard.durable import private_folder
from keepyard.errors import Invalid, Unavailable, expected
from keepyard.fencing import LockLost
from keepyard.git import archiving, setup
from keepyard.git.archiving import Tips
from keepyard.git.command import GitFailed
from keepyard.operations.common.services import Context, Services
from keepyard.operations.hosting import archive
from keepyard.paths import is_unicode
from keepyard.vault import transaction
from keepyard.vault.lock import VaultBusy
from keepyard.vault.storage import Storage

PASSING = ("cache", "locks", "tmp", "backups", "folders", "lost+found")
"""Folders in the data folder that hold nothing which a restored server needs. `folders` is stdio mode's."""
LAST_BACKUP = "backup.mark"

_DRAFTS = ("purge.new", "draft", "ref", "packed-refs", "index", "index.new", "index.twin", "originals.new")
_PASSING_STATE = ("journal", "purge", "tmp", "presence", "originals", *_DRAFTS)
"""Among them the plans of work that began after the backup's moment, which name objects that the archive lacks."""
_PASSING_SUFFIXES = (".lock", ".flock", ".mark", ".packing", HOLDERS_SUFFIX)
_PATIENCE = 2.0


@dataclass(slots=True)
class BackupSummary:
    vaults: int = 0
    rows: int = 0
    left_out: dict[str, str] = field(default_factory=dict)
    """Vaults that could not be read, each with the reason. One broken vault must not cost the others their backup."""


def back_up(context: Context, out: IO[bytes]) -> BackupSummary:
    """Write the archive to `out`, which may be a pipe."""
    services, taken = context.services, BackupSummary()
    scratch = private_folder(services.settings.data / "tmp")
    with services.database.write() as connection:
        context.audit(connection, "backup")
        records = vaults.every(connection, deleted_too=True)
    uncommitted: dict[str, list[str]] = {}
    for record in records:
        # A vault may be deleted at any time, and one that git cannot read is reported when it is packed.
        with suppress(FileNotFoundError, GitFailed):
            uncommitted[record.id] = _settle(services, record)
    tables = transfer.table_names()
    with archive.writing(out) as writer:
        with _one_moment(services) as (connection, held):
            manifest: dict[str, Any] = {"version": __version__, "created": context.now().isoformat()}
            manifest["revision"] = max(migrate.stored_revisions(connection))
            manifest["tables"] = {name: _add_table(writer, scratch, connection, name) for name in tables}
        manifest["vaults"] = {}
        for record, tips in held:
            root = services.vaults.root(record.id)
            try:
                if tips is None:
                    raise GitFailed("its repository is missing or unreadable")
                manifest["vaults"][record.id] = _add_vault(writer, scratch, root, tips, uncommitted.get(record.id, []))
            except GitFailed as error:
                if known := expected(error):
                    raise known from error
                with services.database.read() as connection:
                    if vaults.with_id(connection, record.id, deleted_too=True) is None:
                        remedy = "Run it again."
                        raise Unavailable(f"{record.full_name} was deleted during the backup.", remedy) from None
                taken.left_out[record.full_name] = str(error).partition("\n")[0]
        skipped = {path.resolve() for path in _not_lasting(services)}
        _add_folder(writer, scratch, "data", services.settings.data.resolve(), skipped.__contains__)
        writer.finish(manifest | {"leftOut": taken.left_out})
    taken.vaults, taken.rows = len(manifest["vaults"]), sum(manifest["tables"].values())
    return taken


def require_harmless(services: Services, file: Path) -> None:
    """Refuse to write a copy over the server's own files, or where it would be committed or copied again next time."""
    data, database, target = services.settings.data.resolve(), services.database.file, file.resolve()
    inside = target.is_relative_to(data) and not any(target.is_relative_to(data / name) for name in PASSING)
    if inside or (database and target in file_permissions.with_sidecars(database)):
        raise Invalid(f"{file} is among the server's own files.", f"Write it elsewhere, or into {data / 'backups'}.")


def _not_lasting(services: Services) -> list[Path]:
    settings, file = services.settings, services.database.file
    found = [settings.cache_folder, *(settings.data / name for name in ("vaults", *PASSING))]
    found += [settings.first_admin_path] if settings.first_admin_path else []
    return found + (file_permissions.with_sidecars(file) if file else [])


def _open(services: Services, record: VaultRecord) -> Storage | None:
    return services.vaults.open_aside(record.id) if archiving.opens(services.vaults.root(record.id)) else None


def _settle(services: Services, record: VaultRecord) -> list[str]:
    """Commit the checkout's outside edits, and return the files there that no commit holds."""
    storage = _open(services, record)
    if storage is None:
        return []
    repository = storage.repository
    differing = storage.survey(repository.head())
    ignored = setup.working_files(repository.root)[1]
    with transaction.locked(storage):
        transaction.commit_outside_edits(storage, differing)
        head = repository.head()
        entries = {path: repository.entry(head, path) if is_unicode(path) else None for path in differing + ignored}
        return [path for path, entry in entries.items() if entry is None or entry.id != storage.checkout.blob(path)]


@contextmanager
def _one_moment(services: Services) -> Iterator[tuple[Connection, list[tuple[VaultRecord, Tips | None]]]]:
    """A snapshot of the records, and each vault's refs as they were when it began."""
    with suppress(ValueError, OSError):
        # With SQLite, each vault's lock is an open file.
        resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    deadline = time.monotonic() + 4 * services.settings.lock_timeout
    while time.monotonic() < deadline:
        with ExitStack() as snapshot:
            try:
                moment = _pause(services, snapshot)
            except (VaultBusy, LockLost, FileNotFoundError):
                # One vault is in a long write or has just been deleted. It must not hold up the others.
                time.sleep(_PATIENCE)
                continue
            if moment:
                yield moment
                return
    raise Unavailable("A vault stayed busy, so no backup was made.", "Try again when its import or push has ended.")


def _pause(services: Services, snapshot: ExitStack) -> tuple[Connection, list[tuple[VaultRecord, Tips | None]]] | None:
    """None if a vault was created meanwhile."""
    with services.database.read() as connection:
        records = sorted(vaults.every(connection, deleted_too=True), key=lambda record: record.id)
    stores = {record.id: _open(services, record) for record in records}
    tips: dict[str, Tips] = {}
    with ExitStack() as locks:
        for storage in filter(None, stores.values()):
            locks.enter_context(transaction.locked(storage, _PATIENCE))
            tips[storage.id] = archiving.tips_of(storage.repository)
        connection = snapshot.enter_context(services.database.snapshot())
        records = vaults.every(connection, deleted_too=True)
        for storage in filter(None, stores.values()):
            storage.fence.check()
    if any(record.id not in stores for record in records):
        return None
    return connection, [(record, tips.get(record.id)) for record in records]


def _add_table(writer: archive.Writer, scratch: Path, connection: Connection, name: str) -> int:
    lines = 0
    with tempfile.TemporaryFile(dir=scratch) as file:
        for row in transfer.dump(connection, name):
            file.write(json.dumps(row, separators=(",", ":")).encode() + b"\n")
            lines += 1
        writer.add(f"records/{name}.jsonl", file)
    return lines - 1


def _add_vault(writer: archive.Writer, scratch: Path, root: Path, tips: Tips, loose: list[str]) -> dict[str, Any]:
    described = {**asdict(tips), "settings": archiving.added_settings(root)}
    with tempfile.TemporaryFile(dir=scratch) as pack:
        archiving.write_pack(root, tips, pack)
        writer.add(f"packs/{root.name}.pack", pack)
    inside, state = f"data/vaults/{root.name}/.git", root / ".git" / "keepyard"
    for name in archiving.CARRIED:
        _add_file(writer, scratch, f"{inside}/{name}", root / ".git" / name)
    passing = {state / name for name in _PASSING_STATE}
    _add_folder(writer, scratch, f"{inside}/keepyard", state, passing.__contains__)
    for path in loose:
        _add_file(writer, scratch, f"uncommitted/{root.name}/{path}", root / path)
    return described


def _add_folder(writer: archive.Writer, scratch: Path, name: str, folder: Path, skip: Callable[[Path], bool]) -> None:
    try:
        entries = sorted(folder.iterdir())
    except FileNotFoundError:
        return
    for entry in entries:
        if skip(entry) or entry.name.endswith(_PASSING_SUFFIXES) or entry.is_symlink():
            continue
        if entry.is_dir():
            _add_folder(writer, scratch, f"{name}/{entry.name}", entry, skip)
        else:
            _add_file(writer, scratch, f"{name}/{entry.name}", entry)


def _add_file(writer: archive.Writer, scratch: Path, name: str, path: Path) -> None:
    """A copy is what goes in, because a tar member's size is written before its content."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if stat.S_ISREG(mode := path.lstat().st_mode):
            with open(path, "rb") as source, tempfile.TemporaryFile(dir=scratch) as copy:
                shutil.copyfileobj(source, copy)
                os.fchmod(copy.fileno(), 0o600 | mode & 0o100)
                writer.add(name, copy)
