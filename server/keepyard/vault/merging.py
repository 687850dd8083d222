"""Merges another branch into the main one, across the gate."""

from dataclasses import dataclass

from keepyard.errors import Conflict, quoted
from keepyard.git import refs
from keepyard.git.trees import Delta, differences
from keepyard.vault import transaction
from keepyard.vault.changes import ChangeSet, CommitResult, Incoming, StoredChange
from keepyard.vault.gate import Writing
from keepyard.vault.lock import VaultBusy
from keepyard.vault.push_merging import is_spoiled
from keepyard.vault.push_rules import PushValidator
from keepyard.vault.pushing import check_new_paths
from keepyard.vault.storage import Storage

_ATTEMPTS = 5
_CONFLICTS_SHOWN = 100


@dataclass(frozen=True, slots=True)
class MergePreview:
    deltas: list[Delta]
    """What the merge would do to the main branch, apart from the conflicts."""
    conflicts: list[str]


def preview_merge(storage: Storage, head: str, theirs: str) -> MergePreview:
    repository = storage.repository
    if repository.reaches(head, theirs):
        return MergePreview([], [])
    merged = refs.merge(repository, head, theirs)
    deltas = list(differences(repository.read, repository.tree_id(head), merged.tree))
    broken = [
        path
        for path, _, after in deltas
        if after and after.is_file and after != repository.entry(theirs, path)
        if is_spoiled(repository, storage.settings, path, after.id, (head, theirs))
    ]
    conflicts = dict.fromkeys([*merged.conflicts, *broken])
    return MergePreview([delta for delta in deltas if delta.path not in conflicts], list(conflicts))


def merge(writing: Writing, branch: str, theirs: str) -> CommitResult:
    """Always a merge commit, so that one commit in the merger's name holds the whole change and can be undone."""
    storage, caller = writing.storage, writing.access.caller
    repository = storage.repository
    for _ in range(_ATTEMPTS):
        head = writing.head
        if head is None or repository.reaches(head, theirs):
            return CommitResult(head or "", changed=False)
        tried = preview_merge(storage, head, theirs)
        if tried.conflicts:
            raise Conflict(
                f"The branch {quoted(branch)} conflicts with later work, first in {quoted(tried.conflicts[0])}.",
                "Merge the main branch into it in a clone, push it, and try again.",
                conflicts=tried.conflicts[:_CONFLICTS_SHOWN],
            )
        summary = f"merge {branch}"
        entries = {delta.path: delta.after for delta in tried.deltas}
        by, message = transaction.authorship(caller, storage.clock()), transaction.commit_message(caller, summary)
        new = repository.commit(head, entries, by, message, theirs, batch=repository.batch(storage.fence))
        validator = PushValidator(repository, writing.access, storage.settings)
        deltas = validator.whole(head, new)
        if transaction.commit_outside_edits(storage, entries):
            continue
        check_new_paths(writing, deltas)
        changes, detail = tuple(StoredChange(repository, delta) for delta in deltas), {"old": head, "branch": branch}
        writing.run_checks(ChangeSet(changes, "merge", summary, detail, Incoming((), validator.versions)))
        if writing.advance(head, new, "merge", detail, deltas):
            return CommitResult(new, changed=True)
        transaction.catch_up(storage)
    raise VaultBusy
