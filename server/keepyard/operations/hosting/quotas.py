"""Quotas, and the margin that keeps a disk from filling in the middle of a write."""

import shutil
from collections.abc import Iterable
from contextlib import suppress

from pydantic import ByteSize

from keepyard.db.vaults import VaultRecord
from keepyard.errors import OutOfSpace, disk_full, size_text
from keepyard.git.archiving import content_size
from keepyard.git.trees import Entry
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.options import Option
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault, Result
from keepyard.settings import Settings
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.gate import Writing
from keepyard.vault.handle import Vault
from keepyard.vault.storage import Storage

QUOTA: Option[ByteSize | None] = Option(
    "quota",
    ByteSize | None,
    None,
    "The most that the vault's current files may add up to, such as 500 MiB. 0 is no limit. Unset, the server's holds.",
    operator_only=True,
    label="Storage limit",
)
_COPIES = 2
"""New content is stored as a git object and in the checkout."""


class Usage(Result):
    vault: str
    bytes: int
    quota: int | None


def quota_of(record: VaultRecord, settings: Settings) -> int | None:
    own = QUOTA.of(record.settings)
    return int(settings.default_quota if own is None else own) or None


def used(storage: Storage, head: str | None, *, remember: bool = False) -> int:
    """The bytes in a commit's files, at a cost that follows the change since the last count that was remembered.

    Only the holder of the vault's lock may remember one.
    """
    if head is None:
        return 0
    commit, _, total = (storage.mark("size") or "").partition(" ")
    size = None
    if len(commit) == len(head) and total.isdecimal():
        # A purge may have removed the commit that was counted.
        with suppress(KeyError, ValueError):
            deltas = storage.repository.diff(commit, head)
            size = int(total) + sum(_size(storage, delta.after) - _size(storage, delta.before) for delta in deltas)
    if size is None:
        size = content_size(storage.repository.root, head)
    if remember and commit != head:
        storage.set_mark("size", f"{head} {size:020}")
    return size


def _size(storage: Storage, entry: Entry | None) -> int:
    # A submodule's entry names a commit that is somewhere else.
    return storage.repository.size(entry.id) if entry and entry.mode != 0o160000 else 0


def require_room(writing: Writing, changeset: ChangeSet) -> None:
    """A change that does not grow the vault always fits its quota, so a full vault can still be tidied."""
    storage, record = writing.storage, writing.access.record
    # A push to another branch changes no current file, but must not be a way round the limits.
    added, margin = (
        sum(change.size or 0 for change in changeset.changes or changeset.arriving),
        storage.settings.min_free_space,
    )
    ahead = sum(change.size or 0 for change in writing.ahead)
    if added and margin and shutil.disk_usage(storage.state).free - _COPIES * (ahead + added) < margin:
        raise disk_full()
    if (quota := quota_of(record, storage.settings)) is None:
        return
    head = writing.head

    def replaced(changes: Iterable[Change]) -> int:
        return sum(_size(storage, storage.repository.entry(head, change.path)) for change in changes)

    growth, ahead = added - replaced(changeset.changes), ahead - replaced(writing.ahead)
    if growth > 0 and (now := used(storage, head, remember=True) + ahead) + growth > quota:
        raise OutOfSpace(
            f"{record.full_name} holds {size_text(now)} of its {size_text(quota)} quota, and this would add "
            f"{size_text(growth)}, so nothing was written.",
            "Delete or shorten some files, or ask the server's operator to raise the quota.",
            "quota_exceeded",
            used=now,
            quota=quota,
        )


@operation(Effect.READ, "How many bytes a vault's current files add up to, and its quota if it has one.")
def vault_usage(context: Context, vault: Vault, arguments: InVault) -> Usage:
    record = vault.record
    return Usage(
        vault=record.full_name, bytes=used(vault.storage, vault.head()), quota=quota_of(record, context.settings)
    )
