"""What the audit trail says about who wrote each file's text, and which vaults have changed."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from keepyard.db.audit import audit, audit_files, latest_id, today

_MOVING = ("move_note", "move_folder", "store_rename", "rename_tag")
"""Actions that write no text of their own. A batch may, so its detail lists the files that it only `carried`."""
_RESTORING = ("undo", "undo_token", "restore_note")
_MAY_CARRY = (*_MOVING, *_RESTORING, "apply_batch")
_UNDECLARED = ("push", "outside_edit")
"""Actions that may move files without saying so."""
_PATHS_AT_ONCE = 500


class Write(NamedTuple):
    path: str
    before: str | None
    blob: str | None
    audit_id: int
    action: str
    actor: str
    user_id: str | None
    user_name: str | None
    token_id: str | None
    token_label: str | None
    at: datetime


_WRITES = (
    select(
        audit_files.c.path,
        today(audit_files.c.blob_before),
        today(audit_files.c.blob_after),
        audit_files.c.audit_id,
        *(audit.c[name] for name in Write._fields[4:]),
    )
    .join_from(audit_files, audit)
    .order_by(audit_files.c.id.desc())
)


class Lineage:
    """Follows a file's text back through the audit trail."""

    def __init__(self, connection: Connection, vault_id: str, *, finds_moves: bool = False) -> None:
        """With `finds_moves`, it also follows a file that was moved unchanged with git or on disk."""
        self._connection, self._finds_moves = connection, finds_moves
        self._vault_id = vault_id
        self._writes: dict[str, list[Write]] = {}
        self._details: dict[int, tuple[dict[str, str], set[str]]] = {}
        self._removals: dict[int, dict[str | None, str]] = {}

    def load(self, paths: Iterable[str]) -> None:
        """Read the records of these paths, and of those that their files were moved from, in few queries."""
        while wanted := list({path for path in paths if path not in self._writes}):
            self._writes |= {path: [] for path in wanted}
            for start in range(0, len(wanted), _PATHS_AT_ONCE):
                among = audit_files.c.path.in_(wanted[start : start + _PATHS_AT_ONCE])
                for row in self._connection.execute(_WRITES.where(audit_files.c.vault_id == self._vault_id, among)):
                    self._writes[row.path].append(Write(*row))
            paths = [self.origin(write) for path in wanted for write in self._writes[path] if not write.before]

    def origin(self, write: Write) -> str:
        """Where the file was before this write."""
        return self._detail(write)[0].get(write.path, write.path)

    def changes(self, path: str, blob: str, until: datetime | None = None) -> Iterator[Write]:
        """As `writes`, from the moment `until`, but an agent that brings an old version back has changed the text."""
        start = next((each.audit_id for each in self._to(path) if until is None or each.at <= until), 0)
        return self.writes(path, blob, start, restoring=())

    def writes(
        self, path: str, blob: str | None, until: int | None = None, restoring: Sequence[str] = _RESTORING
    ) -> Iterator[Write]:
        """The writes that made this text, newest first, back to its creation or to text that has no record.

        Moving a file and mending its links write no text, and nor does an agent that brings an old version back.
        A person who brings one back has chosen it, which counts.
        """
        earlier = self._to(path, until)
        while blob and (write := next(earlier, None)) and write.blob == blob:
            restores = write.action in restoring and write.actor == "agent"
            if not (restores or write.action in _MOVING or write.path in self._detail(write)[1]):
                yield write
            blob = write.before
            if (origin := self.origin(write)) != write.path:
                earlier = self._to(origin, write.audit_id)
                left = next(earlier, None)
                blob = left.before if left and left.audit_id == write.audit_id else None
            if restores:
                older = list(earlier)
                place = next((n for n, each in enumerate(older) if each.blob == write.blob), None)
                if place is not None:
                    older, blob = older[place:], write.blob
                elif write.action == "restore_note" or any(each.before == write.blob for each in older):
                    return
                earlier = iter(older)

    def _to(self, path: str, until: int | None = None) -> Iterator[Write]:
        self.load([path])
        return (each for each in self._writes[path] if until is None or each.audit_id <= until)

    def _detail(self, write: Write) -> tuple[dict[str, str], set[str]]:
        """The old path of each file that the commit moved, and the files that it only carried."""
        if self._finds_moves and write.action in _UNDECLARED and not write.before:
            origin = self._removed(write.audit_id).get(write.blob)
            return ({write.path: origin}, {write.path}) if origin else ({}, set())
        if write.action not in _MAY_CARRY:
            return {}, set()
        if write.audit_id not in self._details:
            detail = self._connection.execute(select(audit.c.detail).where(audit.c.id == write.audit_id)).scalar_one()
            origins = {new: old for old, new in detail.get("moves", {}).items()}
            self._details[write.audit_id] = origins, set(detail.get("carried", ()))
        return self._details[write.audit_id]

    def _removed(self, audit_id: int) -> dict[str | None, str]:
        """The paths that a commit took files from, by their blobs."""
        if audit_id not in self._removals:
            files = audit_files.c
            query = select(today(files.blob_before), files.path)
            rows = self._connection.execute(query.where(files.audit_id == audit_id, files.blob_after.is_(None)))
            self._removals[audit_id] = dict(rows.all())
        return self._removals[audit_id]


def last_writes(
    connection: Connection,
    vault_id: str,
    paths: Sequence[str] | None = None,
    limit: int | None = None,
    until: datetime | None = None,
) -> list[Write]:
    """Who last wrote the text of each of these files, or of all, under the file's path and blob of today.

    With `until`, today is that moment. The most recently changed come first.
    Deleted files, and text that has no record, are left out.
    """
    files = audit_files.c
    newest = select(func.max(files.id)).where(files.vault_id == vault_id).group_by(files.path)
    if until:
        newest = newest.where(
            files.audit_id.in_(select(audit.c.id).where(audit.c.vault_id == vault_id, audit.c.at <= until))
        )
    query = _WRITES.where(files.id.in_(newest if paths is None else newest.where(files.path.in_(paths))))
    latest = [Write(*row) for row in connection.execute(query.where(files.blob_after.is_not(None)).limit(limit))]
    lineage = Lineage(connection, vault_id)
    lineage.load(each.path for each in latest if each.action in _MAY_CARRY)
    found = []
    for each in latest:
        if (
            written := next(lineage.writes(each.path, each.blob, each.audit_id), None)
            if each.action in _MAY_CARRY
            else each
        ):
            found.append(written._replace(path=each.path, blob=each.blob))
    return found


def lately_written(connection: Connection, vault_id: str, writes: int) -> list[str]:
    """The paths of a vault's last writes, newest first. Some may have been deleted."""
    query = select(audit_files.c.path).where(audit_files.c.vault_id == vault_id).order_by(audit_files.c.id.desc())
    return list(dict.fromkeys(connection.scalars(query.limit(writes))))


def changed_since(connection: Connection, position: int | None) -> tuple[set[str], int]:
    """The vaults with a commit recorded after `position`, and the position now. From None, no vaults."""
    now = latest_id(connection)
    if position is None or position >= now:
        return set(), now
    query = select(audit.c.vault_id).where(audit.c.id > position, audit.c.commit_id.is_not(None))
    return set(connection.scalars(query.distinct())), now
