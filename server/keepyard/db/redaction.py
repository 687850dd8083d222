"""Overwrites text in the docket. Only the operator's `docket redact` comes here."""

from sqlalchemy import Connection, update

from keepyard.db.adjudications import adjudications
from keepyard.db.engine import Database
from keepyard.db.observations import observations
from keepyard.db.unguarding import unguarded

REDACTED = "[redacted]"


def redact(connection: Connection, vault_id: str, identifier: str, *, labels: bool) -> bool:
    """Overwrite the free text of an observation or decision. False if the vault has neither by that id.

    The row stays, so counts and decisions still add up, and importing its source again does not bring the text back.
    """
    wording = {"observation": REDACTED, "subject": ""}
    if labels:
        wording |= dict.fromkeys(("class_name", "class_key", "scope_ref", "scope_key"), REDACTED)
    changed = 0
    for table, values in ((observations, wording), (adjudications, {"decision": REDACTED, "rationale": REDACTED})):
        with unguarded(connection, table):
            statement = update(table).where(table.c.vault_id == vault_id, table.c.id == identifier).values(values)
            changed += connection.execute(statement).rowcount
    return changed > 0


def scrub(database: Database) -> bool:
    """Clear the old text from the database's files. False if a reader kept SQLite from doing so."""
    with database.read() as connection:
        if database.file:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        connection.exec_driver_sql("VACUUM (FULL, ANALYZE) observations, adjudications")
        return True
