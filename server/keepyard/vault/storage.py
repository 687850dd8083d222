"""The open parts of one vault, and the pool that keeps recently used vaults open."""

import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

from keepyard.db.engine import Database
from keepyard.db.locks import Locks
from keepyard.errors import KeepyardError
from keepyard.extensions import Wiring
from keepyard.fencing import Fence
from keepyard.git import staging
from keepyard.git.repository import Repository
from keepyard.index.analysis import IndexConfig
from keepyard.index.file import IndexFile
from keepyard.index.readers import READERS, Source
from keepyard.settings import Settings
from keepyard.vault.backlog import Backlog
from keepyard.vault.checkout import Checkout
from keepyard.vault.journal import Journal
from keepyard.vault.kinds import kind_of
from keepyard.vault.line import Line
from keepyard.vault.lock import FolderMissing, VaultLock

Clock = Callable[[], datetime]


class Storage:
    """Knows nothing of who is asking. Operations reach it only through a `Vault`."""

    def __init__(self, vault_id: str, pool: "StoragePool") -> None:
        root, settings = pool.root(vault_id), pool.settings
        if not (root / ".git").exists():
            raise FolderMissing
        self.id = vault_id
        self.kind = kind_of(pool.wiring, vault_id)
        self.settings = settings
        self.wiring = pool.wiring
        self.database = pool.database
        self.locks = pool.locks
        self.clock = pool.clock
        self.backlog = pool.backlog
        self.repository = Repository(root)
        self.state = self.repository.git_dir / "keepyard"
        """Locks, the journal and drafts. It is inside `.git`, so it is never part of the content."""
        self.state.mkdir(exist_ok=True)
        self.checkout = Checkout(root)
        self.journal = Journal(self.state)
        self.lock = VaultLock(pool.locks, vault_id, self.state, self.journal.file, settings.max_lock_waiters)
        self.line: Line[Any] = Line(settings.max_lock_waiters)
        index_file = settings.cache_folder / "index" / f"{vault_id}.db"
        config = IndexConfig(settings, vault_id, self.kind.all_text, self.wiring[READERS])
        self.index = IndexFile(self.repository, index_file, config)
        self.used = time.monotonic()
        self.absent_since: dict[str, float] = {}
        """When each file whose deletion on disk is not committed yet was first missed."""

    @property
    def fence(self) -> Fence:
        """For the holder of the vault's lock."""
        return self.lock.fence

    def locked_for(self, work: str, timeout: float | None = None) -> AbstractContextManager[Fence]:
        """One of the vault's lesser locks, which keeps no writer out."""
        return self.locks.fenced(f"{work} {self.id}", self.state / f"{work}.flock", timeout)

    def survey(self, commit: str | None) -> list[str]:
        """Make git's index match `commit`, and return the paths at which the checkout differs from that commit."""
        with self.locked_for("index") as fence:
            return staging.survey(self.repository, commit, fence)

    @contextmanager
    def parsed_ahead(self, sources: Iterable[Source]) -> Iterator[list[KeepyardError]]:
        """Parse documents before the block commits them, since all of a vault's readers would wait for its index to.

        Yields the reasons why any cannot be read.
        """
        problems: list[KeepyardError] = []
        with ExitStack() as parsed:
            for source in sources:
                if reader := self.index.config.reader_for(source[0]):
                    problems += parsed.enter_context(reader.ahead(self.settings, self.id, [source]))
            yield problems

    @staticmethod
    def has_unfinished_write(root: Path) -> bool:
        """Answers without opening the vault."""
        try:
            return os.stat(f"{root}/.git/keepyard/journal").st_size > 0
        except FileNotFoundError:
            return False

    def mark(self, name: str) -> str | None:
        """A remembered commit. One that is lost or out of date costs some checking, so none is synced or fenced."""
        return self.mark_at(self.repository.root, name)

    @staticmethod
    def mark_at(root: Path, name: str) -> str | None:
        """Answers without opening the vault."""
        try:
            with open(f"{root}/.git/keepyard/{name}.mark", "rb", buffering=0) as file:
                return file.read().decode(errors="replace") or None
        except FileNotFoundError:
            return None

    def scratch(self) -> Path:
        """For large temporary files, on the repository's own file system. No backup carries them."""
        (self.state / "tmp").mkdir(exist_ok=True)
        return self.state / "tmp"

    def set_mark(self, name: str, commit: str | None) -> None:
        file = self.state / f"{name}.mark"
        # Overwriting in place spares the flush that ext4 makes when a file is truncated and written again.
        with open(file, "r+" if commit and file.exists() else "w") as opened:
            opened.write(commit or "")


class StoragePool:
    """Opens vaults on first use, so a server's idle cost does not grow with their number."""

    def __init__(self, settings: Settings, wiring: Wiring, database: Database, locks: Locks, clock: Clock) -> None:
        self.settings = settings
        self.wiring = wiring
        self.database = database
        self.locks = locks
        self.clock = clock
        self.backlog = Backlog()
        self._guard = threading.Lock()
        self._open: OrderedDict[str, Storage] = OrderedDict()

    def root(self, vault_id: str) -> Path:
        """Named by id, so that renaming or transferring a vault changes a record and nothing on disk."""
        return self.settings.data / "vaults" / vault_id

    def get(self, vault_id: str) -> Storage:
        with self._guard:
            if storage := self._open.get(vault_id):
                storage.used = time.monotonic()
                self._open.move_to_end(vault_id)
                return storage
        # Every call needs the guard, so it is not held while opening waits for the disk.
        opened = self.open_aside(vault_id)
        with self._guard:
            storage = self._open.setdefault(vault_id, opened)
            evicted = self._open.popitem(last=False)[1] if len(self._open) > self.settings.open_vaults else None
        if evicted:
            evicted.index.close()
        return storage

    def open_aside(self, vault_id: str) -> Storage:
        """For background work, which must not push a vault that people are using out of the pool."""
        return Storage(vault_id, self)

    def in_use(self) -> list[Storage]:
        with self._guard:
            return list(self._open.values())

    def forget(self, vault_id: str) -> None:
        with self._guard:
            storage = self._open.pop(vault_id, None)
        if storage:
            storage.index.close()

    def close(self) -> None:
        for storage in self.in_use():
            self.forget(storage.id)
