"""The audit trail, and which files each audited commit touched. Triggers keep both tables append-only.

There are two exceptions. `audit_names` takes out file names that were purged, or whose vault is gone. `audit_expiry`
deletes old rows that were added as routine: those, such as reads, that come in great numbers and changed nothing.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Annotated, Any, NamedTuple

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Index,
    String,
    Table,
    Text,
    bindparam,
    false,
    func,
    insert,
    select,
    text,
)
from sqlalchemy.sql.elements import KeyedColumnElement

from keepyard.db.purges import followed
from keepyard.db.schema import INDEXED, Id, Keyword, Name, ObjectId, Serial, metadata, table_of

audit_files = Table(
    "audit_files",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("audit_id", ForeignKey("audit.id"), nullable=False, index=True),
    Column("vault_id", String(32), nullable=False),
    Column("path", Text, nullable=False),
    Column("blob_before", String(40)),
    Column("blob_after", String(40)),
    Index(None, "vault_id", "path", "id"),
)


@dataclass(frozen=True, slots=True, kw_only=True)
class Event:
    """One audit row. It holds no note content and no secret."""

    at: Annotated[datetime, INDEXED]
    action: Name
    outcome: Keyword = "ok"
    actor: Keyword
    """`agent` or `human`."""
    user_id: Id | None
    user_name: Name | None
    token_id: Id | None
    token_label: str | None
    channel: Keyword
    client: str | None
    request_id: Id
    vault_id: Id | None = None
    commit_id: ObjectId | None = None
    detail: dict[str, Any] = field(default_factory=dict)

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


# No foreign keys to users, tokens or vaults: a row outlives what it speaks of.
audit = table_of(
    Event,
    "audit",
    Column("routine", Boolean, nullable=False, server_default=false()),
    Index(None, "vault_id", "id"),
    Index(None, "vault_id", "commit_id"),
    Index("ix_audit_routine", "at", "id", sqlite_where=text("routine = 1"), postgresql_where=text("routine")),
    serial="id",
)
_COMMITTED = audit.c.commit_id.is_not(None)
# Reads far outnumber writes, and would otherwise lie in the way of whoever looks for a vault's last write.
Index("ix_audit_commits", audit.c.vault_id, audit.c.id, sqlite_where=_COMMITTED, postgresql_where=_COMMITTED)


class FileChange(NamedTuple):
    path: str
    blob_before: str | None
    blob_after: str | None


def today(column: KeyedColumnElement[Any]) -> ColumnElement[Any]:
    """A purge renames commits and blobs, and rows cannot be rewritten to match."""
    is_git_id = column.name in ("blob_before", "blob_after", "commit_id")
    return followed(column, audit.c.vault_id, audit.c.id).label(column.name) if is_git_id else column


EVENT_COLUMNS = [today(audit.c[name]) for name in Event.__dataclass_fields__]
_ADD, _ADD_FILE = insert(audit).returning(audit.c.id), insert(audit_files)
_LATEST_ID = select(func.max(audit.c.id))
_LAST_CHANGE = (
    select(today(audit_files.c.blob_after), *EVENT_COLUMNS)
    .join_from(audit_files, audit)
    .where(audit_files.c.vault_id == bindparam("vault"), audit_files.c.path == bindparam("path"))
    .order_by(audit_files.c.id.desc())
    .limit(1)
)


def add(connection: Connection, event: Event, files: Iterable[FileChange] = ()) -> None:
    audit_id = connection.execute(_ADD, event.values()).scalar_one()
    if rows := [{"audit_id": audit_id, "vault_id": event.vault_id, **file._asdict()} for file in files]:
        connection.execute(_ADD_FILE, rows)


def add_routine(connection: Connection, event: Event) -> None:
    """A row that goes after the retention period, so nothing may depend on it."""
    add_many(connection, [(event, True)])


def add_many(connection: Connection, events: Iterable[tuple[Event, bool]]) -> None:
    """Each with whether it is routine."""
    if rows := [event.values() | {"routine": routine} for event, routine in events]:
        connection.execute(insert(audit), rows)


def latest_id(connection: Connection) -> int:
    return connection.scalar(_LATEST_ID) or 0


def has_commit(connection: Connection, vault_id: str, commit: str, request_id: str) -> bool:
    query = select(audit.c.id).where(
        audit.c.vault_id == vault_id, audit.c.commit_id == commit, audit.c.request_id == request_id
    )
    return connection.scalar(query.limit(1)) is not None


def account_creator(connection: Connection, name: str) -> str | None:
    """The id of the user who added this one, unless its password has been replaced since. The shell has no id."""
    query = select(audit.c.action, audit.c.user_id, audit.c.detail).where(
        audit.c.vault_id.is_(None),
        audit.c.action.in_(("add_user", "change_password", "reset_password")),
        audit.c.outcome == "ok",
    )
    rows = [row for row in connection.execute(query.order_by(audit.c.id)) if row.detail.get("user") == name]
    return rows[-1].user_id if rows and rows[-1].action == "add_user" else None


def first_id_by_agent(connection: Connection, vault_id: str) -> int | None:
    query = select(audit.c.id).where(audit.c.vault_id == vault_id, audit.c.actor == "agent", audit.c.outcome == "ok")
    first: int | None = connection.scalar(query.order_by(audit.c.id).limit(1))
    return first


def first_by_agent(connection: Connection, vault_id: str) -> Event | None:
    first = first_id_by_agent(connection, vault_id)
    row = connection.execute(select(*EVENT_COLUMNS).where(audit.c.id == first)).first() if first else None
    return Event(**dict(zip(Event.__dataclass_fields__, row, strict=True))) if row else None


def last_change(connection: Connection, vault_id: str, path: str) -> tuple[str | None, Event] | None:
    """The blob that the last recorded change of a path left there, and its record."""
    row = connection.execute(_LAST_CHANGE, {"vault": vault_id, "path": path}).first()
    return (row[0], Event(**dict(zip(Event.__dataclass_fields__, row[1:], strict=True)))) if row else None
