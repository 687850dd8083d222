"""Which of a vault's commits the audit trail explains."""

from sqlalchemy import Connection, select

from keepyard.db.audit import audit


def recorded(connection: Connection, vault_id: str) -> set[str]:
    query = select(audit.c.commit_id).where(audit.c.vault_id == vault_id, audit.c.commit_id.is_not(None))
    return set(connection.scalars(query))
