"""Turns changes that have passed the gate's checks into commits, and lands them."""

from collections.abc import Sequence
from dataclasses import dataclass

from keepyard.access.caller import Caller
from keepyard.git.trees import Delta
from keepyard.vault import transaction
from keepyard.vault.changes import ChangeSet, RefUpdate
from keepyard.vault.storage import Storage

_PACKED_GROUP = 3
"""This many commits, or more, are worth a pack of their own."""


@dataclass(frozen=True, slots=True)
class Checked:
    """A ChangeSet that may land on `head`, with only the changes that alter something there."""

    caller: Caller
    head: str | None
    changeset: ChangeSet
    deltas: list[Delta]


def commit_all(storage: Storage, checked: Sequence[Checked]) -> list[str] | None:
    """One commit for each, in order. None, with none landed, if the branch has moved since they were checked."""
    repository, head = storage.repository, checked[0].head
    if any(each.head != head for each in checked):
        return None
    batch, updates = repository.batch(storage.fence), []
    for each in checked:
        caller, changeset, now = each.caller, each.changeset, storage.clock()
        for change, delta in zip(changeset.changes, each.deltas, strict=True):
            if delta.after and not change.is_move:
                batch.add_pieces(delta.after.id, b"blob", change.size or 0, change.pieces)
        entries = {delta.path: delta.after for delta in each.deltas}
        message = transaction.commit_message(caller, changeset.summary)
        new = repository.draft_commit(batch, head, entries, transaction.authorship(caller, now), message)
        event = caller.event(now, changeset.action, storage.id, commit=new, detail=changeset.detail)
        updates.append(RefUpdate(event, head, new, each.deltas))
        head = new
    batch.flush_as_pack() if len(checked) >= _PACKED_GROUP else batch.flush()
    # A group takes a while, and an edit on disk that came since a write was checked would take that write's place.
    paths = (delta.path for each in checked for delta in each.deltas)
    if len(checked) > 1 and transaction.commit_outside_edits(storage, paths):
        return None
    if not transaction.land(storage, *updates):
        return None
    for each in checked:
        note_committed(each.caller, storage, each.deltas)
    return [update.new for update in updates]


def note_committed(caller: Caller, storage: Storage, deltas: list[Delta]) -> None:
    if caller.committed is not None:
        caller.committed.extend((storage.id, delta.path) for delta in deltas)
