"""Where features join the gate, so that they see every change by whatever route it comes."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from keepyard.db.engine import Connection
from keepyard.vault.changes import ChangeSet, Landing

if TYPE_CHECKING:
    from keepyard.vault.gate import Writing
    from keepyard.vault.store import Store

Check = Callable[["Writing", ChangeSet], None]
Recorder = Callable[[Connection, "Store", Landing], None]

CHECKS: list[tuple[int, Check]] = []
RECORDERS: list[Recorder] = []
RESUMERS: list[Callable[["Store"], None]] = []
"""Finish longer work, such as a purge, that the last holder of the lock left. They run before any other recovery."""


def check(order: int) -> Callable[[Check], Check]:
    """Register a rule that raises to stop a ChangeSet. Lower orders run first.

    It runs under the vault's lock, after permissions, paths, limits and hashes have passed, and sees only the
    changes that alter something.
    """

    def register(function: Check) -> Check:
        CHECKS.append((order, function))
        CHECKS.sort(key=lambda entry: entry[0])
        return function

    return register


def recorder(function: Recorder) -> Recorder:
    """Register a writer of records. It runs exactly once per landing, in the audit row's transaction.

    That may be during recovery, in another process, so it must rely on nothing but its arguments.
    """
    RECORDERS.append(function)
    return function


def passed(step: str) -> None:
    """Called after each step of a write, by name. Tests replace it to crash there."""
