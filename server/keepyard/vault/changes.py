"""What is asked of the gate, and what came of it."""

from dataclasses import dataclass, field
from typing import Any

from keepyard.db.audit import Event
from keepyard.git.trees import Delta


@dataclass(frozen=True, slots=True)
class Change:
    path: str
    expected: str | None
    """The SHA-256 of the bytes that the caller saw there. None means that the file must not exist."""
    content: bytes | None
    """None deletes the file."""


@dataclass(frozen=True, slots=True)
class ChangeSet:
    """Lands whole, as one commit, or not at all."""

    changes: tuple[Change, ...]
    action: str
    """What the audit trail calls it: usually the operation's name."""
    summary: str
    """The commit's subject, such as "write notes/Plan.md"."""
    detail: dict[str, Any] = field(default_factory=dict)
    """JSON for the audit row and for recorders. Never note content."""


@dataclass(frozen=True, slots=True)
class Landed:
    commit: str
    """When nothing needed changing, the commit that the branch already had."""
    changed: bool


@dataclass(frozen=True, slots=True)
class Landing:
    """A move of the branch that is being recorded. Recovery builds the same value from the journal."""

    event: Event
    old: str | None
    new: str
    deltas: list[Delta]
