"""Joins a pushed tip to the main branch as it is now, which may have moved on since the pusher fetched it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from keepyard.errors import Conflict, quoted
from keepyard.formats.safe_yaml import YamlLimits
from keepyard.formats.well_formed import survives_merge
from keepyard.git import refs
from keepyard.git.repository import Repository
from keepyard.git.trees import Delta, differences
from keepyard.settings import Settings
from keepyard.vault import transaction
from keepyard.vault.gate import Writing
from keepyard.vault.lock import VaultBusy
from keepyard.vault.push_rules import PushValidator
from keepyard.vault.storage import Storage

_ATTEMPTS = 5
_NAMED = 10
_SETTLE = (
    "Nothing was pushed. Pull, put those files right, commit and push again. "
    "In Obsidian: run Git: Pull, edit them, then run Git: Commit-and-sync."
)


@dataclass(frozen=True, slots=True)
class Plan:
    head: str | None
    deltas: list[Delta]
    """What changes on the main branch."""
    is_merge: bool
    blended: Sequence[str] = ()
    """The blobs that hold lines of both sides. No pushed commit has them."""


class Joining:
    """Made before the lock is taken. `view` and `environment` show the pushed objects to libgit2 and to git."""

    def __init__(
        self, storage: Storage, view: Repository, environment: Mapping[str, str], validator: PushValidator, tip: str
    ) -> None:
        self._storage, self._view, self._environment = storage, view, environment
        self._validator, self._tip = validator, tip
        self._head = storage.repository.head()
        self._bases = self._find_bases()
        self.own = self._find_own()
        """What the push changes, counted from where it left the branch. Empty if that is not one commit."""

    def plan(self, writing: Writing) -> Plan | None:
        """None if the branch has the tip already. A conflict is raised."""
        transaction.commit_outside_edits(self._storage, (delta.path for delta in self.own))
        for _ in range(_ATTEMPTS):
            self._follow(head := writing.head)
            if self._bases == [self._tip]:
                return None
            plan = self._merge(head) if head and self._bases != [head] else Plan(head, self.own, is_merge=False)
            others = {delta.path for delta in plan.deltas} - {delta.path for delta in self.own}
            if not transaction.commit_outside_edits(self._storage, others):
                return plan
        raise VaultBusy

    def commit(self, writing: Writing, plan: Plan) -> str:
        """The branch's new commit, once the pushed objects are in the vault. The branch stays the first parent."""
        if not plan.is_merge:
            return self._tip
        repository, caller = self._storage.repository, writing.access.caller
        batch = repository.batch(self._storage.fence)
        for blob in plan.blended:
            batch.add(b"blob", self._view.read(blob))
        by = transaction.authorship(caller, self._storage.clock())
        message = transaction.commit_message(caller, "merge a push")
        entries = {delta.path: delta.after for delta in plan.deltas}
        return repository.commit(plan.head, entries, by, message, self._tip, batch=batch)

    def _follow(self, head: str | None) -> None:
        if head != self._head:
            self._head = head
            if (bases := self._find_bases()) != self._bases:
                self._bases = bases
                self.own = self._find_own()

    def _find_bases(self) -> list[str]:
        return refs.merge_bases(self._view, self._head, self._tip, self._environment) if self._head else []

    def _find_own(self) -> list[Delta]:
        return self._validator.whole(next(iter(self._bases), None), self._tip) if len(self._bases) < 2 else []

    def _merge(self, head: str) -> Plan:
        view = self._view
        if len(self._bases) == 1 and all(view.entry(head, delta.path) == delta.before for delta in self.own):
            plan = Plan(head, self.own, is_merge=True)
        else:
            plan = self._merge_with_git(head)
        self._validator.merged(head, plan.deltas)
        return plan

    def _merge_with_git(self, head: str) -> Plan:
        """For when both sides have touched one file. Git follows moves, and merges lines that are not adjacent."""
        view = self._view
        merged = refs.merge(view, head, self._tip, self._environment)
        if merged.conflicts:
            raise Conflict(f"Your changes conflict with newer ones in {_named(merged.conflicts)}.", _SETTLE)
        deltas = list(differences(view.read, view.tree_id(head), merged.tree))
        # A file that one side moved and the other edited is no blend.
        whole = {delta.after.id for delta in self.own if delta.after} | {
            each.before.id for each in deltas if each.before
        }
        blended = {
            path: after.id
            for path, _, after in deltas
            if after and after.id not in whole and after != view.entry(self._tip, path)
        }
        sides, settings = (head, self._tip), self._storage.settings
        broken = [path for path, blob in blended.items() if is_spoiled(view, settings, path, blob, sides)]
        if broken:
            message = f"Together with newer changes, yours would break the properties or data in {_named(broken)}."
            raise Conflict(message, _SETTLE)
        return Plan(head, deltas, is_merge=True, blended=list(blended.values()))


def is_spoiled(repository: Repository, settings: Settings, path: str, blob: str, sides: Sequence[str]) -> bool:
    """Whether joining the lines of these commits has broken the properties or data of the file that it gave."""
    entries = (repository.entry(commit, path) for commit in sides)
    originals = [repository.read(entry.id) for entry in entries if entry and entry.is_file]
    return not survives_merge(path, repository.read(blob), originals, YamlLimits.of(settings))


def _named(paths: Sequence[str]) -> str:
    more = f" and {len(paths) - _NAMED} more" * (len(paths) > _NAMED)
    return ", ".join(quoted(path, 200) for path in paths[:_NAMED]) + more
