"""Deletes old routine rows from the audit trail. Its triggers refuse to delete any other."""

from collections.abc import Collection
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, delete, select

from keepyard.db.audit import audit


class Routine(NamedTuple):
    id: int
    at: datetime
    vault_id: str | None


def older_than(connection: Connection, moment: datetime, after: Routine | None, limit: int) -> list[Routine]:
    """Oldest first, from an index that holds no other rows."""
    query = select(audit.c.id, audit.c.at, audit.c.vault_id).where(audit.c.routine, audit.c.at < moment)
    if after:
        query = query.where(audit.c.at >= after.at, (audit.c.at > after.at) | (audit.c.id > after.id))
    return list(map(Routine._make, connection.execute(query.order_by(audit.c.at, audit.c.id).limit(limit))))


def remove(connection: Connection, ids: Collection[int]) -> None:
    connection.execute(delete(audit).where(audit.c.id.in_(ids)))
