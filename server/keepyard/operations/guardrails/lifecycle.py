"""How a request ends without anyone's answer: by timeout, by a conflicting edit or by a purge."""

import json
from collections.abc import Container, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from keepyard.access.caller import Caller
from keepyard.db import approvals, audit
from keepyard.db.approvals import PENDING, Approval, HeldFile
from keepyard.db.engine import Connection
from keepyard.errors import quoted
from keepyard.operations.common.holders import Copy, Holder, PurgeSearch
from keepyard.operations.common.services import Services
from keepyard.vault import transaction
from keepyard.vault.changes import RefUpdate
from keepyard.vault.gate import file_at
from keepyard.vault.handle import Vault
from keepyard.vault.purge_target import Purged, Target
from keepyard.vault.storage import Storage

TIMED_OUT = "No one answered in time."
_LONGEST_RUN = timedelta(hours=1)
_KEPT = timedelta(days=30)


def is_late(approval: Approval, now: datetime) -> bool:
    return approval.status == PENDING and approval.expires_at is not None and approval.expires_at <= now


def as_of(approval: Approval, now: datetime) -> Approval:
    """A timeout holds from its moment on, whether or not it has been written down yet."""
    late = is_late(approval, now)
    return replace(approval, status="denied", reason=TIMED_OUT, decided_at=approval.expires_at) if late else approval


def refreshed(vault: Vault, approval: Approval) -> Approval:
    """The request as it stands. The vault's lock must not be held."""
    storage = vault.storage
    if approval.status != PENDING:
        return approval
    with storage.database.read() as connection:
        files = approvals.files(connection, approval.id, content=False)
    moved_on = any(storage.checkout.blob(file.path) != file.blob_before for file in files) or _stale(storage, files)
    if not (moved_on or is_late(approval, storage.clock())):
        return approval
    # What changed the files may be this very request, being applied right now.
    with transaction.locked(storage):
        return settled(storage, approval)


def settled(storage: Storage, approval: Approval) -> Approval:
    """Under the vault's lock: end the request if it has timed out or its files have changed, and return it."""
    with storage.database.read() as connection:
        approval = approvals.get(connection, approval.id) or approval
        files = approvals.files(connection, approval.id, content=False)
    if approval.status != PENDING:
        return approval
    if is_late(approval, storage.clock()):
        return end(storage, approval, "denied", TIMED_OUT)
    transaction.commit_outside_edits(storage, [file.path for file in files])
    if path := _stale(storage, files):
        return end(storage, approval, "conflict", f"{quoted(path)} changed while this was waiting.")
    return approval


def end(storage: Storage, approval: Approval, status: str, reason: str | None, by: Caller | None = None) -> Approval:
    """Record an outcome that commits nothing. To end a request that is pending, hold the vault's lock."""
    now = storage.clock()
    values: dict[str, Any] = {"status": status, "reason": reason, "decided_at": now}
    values["decided_by"] = name_of(by) if by else approval.decided_by
    fences = [storage.fence] if approval.status == PENDING else []
    with storage.database.write(*fences) as connection:
        if approvals.change(connection, approval.id, approval.status, **values):
            action = "deny" if by and status == "denied" else "end_approval"
            detail = {"approval": approval.id, "status": status}
            audit.add(connection, (by or Caller.shell()).event(now, action, storage.id, detail=detail))
        return approvals.get(connection, approval.id) or approval


def name_of(caller: Caller) -> str:
    return caller.user.name if caller.user else "(shell)"


def sweep(services: Services) -> None:
    now = services.clock()
    with services.database.read() as connection:
        overdue = approvals.overdue(connection, now, now - _LONGEST_RUN)
    for approval in overdue:
        storage = services.vaults.open_aside(approval.vault_id)
        if approval.status == PENDING:
            with transaction.locked(storage):
                settled(storage, approval)
        else:
            end(storage, approval, "failed", "The server stopped while this ran. It may have had its effect.")


def forget_old(connection: Connection, now: datetime) -> None:
    approvals.drop_old(connection, now, now - _KEPT)


def _stale(storage: Storage, files: list[HeldFile]) -> str | None:
    head = storage.repository.head()
    for file in files:
        entry = storage.repository.entry(head, file.path)
        if (entry.id if entry and entry.is_file else None) != file.blob_before:
            current = file_at(storage, head, file.path)
            if (current and current.hash) != file.expected:
                return file.path
    return None


def record_approval(connection: Connection, storage: Storage, landed: RefUpdate) -> None:
    """In the commit's own transaction, so that a crash cannot leave an applied request open to a second approval."""
    event = landed.event
    if approval_id := event.detail.get("approval"):
        values = {"decided_at": event.at, "decided_by": event.detail["approvedBy"], "commit_id": landed.new}
        approvals.change(connection, approval_id, status="approved", **values)


def _is_concerned(connection: Connection, approval: Approval, target: Target, versions: Container[str]) -> bool:
    words = json.dumps([approval.summary, approval.why, approval.arguments, approval.detail, approval.hooked]).encode()
    return target.scrub(words) != words or any(
        (each.blob_before or "") in versions or target.touches(each.path, each.content or b"")
        for each in approvals.files(connection, approval.id)
    )


def _find_purged(sought: PurgeSearch, versions: frozenset[str]) -> Iterator[Copy]:
    with sought.storage.database.read() as connection:
        requests = approvals.in_vaults(connection, [sought.storage.id])
        waiting = [each for each in requests if each.status == PENDING]
        concerned = [each for each in waiting if _is_concerned(connection, each, sought.target, versions)]
    for approval in concerned:
        yield Copy(kind="waiting request", name=f"{approval.summary} ({approval.id})", effect="removed")
    if ended := len(requests) - len(waiting):
        name = f"the content of {ended}, and the reasons for standing decisions"
        yield Copy(kind="ended requests", name=name, effect="cleared")


def _forget_purged(connection: Connection, storage: Storage, done: Purged) -> None:
    """Requests that have ended lose all their content. One that waits is ended if the purge concerns it."""
    target = done.target
    approvals.drop_standing_reasons(connection, storage.id)
    for approval in approvals.in_vaults(connection, [storage.id]):
        values: dict[str, Any] = {"commit_id": done.commits.get(approval.commit_id or "", approval.commit_id)}
        if approval.status == PENDING:
            if not _is_concerned(connection, approval, target, done.blobs):
                continue
            values |= {"status": "failed", "decided_at": done.event.at, "reason": "It held content that was purged."}
        for name in ("summary", "why", "reason"):
            if text := getattr(approval, name):
                values.setdefault(name, target.scrub(text.encode()).decode(errors="replace"))
        approvals.change(connection, approval.id, **values, detail={}, arguments=None, result=None, hooked=None)
        approvals.drop_files(connection, approval.id)


HOLDER = Holder(find=_find_purged, mend=_forget_purged)
