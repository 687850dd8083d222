"""What the audit trail says about who last wrote each file, and which vaults have changed."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import Connection, func, select

from keepyard.db.audit import audit, audit_files


class LastWrite(NamedTuple):
    path: str
    blob: str
    actor: str
    user: str | None
    at: datetime


def last_writes(
    connection: Connection, vault_id: str, paths: Sequence[str] | None = None, limit: int | None = None
) -> list[LastWrite]:
    """The last recorded write of each of these paths, or of all, newest first. Deleted files are left out."""
    files = audit_files.c
    newest = select(func.max(files.id)).where(files.vault_id == vault_id).group_by(files.path)
    query = (
        select(files.path, files.blob_after, audit.c.actor, audit.c.user_name, audit.c.at)
        .join_from(audit_files, audit)
        .where(files.id.in_(newest if paths is None else newest.where(files.path.in_(paths))))
        .where(files.blob_after.is_not(None))
    )
    return [LastWrite(*row) for row in connection.execute(query.order_by(files.id.desc()).limit(limit))]


def changed_since(connection: Connection, position: int | None) -> tuple[set[str], int]:
    """The vaults with a commit recorded after `position`, and the position now. From None, no vaults."""
    now = connection.scalar(select(func.max(audit.c.id))) or 0
    if position is None or position >= now:
        return set(), now
    query = select(audit.c.vault_id).where(audit.c.id > position, audit.c.commit_id.is_not(None))
    return set(connection.scalars(query.distinct())), now
