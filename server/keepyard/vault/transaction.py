"""Moves a vault's branch so that a crash at any point loses nothing. All of this runs under the vault's lock."""

import os
import posixpath
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import partial
from typing import IO

from keepyard.access.caller import Caller, one_line
from keepyard.db import audit
from keepyard.db.audit import FileChange
from keepyard.db.engine import Connection
from keepyard.errors import Conflict
from keepyard.extensions import ExtensionPoint
from keepyard.fencing import Fence
from keepyard.git import ref_writing
from keepyard.git.objects import Batch
from keepyard.git.repository import Authorship
from keepyard.git.trees import Delta, Entry
from keepyard.logs import log_failure
from keepyard.paths import is_gits_own, is_unicode, name_of
from keepyard.vault import failpoints
from keepyard.vault.changes import RefUpdate
from keepyard.vault.checkout import Replacement, mode_of
from keepyard.vault.journal import Intent
from keepyard.vault.storage import Storage
from keepyard.vault.streaming import blob_of

RECORDERS = ExtensionPoint[Callable[[Connection, Storage, RefUpdate], None]]()
"""Write records exactly once for each move of the branch, in the audit row's transaction. That may be during recovery,
in another process, so they must rely on nothing but their arguments."""
RESUMERS = ExtensionPoint[Callable[[Storage], None]]()
"""Finish longer work, such as a purge, that the last holder of the lock left. They run before any other recovery."""
OUTSIDE_EDIT = "outside_edit"
_ATTEMPTS = 5
_SMALL_FILE = 1 << 20


@contextmanager
def locked(storage: Storage, timeout: float | None = None) -> Iterator[Fence]:
    """Take the lock, then finish whatever its last holder left, so that it is not mistaken for an outside edit."""
    with storage.lock.held(storage.settings.lock_timeout if timeout is None else timeout) as fence:
        catch_up(storage)
        yield fence


def catch_up(storage: Storage) -> None:
    for resume in storage.wiring[RESUMERS]:
        resume(storage)
    if storage.journal.pending():
        _recover(storage)
    head = storage.repository.head()
    if head != storage.mark("known") and storage.repository.branch():
        # Someone ran git in the checkout. Their index may have been stale, so their commit may have reverted ours.
        storage.set_mark("known", commit_outside_edits(storage, storage.survey(head)) or head)


def authorship(caller: Caller, at: datetime) -> Authorship:
    user = caller.user
    name, email = (user.name, user.email or "") if user else ("keepyard", "keepyard@keepyard.invalid")
    return Authorship(f"agentkeep-{caller.kind}", name, email, at)


def commit_message(caller: Caller, summary: str) -> str:
    trailers = {
        "Keepyard-Token": caller.token and caller.token.label,
        "Keepyard-Client": caller.client,
        "Keepyard-Request": caller.request_id,
    }
    lines = "".join(f"{name}: {one_line(value)}\n" for name, value in trailers.items() if value)
    return f"{caller.kind}: {one_line(summary, 1100)}\n\n{lines}"


def land(storage: Storage, *updates: RefUpdate) -> bool:
    """Move the branch to a stored commit. False, with nothing changed, if it is no longer at the update's `old`.

    Several updates land in one move and share its flushes. Each starts where the last ends, and has paths of its own.
    """
    branch, old, new = storage.repository.branch(), updates[0].old, updates[-1].new
    if branch is None:
        raise Conflict(
            "Someone is in the middle of a merge or rebase in this vault's checkout, or has left its branch.",
            "Try again when they have finished.",
        )
    if storage.journal.pending():
        _recover(storage)
    failpoints.passed("objects")
    storage.journal.write((Intent(each.old, each.new, each.event) for each in updates), storage.fence)
    failpoints.passed("journal")
    if not ref_writing.move(storage.repository, storage.fence, branch, old, new):
        storage.journal.clear(storage.fence)
        return False
    failpoints.passed("branch")
    storage.repository.note_diff(old, new, [delta for each in updates for delta in each.deltas])
    try:
        _finish(storage, updates, recovering=False)
    except Exception as error:
        # The change is committed and the journal holds the rest, so the caller is told the truth: it landed.
        request_id = updates[0].event.request_id
        log_failure("a write is committed but not finished", error, vault=storage.id, request_id=request_id)
    storage.backlog.add(storage.id)
    return True


def commit_outside_edits(storage: Storage, paths: Iterable[str]) -> str | None:
    """Commit whatever the checkout holds at these paths that the branch does not. Returns that commit, if any.

    If a file has come or gone, any move is committed whole along with it, since history follows only within one commit.
    """
    paths = list(dict.fromkeys(paths))
    caller = Caller(None, None, "disk")
    for _ in range(_ATTEMPTS):
        head, batch = storage.repository.head(), storage.repository.batch(storage.fence)
        deltas = [delta for path in paths if (delta := _outside_edit(storage, head, path, batch))]
        if not deltas or not storage.repository.branch():
            break
        if not all(delta.before and delta.after for delta in deltas):
            others = _maybe_moved(storage, head) - {delta.path for delta in deltas}
            deltas += [delta for path in sorted(others) if (delta := _outside_edit(storage, head, path, batch))]
        summary = f"outside edit to {deltas[0].path if len(deltas) == 1 else f'{len(deltas)} files'}"
        entries = {delta.path: delta.after for delta in deltas}
        new = storage.repository.commit(
            head, entries, authorship(caller, storage.clock()), commit_message(caller, summary), batch=batch
        )
        event = caller.event(storage.clock(), OUTSIDE_EDIT, storage.id, commit=new)
        if land(storage, RefUpdate(event, head, new, deltas)):
            return new
    return None


def _come_and_gone(storage: Storage, head: str | None) -> tuple[set[str], set[str]]:
    """The files that only the checkout has, and those that only the commit has."""
    differing = set(filter(is_unicode, storage.survey(head)))
    come = {path for path in differing if not storage.repository.entry(head, path)}
    return come, {path for path in differing - come if not os.path.lexists(storage.checkout.root / path)}


def _maybe_moved(storage: Storage, head: str | None) -> set[str]:
    """Files that have come or gone, and share their stem or ending with one that did the opposite.

    Content cannot decide, because a file may have been edited after its move. Git pairs them up later.
    """
    come, gone = _come_and_gone(storage, head)
    parts = {path: set(posixpath.splitext(name_of(path))) for path in come | gone}
    shared = {part for path in come for part in parts[path]} & {part for path in gone for part in parts[path]}
    return {path for path in parts if parts[path] & shared}


def _outside_edit(storage: Storage, head: str | None, path: str, batch: Batch) -> Delta | None:
    before = storage.repository.entry(head, path) if is_unicode(path) else None
    if before and before.is_folder:
        before = None
    if (before and not before.is_file) or not is_unicode(path) or is_gits_own(path):
        return None
    with suppress(PermissionError), storage.checkout.open(path) as file:
        if file is None:
            return Delta(path, before, None) if before else None
        if before is None and (storage.repository.ignores(path) or not storage.checkout.spelled_so(path)):
            return None
        size = os.fstat(file.fileno()).st_size
        if size > storage.settings.max_attachment_size or before == Entry(_mode(storage, file, before), blob_of(file)):
            return None
        if storage.repository.is_filtered(path):
            return None
        file.seek(0)
        blob = batch.add(b"blob", file.read()) if size <= _SMALL_FILE else storage.repository.store_file(file)
        return Delta(path, before, Entry(_mode(storage, file, before), blob))
    return None


def _mode(storage: Storage, file: IO[bytes], before: Entry | None) -> int:
    mode = mode_of(file)
    return before.mode if before and before.mode != mode and not storage.repository.tracks_modes() else mode


def _recover(storage: Storage) -> None:
    intents, repository = storage.journal.read(), storage.repository
    if intents and (branch := repository.branch()):
        ref_writing.unlock(repository, storage.fence, branch, intents[-1].new)
    if intents and repository.reaches(repository.head(), intents[-1].new):
        updates = [RefUpdate(event, old, new, repository.diff(old, new)) for old, new, event in intents]
        _finish(storage, updates, recovering=True)
    else:
        storage.journal.clear(storage.fence)


def _finish(storage: Storage, updates: Sequence[RefUpdate], *, recovering: bool) -> None:
    """Everything after the commit point. Each step can be repeated."""
    old, new = updates[0].old, updates[-1].new
    # An outside edit came from the checkout, so there is nothing to write back.
    deltas = [delta for each in updates if each.event.action != OUTSIDE_EDIT for delta in each.deltas]
    late = _sync_checkout(storage, deltas)
    late += _follow_moves(storage, new, deltas, set(late)) if late else []
    failpoints.passed("checkout")
    with storage.database.write(storage.fence) as connection:
        for update in updates:
            if not (recovering and audit.has_commit(connection, storage.id, update.new, update.event.request_id)):
                _record(connection, storage, update)
    failpoints.passed("audit")
    if storage.mark("known") == old:
        storage.set_mark("known", new)
    storage.journal.clear(storage.fence)
    failpoints.passed("cleared")
    if late:
        commit_outside_edits(storage, late)


def _record(connection: Connection, storage: Storage, update: RefUpdate) -> None:
    files = [
        FileChange(path, before.id if before else None, after.id if after else None)
        for path, before, after in update.deltas
        if is_unicode(path)
    ]
    audit.add(connection, update.event, files)
    for record in storage.wiring[RECORDERS]:
        record(connection, storage, update)


def _follow_moves(storage: Storage, head: str, deltas: list[Delta], late: set[str]) -> list[str]:
    """Make the change to files that someone moved just before it reached the disk, or their move would undo it."""
    checkout = storage.checkout
    edits = (delta for delta in deltas if delta.before and delta.after)
    gone = [delta for delta in edits if delta.path in late and not checkout.blob(delta.path)]
    come = {path: checkout.blob(path) for path in sorted(_come_and_gone(storage, head)[0])} if gone else {}
    followed = []
    for path, before, after in gone:
        twins = [other for other, blob in come.items() if before and blob == before.id]
        # Of several with the same bytes, the one whose path is most like the old one has come from there.
        if moved := max(twins, key=lambda other: _likeness(other, path), default=None):
            followed.append(Delta(moved, before, after))
            del come[moved]
    _sync_checkout(storage, followed)
    return [delta.path for delta in followed]


def _likeness(one: str, other: str) -> tuple[bool, int]:
    return name_of(one) == name_of(other), len(set(one.split("/")) & set(other.split("/")))


def _sync_checkout(storage: Storage, deltas: list[Delta]) -> list[str]:
    """Write the change to disk, and return the paths where a late outside edit was kept instead."""
    removals, replacements = [], []
    for path, before, after in deltas:
        expected = before.id if before else None
        if after and after.is_file:
            replacements.append(Replacement(path, expected, after, partial(storage.repository.copy, after.id)))
        elif expected:
            removals.append((path, expected))
    return storage.checkout.update(storage.fence, removals, replacements, lambda: failpoints.passed("file"))
