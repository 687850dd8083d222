"""The one way past the docket's triggers. Only the operator's `docket redact` comes here."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection, Table, text, update

from keepyard.db.adjudications import adjudications
from keepyard.db.engine import Database
from keepyard.db.observations import observations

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
        with _unguarded(connection, table):
            statement = update(table).where(table.c.vault_id == vault_id, table.c.id == identifier).values(values)
            changed += connection.execute(statement).rowcount
    return changed > 0


@contextmanager
def _unguarded(connection: Connection, table: Table) -> Iterator[None]:
    """Both databases change triggers within the transaction, so no one else ever finds the table without them."""
    if connection.dialect.name == "sqlite":
        name = f"{table.name}_no_update"
        again = connection.execute(
            text("SELECT sql FROM sqlite_master WHERE name = :name"), {"name": name}
        ).scalar_one()
        connection.exec_driver_sql(f"DROP TRIGGER {name}")
    else:
        again = f"ALTER TABLE {table.name} ENABLE TRIGGER {table.name}_append_only"
        connection.exec_driver_sql(again.replace("ENABLE", "DISABLE"))
    yield
    connection.exec_driver_sql(again)


def scrub(database: Database) -> bool:
    """Clear the old text from the database's files. False if a reader kept SQLite from doing so."""
    with database.read() as connection:
        if database.file:
            return not connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar()
        connection.exec_driver_sql("VACUUM (FULL, ANALYZE) observations, adjudications")
        return True
