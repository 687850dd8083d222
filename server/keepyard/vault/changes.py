"""What is asked of the gate, and what came of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from keepyard.db.audit import Event
from keepyard.formats.text import content_hash
from keepyard.git.objects import object_id, slices
from keepyard.git.repository import Repository
from keepyard.git.trees import EXECUTABLE, Delta


@dataclass(frozen=True, slots=True)
class Change:
    path: str
    expected: str | None
    """The SHA-256 of the bytes that the caller saw there. None means that the file must not exist."""
    content: bytes | None
    """None deletes the file."""
    executable: bool = False
    """For a new file. One that exists keeps its mode."""
    is_parsed: ClassVar[bool] = False
    """Whether a child process has already held these bytes to `rules.check_content`. Parsing thousands of notes here
    would keep the interpreter from every other vault's requests."""
    is_move: ClassVar[bool] = False
    """Whether the vault has these bytes already, so that they have passed the rules on content."""

    @property
    def size(self) -> int | None:
        """None for a deletion. A rule asks this before it touches `content`, which a push leaves on disk."""
        return None if self.content is None else len(self.content)

    @property
    def blob(self) -> str | None:
        """The git id of the content."""
        return None if self.content is None else object_id(b"blob", self.content)

    @property
    def hash(self) -> str | None:
        return None if self.content is None else content_hash(self.content)

    def pieces(self) -> Iterable[bytes | memoryview]:
        """The gate reads an attachment only so, which lets a subclass keep a large one on disk."""
        return slices(self.content or b"")

    def start(self, size: int) -> bytes:
        return (self.content or b"")[:size]


class StoredChange(Change):
    """A change whose bytes are in git already. They are read each time that they are asked for, and never kept."""

    __slots__ = ("_delta", "_repository")
    _delta: Delta
    _repository: Repository

    def __init__(self, repository: Repository, delta: Delta) -> None:
        executable = bool(delta.after and delta.after.mode == EXECUTABLE)
        fields = {"path": delta.path, "executable": executable, "_delta": delta, "_repository": repository}
        for name, value in fields.items():
            object.__setattr__(self, name, value)

    @property
    def expected(self) -> str | None:
        before = self._delta.before
        return content_hash(self._repository.read(before.id)) if before and before.is_file else None

    @property
    def content(self) -> bytes | None:
        return self._repository.read(self.blob) if self.blob else None

    @property
    def size(self) -> int | None:
        return self._repository.size(self.blob) if self.blob else None

    @property
    def blob(self) -> str | None:
        return self._delta.after.id if self._delta.after else None


@dataclass(frozen=True, slots=True)
class Incoming:
    """The history that a push or a merge brings."""

    commits: tuple[str, ...]
    """The commits that the vault does not have yet, oldest first. A merge has none."""
    versions: tuple[Change, ...]
    """Every file that is written by one of them or by the change as a whole, even if a later commit replaces it."""
    tips: tuple[str, ...] = ()
    """What the pushed refs would point to, and the blobs that merging them made."""
    environment: Mapping[str, str] | None = None
    """With this, the git program finds the pushed objects, which are not in the vault's repository yet."""


@dataclass(frozen=True, slots=True)
class ChangeSet:
    """Lands whole, as one commit, or not at all."""

    changes: tuple[Change, ...]
    action: str
    """What the audit trail calls it: usually the operation's name."""
    summary: str
    """The commit's subject, such as "write notes/Plan.md"."""
    detail: dict[str, Any] = field(default_factory=dict)
    """JSON for the audit row and for recorders. Never note content.

    History reads `moves` (old path to new) and `undone` (commits) from it. The gate lets its `old_names` be unportable.
    Files that it lists as `carried` were only moved, or had their links mended, and keep their author.
    """
    incoming: Incoming | None = None
    """Set for a push or a merge. Neither can be kept and applied later, so a rule that would hold one refuses it.

    `changes` is then the whole effect on the main branch, dot-files included, and empty for a push to another branch.
    """

    @property
    def arriving(self) -> tuple[Change, ...]:
        """All the content that would enter the vault's history."""
        if self.incoming:
            return self.incoming.versions
        return tuple(change for change in self.changes if change.size is not None and not change.is_move)


@dataclass(frozen=True, slots=True)
class CommitResult:
    commit: str
    """When nothing needed changing, the commit that the branch already had."""
    changed: bool


@dataclass(frozen=True, slots=True)
class RefUpdate:
    """A move of the branch that is being recorded. Recovery builds the same value from the journal."""

    event: Event
    old: str | None
    new: str
    deltas: list[Delta]
