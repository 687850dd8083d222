"""Lands writes that wait for one vault at the same time together: a commit each, but one set of flushes.

Each is checked against the same commit, so none sees the others. That is sound because their paths are apart, because
a rule about the vault as a whole counts `Writing.ahead`, and because people's writes come last: one of those may change
which files an agent must ask about.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Generic, TypeVar

from keepyard.access.credentials import require_still_valid
from keepyard.access.permissions import Access
from keepyard.errors import KeepyardError
from keepyard.vault import gate
from keepyard.vault.changes import Change, ChangeSet, CommitResult
from keepyard.vault.committing import Checked, commit_all
from keepyard.vault.gate import Writing
from keepyard.vault.storage import Storage

T = TypeVar("T")
Compose = Callable[[Writing], tuple[ChangeSet, T]]
"""Makes the change, and anything else that its caller needs. It may run twice, and in another thread."""


@dataclass(slots=True)
class _Write(Generic[T]):
    access: Access
    path: str
    compose: Compose[T]
    outcome: tuple[CommitResult, T] | BaseException | None = None
    """None if nothing of it was committed, and it should be tried again alone."""


def write_one(storage: Storage, access: Access, path: str, compose: Compose[T]) -> tuple[CommitResult, T]:
    gate.require_writable(storage, access)
    write = _Write(access, path, compose)
    storage.line.join(path, write, storage.settings.lock_timeout, partial(_serve, storage, write))
    if isinstance(write.outcome, BaseException):
        raise write.outcome
    if write.outcome:
        return write.outcome
    with gate.writing(storage, access) as writing:
        changeset, made = compose(writing)
        return writing.commit(changeset), made


def _serve(storage: Storage, first: _Write[Any], timeout: float, take: Callable[[], list[_Write[Any]]]) -> None:
    group = [first]
    try:
        with gate.writing(storage, first.access, timeout):
            _land(storage, group := take())
    except BaseException as error:
        # The branch may have moved, so none may be repeated.
        for write in group:
            write.outcome = write.outcome or error


def _land(storage: Storage, group: list[_Write[Any]]) -> None:
    ready: list[tuple[_Write[Any], Checked, Any]] = []
    ahead: list[Change] = []
    for write in sorted(group, key=lambda each: not each.access.caller.is_agent):
        try:
            require_still_valid(storage.database, write.access.caller, storage.clock())
            changeset, made = write.compose(writing := Writing(storage, write.access, tuple(ahead)))
            assert all(change.path == write.path for change in changeset.changes)
            checked = writing.check(changeset)
        except KeepyardError as refusal:
            # What a holder sees after losing the lock is no ground for one.
            storage.fence.check()
            write.outcome = refusal
            continue
        except Exception:
            if len(group) == 1:
                raise
            # It fails again when it is tried alone, where it takes no other with it.
            continue
        if checked.deltas:
            ready.append((write, checked, made))
            ahead += checked.changeset.changes
        else:
            write.outcome = CommitResult(checked.head or "", changed=False), made
    if commits := ready and commit_all(storage, [checked for _, checked, _ in ready]):
        for (write, _, made), commit in zip(ready, commits, strict=True):
            write.outcome = CommitResult(commit, changed=True), made
