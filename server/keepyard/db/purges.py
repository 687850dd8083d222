"""Purges, and the map from the git ids that they retired to today's. The audit trail is read through that map."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated, Any

from sqlalchemy import (
    JSON,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Index,
    String,
    Table,
    bindparam,
    delete,
    func,
    insert,
    select,
    update,
)
from sqlalchemy import column as named_column
from sqlalchemy import table as named_table

from keepyard.db.engine import Database
from keepyard.db.lookups import Lookup
from keepyard.db.schema import INDEXED, PRIMARY, Id, Keyword, Name, Serial, metadata, sql, table_of

GONE = "0" * 40
"""What a blob became if it was removed with its path."""

# Like audit rows, these and the purges outlive their vault.
purged_ids = Table(
    "purged_ids",
    metadata,
    Column("purge_id", ForeignKey("purges.id"), primary_key=True),
    Column("old", String(40), primary_key=True),
    Column("vault_id", String(32), nullable=False),
    Column("kind", String(8), nullable=False),
    Column("new", String(40), nullable=False),
    # The same content can be written again later, under the same id. Only rows up to this one mean the purged blob.
    Column("last_audit_id", Serial, nullable=False),
    Index(None, "vault_id", "old"),
    Index(None, "vault_id", "new"),
)


@dataclass(frozen=True, slots=True)
class PurgeRecord:
    id: Annotated[Id, PRIMARY]
    vault_id: Annotated[Id, INDEXED]
    at: datetime
    user_name: Name | None
    kind: Keyword
    commits: Annotated[int, sql(type_=Serial)]
    fingerprint: Annotated[dict[str, Any] | None, sql(type_=JSON(none_as_null=True))]
    blocking: bool = True
    """Whether the erased content is still refused when it comes back."""
    finished_at: datetime | None = None
    """Set once no copy is left."""


purges = table_of(PurgeRecord, "purges")


_FINGERPRINTS = Lookup(
    select(purges.c.fingerprint).where(
        purges.c.vault_id == bindparam("vault"), purges.c.blocking, purges.c.fingerprint.is_not(None)
    )
)


def add(connection: Connection, record: PurgeRecord, commits: Mapping[str, str], blobs: Mapping[str, str]) -> None:
    """Earlier purges' rows are brought forward, so that one look-up always gives today's id."""
    connection.execute(insert(purges), asdict(record))
    last = connection.scalar(select(func.max(named_column("id"))).select_from(named_table("audit"))) or 0
    shared = {"purge_id": record.id, "vault_id": record.vault_id, "last_audit_id": last}
    kinds = {"commit": commits, "blob": blobs}
    if rows := [shared | {"kind": kind, "old": old, "new": ids[old]} for kind, ids in kinds.items() for old in ids]:
        earlier = (purged_ids.c.vault_id == record.vault_id) & (purged_ids.c.new == bindparam("was"))
        moves = [{"was": row["old"], "now": row["new"]} for row in rows]
        connection.execute(update(purged_ids).where(earlier).values(new=bindparam("now")), moves)
        connection.execute(insert(purged_ids), rows)


def find(connection: Connection, vault_id: str | None = None) -> list[PurgeRecord]:
    """Newest first."""
    query = select(purges).where(purges.c.vault_id == vault_id) if vault_id else select(purges)
    return [PurgeRecord(*row) for row in connection.execute(query.order_by(purges.c.at.desc()))]


def count(connection: Connection, vault_id: str | None = None) -> int:
    """It only grows, so work that finds it the same before and after was overtaken by no purge."""
    query = select(func.count()).select_from(purges)
    return connection.scalar(query.where(purges.c.vault_id == vault_id) if vault_id else query) or 0


def forget(connection: Connection, vault_id: str) -> None:
    """For a vault that is erased, since a purge's fingerprint says something about its text."""
    for table in (purged_ids, purges):
        connection.execute(delete(table).where(table.c.vault_id == vault_id))


def change(connection: Connection, purge_id: str, **values: Any) -> None:
    connection.execute(update(purges).where(purges.c.id == purge_id).values(**values))


def fingerprints(connection: Connection, vault_id: str) -> list[dict[str, Any]]:
    return [fingerprint for (fingerprint,) in _FINGERPRINTS(connection, vault=vault_id)]


def retired_by(connection: Connection, purge_id: str) -> list[str]:
    return list(connection.scalars(select(purged_ids.c.old).where(purged_ids.c.purge_id == purge_id)))


def refused(connection: Connection, vault_id: str) -> dict[str, str]:
    """The ids that may not come back, each with its kind. A retired commit never may."""
    query = select(purged_ids.c.old, purged_ids.c.kind).join(purges).where(purged_ids.c.vault_id == vault_id)
    return dict(connection.execute(query.where(purges.c.blocking | (purged_ids.c.kind == "commit"))).all())


def current(connection: Connection, vault_id: str, commit: str) -> str | None:
    """What a retired commit is now. `commit` may be abbreviated. None if no purge retired exactly one such commit."""
    query = select(purged_ids.c.new).where(
        purged_ids.c.vault_id == vault_id,
        purged_ids.c.kind == "commit",
        purged_ids.c.old.between(commit.ljust(40, "0"), commit.ljust(40, "f")),
    )
    found = connection.scalars(query.distinct().limit(2)).all()
    return found[0] if len(found) == 1 else None


def commit_map(connection: Connection, vault_id: str) -> dict[str, str]:
    """Every retired commit of the vault, with the id that it has now."""
    query = select(purged_ids.c.old, purged_ids.c.new).where(
        purged_ids.c.vault_id == vault_id, purged_ids.c.kind == "commit"
    )
    return dict(connection.execute(query).all())


def followed(
    identifier: ColumnElement[Any], vault_id: ColumnElement[Any], audit_id: ColumnElement[Any]
) -> ColumnElement[Any]:
    """A commit or blob column of an audit row, as that object is called now."""
    since = select(purged_ids.c.new).where(
        purged_ids.c.vault_id == vault_id, purged_ids.c.old == identifier, purged_ids.c.last_audit_id >= audit_id
    )
    first = since.order_by(purged_ids.c.last_audit_id).limit(1).correlate_except(purged_ids).scalar_subquery()
    return func.coalesce(first, identifier)


def empty_log(database: Database) -> None:
    """SQLite zeroes what is deleted, but its write-ahead log keeps the earlier pages until it is emptied."""
    if database.file:
        with database.read() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")
