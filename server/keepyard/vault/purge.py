"""Takes content out of a vault's whole history. All of this runs under the vault's lock.

The new objects are stored first. Writing the plan is the commit point: from then on, whoever takes the lock next
moves the refs, mends the checkout and writes the records, unless that has been done.
"""

import json
import tempfile
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import IO, Any

from keepyard.db import audit, purges
from keepyard.db.audit import Event
from keepyard.db.purges import GONE, PurgeRecord
from keepyard.db.schema import new_id
from keepyard.durable import sync_path
from keepyard.errors import Conflict
from keepyard.git import packing, rewriting
from keepyard.git.objects import object_id
from keepyard.git.originals import forget_originals
from keepyard.git.rewriting import Edits, Rewrite
from keepyard.git.trees import Delta, Entry
from keepyard.vault import failpoints, transaction
from keepyard.vault.checkout import mode_of
from keepyard.vault.purge_target import PURGE_RECORDERS, TOMBSTONE, Purged, Target
from keepyard.vault.storage import Storage

_PLAN = "purge"


def is_interrupted(root: Path) -> bool:
    """Answers without opening the vault."""
    return (root / ".git" / "keepyard" / _PLAN).exists()


def settle(storage: Storage) -> None:
    """Commit every outside edit, so that the purge sees all there is."""
    if storage.repository.branch() is None:
        raise Conflict(
            "Someone is in the middle of a merge or rebase in this vault's checkout, or has left its branch.",
            "Purge when they have finished.",
        )
    transaction.commit_outside_edits(storage, storage.survey(storage.repository.head()))


def prepare_rewrite(storage: Storage, target: Target, scratch: IO[bytes] | None = None) -> Rewrite:
    """Work out the new history. Without `scratch` nothing is written, and the lock is not needed."""
    edits = Edits(dict.fromkeys(target.blobs, TOMBSTONE), target.path, target.text.scrub if target.text else None)
    return Rewrite(storage.repository, edits, scratch)


def scratch_file(storage: Storage) -> IO[bytes]:
    return tempfile.TemporaryFile(dir=storage.state)


def carry_out(storage: Storage, target: Target, rewrite: Rewrite, event: Event) -> Purged:
    """Switch to the new history. The old objects are on disk until `drop_objects`."""
    rewrite.store()
    failpoints.passed("purge-objects")
    head = storage.repository.head()
    plan = {
        "id": new_id("prg"),
        "target": target.dump(),
        "event": event.values() | {"at": event.at.isoformat()},
        "heads": [head, rewrite.commits.get(head or "", head)],
        "refs": rewrite.refs,
        "commits": rewrite.commits,
        "blobs": rewrite.blobs,
        "dropped": sorted(rewrite.dropped),
    }
    draft = storage.fence.folder / f"{_PLAN}.new"
    draft.write_text(json.dumps(plan))
    sync_path(draft)
    draft.rename(storage.state / _PLAN)
    sync_path(storage.state)
    sync_path(storage.state.parent)
    failpoints.passed("purge-plan")
    return _follow(storage, plan)


def resume(storage: Storage) -> None:
    if (storage.state / _PLAN).exists():
        _follow(storage, json.loads((storage.state / _PLAN).read_bytes()))


def drop_objects(storage: Storage, retired: list[str]) -> None:
    """Delete whatever no ref reaches, and make sure that the retired objects went with it."""
    repository, fence = storage.repository, storage.fence
    with storage.locked_for("repack") as repacking:
        for name in ("draft", f"{_PLAN}.new"):
            fence.remove(storage.state / name)
        # A push that died leaves its objects here. One that is under way fails, and can be sent again.
        for quarantine in (storage.state / "tmp").glob("push-*"):
            with suppress(OSError):
                fence.remove_tree(quarantine)
        with storage.locked_for("index"):
            rewriting.forget_traces(repository, fence)
            packing.drop_unreachable(repository.root, repository.git_dir, fence.joined(repacking))
    with storage.locked_for("originals") as originals:
        forget_originals(storage.state, originals)
    storage.survey(repository.head())
    left = rewriting.still_stored(repository, retired)
    # A blob that someone has written again since is theirs to keep.
    if left and set(left) - set(rewriting.reachable_blobs(repository)):
        raise Conflict(
            "The history is rewritten, but git still holds some of the old objects.",
            "On the server, remove any linked worktree of this vault's checkout. The purge then finishes by itself.",
        )


def _follow(storage: Storage, plan: dict[str, Any]) -> Purged:
    """Each step can be repeated."""
    target, (old, new) = Target.load(plan["target"]), plan["heads"]
    rewriting.move_refs(storage.repository, storage.fence, plan["refs"])
    failpoints.passed("purge-refs")
    deltas = storage.repository.diff(old, new)
    _mend_checkout(storage, target, deltas)
    storage.set_mark("known", new)
    failpoints.passed("purge-checkout")
    gone = set(plan["dropped"]) - set(rewriting.reachable_blobs(storage.repository)) if plan["dropped"] else set()
    stored = plan["event"] | {"at": datetime.fromisoformat(plan["event"]["at"])}
    event = Event(**stored | {"detail": stored["detail"] | {"purge": plan["id"], "commits": len(plan["commits"])}})
    done = Purged(plan["id"], target, event, plan["commits"], plan["blobs"] | dict.fromkeys(gone, GONE), deltas)
    _record(storage, done)
    failpoints.passed("purge-records")
    storage.fence.remove(storage.state / _PLAN)
    sync_path(storage.state)
    return done


def _record(storage: Storage, done: Purged) -> None:
    event, target = done.event, done.target
    fingerprint = target.text.dump() if target.text else None
    record = PurgeRecord(done.id, storage.id, event.at, event.user_name, target.kind, len(done.commits), fingerprint)
    with storage.database.write(storage.fence) as connection:
        if all(earlier.id != done.id for earlier in purges.find(connection, storage.id)):
            purges.add(connection, record, done.commits, done.blobs)
            audit.add(connection, event)
            for mend in storage.wiring[PURGE_RECORDERS]:
                mend(connection, storage, done)


def _mend_checkout(storage: Storage, target: Target, deltas: list[Delta]) -> None:
    for path, before, after in sorted(deltas, key=lambda delta: delta.after is not None):
        expected = before.id if before else None
        if after and (after.is_file or storage.checkout.blob(path)):
            storage.checkout.replace(storage.fence, path, expected, after, partial(storage.repository.copy, after.id))
        elif expected:
            storage.checkout.remove(storage.fence, path, expected)
    # What is left was edited a moment ago, or is ignored by git, as a copy in Obsidian's trash is.
    differing = storage.survey(storage.repository.head())
    for path in {*differing, *rewriting.untracked(storage.repository)}:
        _mend_file(storage, target, path)


def _mend_file(storage: Storage, target: Target, path: str) -> None:
    with storage.checkout.open(path) as file:
        if file is None:
            return
        content, mode = file.read(), mode_of(file)
    blob, cleaned = object_id(b"blob", content), target.scrub(content)
    name = target.text.scrub_name(path) if target.text else path
    if not target.covers(path) and (cleaned, name) != (content, path):
        entry = Entry(mode, object_id(b"blob", cleaned))
        storage.checkout.replace(
            storage.fence, name, storage.checkout.blob(name), entry, lambda draft: draft.writelines([cleaned])
        )
    if target.covers(path) or name != path:
        storage.checkout.remove(storage.fence, path, blob)
