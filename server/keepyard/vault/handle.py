"""A vault in the hands of one caller."""

from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from datetime import datetime

from keepyard.access.permissions import Access
from keepyard.db.vaults import VaultRecord
from keepyard.errors import Unavailable
from keepyard.index.file import IndexFile
from keepyard.vault import gate, group_commit, transaction
from keepyard.vault.changes import ChangeSet, CommitResult
from keepyard.vault.gate import File, Writing
from keepyard.vault.group_commit import Compose, T
from keepyard.vault.storage import Storage
from keepyard.vault.streaming import on_disk

_READ_PATIENCE = 0.05
_NEW_FILE_PATIENCE = 5.0


@dataclass(frozen=True, slots=True)
class Past:
    commit: str | None
    """None before the vault had any."""
    moment: datetime
    index: IndexFile


@dataclass(frozen=True, slots=True)
class Vault:
    """It takes an `Access` to make one, so holding one means that the caller may read it."""

    access: Access
    storage: Storage
    past: Past | None = None
    """Set for a view of the vault as it was, which its files and its index then show."""

    @property
    def record(self) -> VaultRecord:
        return self.access.record

    @property
    def index(self) -> IndexFile:
        return self.past.index if self.past else self.storage.index

    def head(self) -> str | None:
        return self.past.commit if self.past else self.storage.repository.head()

    def read(self, path: str) -> File | None:
        """The file as it is now, an edit made on disk a moment ago included. Never waits long for a writer."""
        head = self.head()
        if self.past:
            return self.read_at(head, path)
        entry = self.storage.repository.entry(head, path)
        blob = entry.id if entry and entry.is_file else None
        with suppress(Unavailable, PermissionError):
            found, content = on_disk(self.storage, path)
            if found != blob:
                # The committed version is a fair answer while a writer is busy. "There is no such file" is not.
                patience = _READ_PATIENCE if blob else min(_NEW_FILE_PATIENCE, self.storage.settings.lock_timeout)
                with transaction.locked(self.storage, patience):
                    transaction.commit_outside_edits(self.storage, [path])
                head = self.head()
            elif blob and content is not None:
                return File.of(path, blob, content)
        return self.read_at(head, path)

    def read_at(self, commit: str | None, path: str) -> File | None:
        return gate.file_at(self.storage, commit, path)

    def writing(self) -> AbstractContextManager[Writing]:
        return gate.writing(self.storage, self.access)

    def write_one(self, path: str, compose: Compose[T]) -> tuple[CommitResult, T]:
        """Like `writing`, for a change to one file that depends on no other. Such changes share their flushes."""
        return group_commit.write_one(self.storage, self.access, path, compose)

    def apply(self, changeset: ChangeSet) -> CommitResult:
        with self.writing() as writing:
            return writing.commit(changeset)
