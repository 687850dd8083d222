"""The write gate: checks a ChangeSet against what it touches, then lands it as one commit."""

from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import Any

from keepyard.access.permissions import Access, require_undeleted
from keepyard.db.vaults import Role
from keepyard.errors import Conflict, Invalid, Reason, TooLarge, quoted, size_text
from keepyard.extensions import ExtensionPoint
from keepyard.formats.part_hashes import part_of
from keepyard.formats.safe_yaml import YamlLimits
from keepyard.formats.text import content_hash, decode
from keepyard.git.trees import EXECUTABLE, FILE, Delta, Entry
from keepyard.paths import fold, is_note, vault_path
from keepyard.vault import failpoints, provenance, rules, transaction
from keepyard.vault.changes import Change, ChangeSet, CommitResult, RefUpdate
from keepyard.vault.committing import Checked, commit_all, note_committed
from keepyard.vault.lock import VaultBusy
from keepyard.vault.parsed import Parsed
from keepyard.vault.storage import Storage
from keepyard.vault.streaming import SMALL, Content

CHECKS = ExtensionPoint[Callable[["Writing", ChangeSet], None]]()
"""Rules that raise to stop a ChangeSet, by whatever route it comes. They run under the vault's lock, after permissions,
paths, limits and hashes have passed, and see only the changes that alter something. One that looks at other files
must count `Writing.ahead`."""
_ATTEMPTS = 5
_SHOWN_BYTES = 8000
"""The largest file that a 409 shows. Clients cut much longer replies, and might keep the hash but not the text."""


@dataclass(frozen=True, slots=True)
class File:
    """A file as one commit has it. A large one is not in memory until its content is asked for."""

    path: str
    blob: str
    size: int
    hash: str
    _load: Callable[[], bytes] = field(compare=False, repr=False)

    @classmethod
    def of(cls, path: str, blob: str, content: bytes) -> "File":
        return cls(path, blob, len(content), content_hash(content), lambda: content)

    @property
    def content(self) -> bytes:
        return self._load()


def file_at(storage: Storage, commit: str | None, path: str) -> File | None:
    return _file_at(storage, storage.repository.read, commit, path)


def _file_at(storage: Storage, read_blob: Callable[[str], bytes], commit: str | None, path: str) -> File | None:
    entry = storage.repository.entry(commit, path)
    if entry is None or not entry.is_file:
        return None
    if (size := storage.repository.size(entry.id)) > storage.settings.max_attachment_size:
        raise TooLarge(f"{quoted(path)} is {size_text(size)}, past the limit max_attachment_size.", "Use git for it.")
    load = partial(read_blob, entry.id)
    if size <= SMALL:
        return File.of(path, entry.id, load())
    return File(path, entry.id, size, Content(storage, path, entry.id, size).hash(), cache(load))


def require_writable(storage: Storage, access: Access) -> None:
    access.require(Role.WRITER)
    storage.kind.require_wired()


@contextmanager
def writing(storage: Storage, access: Access, timeout: float | None = None) -> Iterator["Writing"]:
    """Hold the vault still, for a change that depends on what is there. Keep the block short."""
    require_writable(storage, access)
    with transaction.locked(storage, timeout):
        failpoints.passed("lock")
        # A deletion takes the lock too, so it comes wholly before this write or after it.
        with storage.database.read() as connection:
            require_undeleted(connection, access)
        yield Writing(storage, access)


class Writing:
    """A vault whose lock is held."""

    def __init__(self, storage: Storage, access: Access, ahead: tuple[Change, ...] = ()) -> None:
        self.storage = storage
        self.access = access
        self.ahead = ahead
        """Others' changes, to other paths, that will land just before this one and that `head` does not show."""
        self._parsed: deque[Parsed] = deque(maxlen=2)
        """A file's old version and its new one. A push of many files must not keep them all."""
        self.read_blob = lru_cache(1)(storage.repository.read)
        """The operation and several checks each ask for the version that is being replaced."""
        self._file_at = lru_cache(1)(partial(_file_at, storage, self.read_blob))

    @property
    def head(self) -> str | None:
        return self.storage.repository.head()

    def read(self, path: str) -> File | None:
        """The file as it is now. An outside edit to it is committed first."""
        transaction.commit_outside_edits(self.storage, [path])
        return self._file_at(self.head, path)

    def parsed(self, content: bytes) -> Parsed:
        if not (found := next((each for each in self._parsed if each.content == content), None)):
            self._parsed.append(found := Parsed(content, YamlLimits.of(self.storage.settings)))
        return found

    def folder(self, name: str) -> str:
        """How this vault spells one of Keepyard's own top-level folders."""
        head, repository = self.head, self.storage.repository
        twins = [other for other in repository.names(head, "") if fold(other) == name]
        return name if name in twins else next(iter(twins), name)

    def commit(self, changeset: ChangeSet) -> CommitResult:
        for _ in range(_ATTEMPTS):
            checked = self.check(changeset)
            if not checked.deltas:
                return CommitResult(checked.head or "", changed=False)
            if commits := commit_all(self.storage, [checked]):
                return CommitResult(commits[0], changed=True)
            transaction.catch_up(self.storage)
        raise VaultBusy

    def check(self, changeset: ChangeSet) -> Checked:
        """Raise unless it may land now."""
        caller = self.access.caller
        self._check_form(changeset)
        transaction.commit_outside_edits(self.storage, (change.path for change in changeset.changes))
        failpoints.passed("outside")
        head = self.head
        effective = tuple(change for change in changeset.changes if self._alters(head, change))
        summary = f"{changeset.summary}: {caller.reason}" if caller.reason else changeset.summary
        changeset = replace(changeset, changes=effective, summary=summary)
        if effective:
            self._check_places(head, effective, changeset.detail.get("old_names", ()))
            self.run_checks(changeset)
        return Checked(caller, head, changeset, [self._delta(head, change) for change in effective])

    def run_checks(self, changeset: ChangeSet) -> None:
        """Apply the checks that are wired in."""
        for check in self.storage.wiring[CHECKS]:
            check(self, changeset)

    def advance(self, old: str | None, new: str, action: str, detail: dict[str, Any], deltas: list[Delta]) -> bool:
        """Land a commit that is already stored and checked. False if the branch is no longer at `old`."""
        event = self.access.caller.event(self.storage.clock(), action, self.storage.id, commit=new, detail=detail)
        if landed := transaction.land(self.storage, RefUpdate(event, old, new, deltas)):
            note_committed(self.access.caller, self.storage, deltas)
        return landed

    def conflict(
        self, path: str, current: File | None, message: str, hint: str, reason: Reason = "hash_required"
    ) -> Conflict:
        """A 409 that says who wrote what is at `path` now.

        It gives the hash only with the text, since the hash alone would let a retry replace what no one has read.
        """
        error = Conflict(f"Conflict on {quoted(path)}: {message}", hint=hint, reason=reason if current else "file_gone")
        error.path = path
        if current is None:
            event = provenance.last_change(self.storage, path, None)
            error.details.update(hash=None, lastWriter=event and provenance.describe(event))
            return error
        error.details["lastWriter"] = provenance.describe(provenance.last_write(self.storage, path, current.blob))
        if current.size <= _SHOWN_BYTES:
            decoded = decode(current.content)
            if "\0" not in decoded.text and (is_note(path) or not decoded.warning):
                error.details.update(content=decoded.text, hash=current.hash)
        return error

    def wrong_hash(self, path: str, current: File | None, given: str | None) -> Conflict:
        """The 409 for a `given` hash that is not the whole file's."""
        remedy = "Read it, keep what is there that matters, and pass its hash as baseHash."
        if current is None:
            remedy = "To create it, leave out baseHash."
            return self.conflict(path, None, "it does not exist, or no longer does.", remedy)
        if given is None:
            return self.conflict(path, current, "it exists, and no baseHash was given.", remedy, "already_exists")
        if part_of(current.hash, given):
            message = "that baseHash stands for only part of it, and this would affect more."
            remedy = "Change just the part that you read with edit_note, or read all of it and pass that hash."
            return self.conflict(path, current, message, remedy)
        return self.conflict(path, current, "it has changed since that baseHash was read.", remedy, "stale_hash")

    def _check_form(self, changeset: ChangeSet) -> None:
        """Who may touch these paths, and how large the content is."""
        storage = self.storage
        paths = [change.path for change in changeset.changes]
        if not storage.kind.any_names:
            # The memory tool keeps git's merge rules there. No operation takes this path from a caller.
            paths = [path if fold(path) == "memory/.gitattributes" else vault_path(path) for path in paths]
        self.access.require_write(paths)
        if len(set(paths)) < len(paths):
            raise Invalid("One path is changed twice.", "Give each path once, with its final content.")
        for change in changeset.changes:
            if (size := change.size) is None:
                continue
            rules.check_size(storage.settings, change.path, size)
            is_new_note = is_note(change.path) and not (storage.kind.all_text or change.is_move or change.is_parsed)
            if is_new_note and (refusal := self.parsed(change.content or b"").frontmatter.refusal):
                raise refusal

    def _alters(self, head: str | None, change: Change) -> bool:
        """Compare hashes, and say whether the change would leave anything different."""
        current = self._file_at(head, change.path)
        if (current.hash if current else None) != change.expected:
            raise self.wrong_hash(change.path, current, change.expected)
        return change.expected != change.hash

    def _check_places(self, head: str | None, changes: tuple[Change, ...], old_names: Collection[str]) -> None:
        storage = self.storage
        if filtered := next((change.path for change in changes if storage.repository.is_filtered(change.path)), None):
            raise Conflict(f"{quoted(filtered)} is kept by a git filter, such as git-lfs.", "Change it with git.")
        self.check_changeable(change.path for change in changes)
        removed = {change.path for change in changes if change.size is None}
        portable = not storage.kind.any_names
        names = rules.NewNames(storage.repository, head, storage.settings, removed, portable=portable)
        for change in changes:
            if change.expected is None:
                self.check_vacant(head, change.path, removed)
                names.add(change.path, old_names)

    def check_changeable(self, paths: Iterable[str]) -> None:
        """A commit that the checkout cannot follow would stay in the journal, and hold up every later write."""
        for path in paths:
            if not self.storage.checkout.is_changeable(path):
                raise Conflict(
                    f"Permissions on disk keep Keepyard from changing {quoted(path)}, so nothing was changed.",
                    "Have the owner or mode of that file or its folder put right, or choose another path.",
                )

    def check_vacant(self, head: str | None, path: str, removed: set[str]) -> None:
        """Refuse a new file where the checkout holds something that no commit does."""
        entry, obstacle = self.storage.repository.entry(head, path), self.storage.checkout.obstacle(path)
        if entry and not entry.is_file and not entry.is_folder:
            obstacle = path, "a symbolic link or a submodule"
        if obstacle and not self._gives_way(*obstacle, removed):
            raise Invalid(f"{quoted(obstacle[0])} is {obstacle[1]}, so no file can go there.", "Choose another path.")
        # On a file system that ignores case, a file that is only changing its spelling is found under the new one.
        if self.storage.checkout.blob(path) and fold(path) not in map(fold, removed):
            raise Conflict(
                f"Conflict on {quoted(path)}: a file that git ignores, or that is too large, is there.",
                "Choose another path.",
            )

    def _gives_way(self, path: str, kind: str, removed: set[str]) -> bool:
        """Whatever stayed in a new file's place would make that file look deleted, so that it was lost."""
        if kind == "a folder":
            return self.storage.checkout.goes_with(path, removed)
        return kind == "a file" and path in removed

    def _delta(self, head: str | None, change: Change) -> Delta:
        repository = self.storage.repository
        before = repository.entry(head, change.path) if change.expected else None
        if (blob := change.blob) is None:
            return Delta(change.path, before, None)
        mode = before.mode if before else EXECUTABLE if change.executable else FILE
        return Delta(change.path, before, Entry(mode, blob))
