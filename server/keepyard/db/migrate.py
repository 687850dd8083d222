"""Brings the schema up to date, and refuses one that is newer than this program."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from pathlib import Path

from sqlalchemy import Connection, NullPool, create_engine, inspect, text

from keepyard.db.engine import Database
from keepyard.durable import file_lock
from keepyard.errors import Unavailable

_ADVISORY_LOCK = 0x6B656570


def migrations_folder() -> Path:
    """Inside the package when installed from a wheel, else at the top of the checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / "_migrations" if (package / "_migrations").is_dir() else package.parents[1] / "migrations"


def known_revisions() -> list[str]:
    """Oldest first. A revision is named as its file is, so the usual start need not load Alembic."""
    return sorted(file.stem for file in (migrations_folder() / "versions").glob("[0-9]*.py"))


def stored_revisions(connection: Connection) -> set[str]:
    if not inspect(connection).has_table("alembic_version"):
        return set()
    return set(connection.scalars(text("SELECT version_num FROM alembic_version")))


def migrate(database: Database) -> None:
    """Apply what is missing, in one transaction. Processes that start together take turns."""
    with database.read() as connection:
        if is_current(connection):
            return
    with exclusively(database) as connection:
        if not is_current(connection):
            upgrade(connection)


@contextmanager
def exclusively(database: Database, *, lock_file: bool = True) -> Iterator[Connection]:
    """A transaction for changing the schema, which no other process is in. A new SQLite file needs no lock file."""
    with file_lock(database.file.with_name("migrate.lock")) if database.file and lock_file else nullcontext():
        if database.file:
            with database.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with database.write() as connection:
            if not database.file:
                # A restore unpacks vaults in this transaction, for as long as that takes.
                connection.execute(text("SET LOCAL idle_in_transaction_session_timeout = 0"))
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _ADVISORY_LOCK})
            yield connection


def upgrade(connection: Connection, revision: str = "heads") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    command.upgrade(config, revision)


@cache
def expected_columns() -> dict[str, list[str]]:
    """By table, as the migrations make them. So all features' tables are here, wired or not, and no other program's."""
    with create_engine("sqlite://", poolclass=NullPool).begin() as scratch:
        upgrade(scratch)
        tables = inspect(scratch).get_multi_columns().items()
    return {name: [each["name"] for each in columns] for (_, name), columns in tables if name != "alembic_version"}


def missing_parts(connection: Connection) -> list[str]:
    """Tables and columns that the migrations make and the database lacks."""
    inspector, lacking = inspect(connection), []
    for table, columns in expected_columns().items():
        if not inspector.has_table(table):
            lacking.append(f"the table {table}")
            continue
        present = {column["name"] for column in inspector.get_columns(table)}
        lacking += [f"the column {table}.{column}" for column in columns if column not in present]
    return lacking


def is_current(connection: Connection) -> bool:
    """Raises if the schema is newer than this program's."""
    stored, known = stored_revisions(connection), known_revisions()
    if unknown := stored.difference(known):
        raise Unavailable(
            f"The database's schema ({', '.join(sorted(unknown))}) is newer than this program's ({known[-1]}).",
            "Upgrade Keepyard, or restore a backup that this version made.",
        )
    return stored == {known[-1]}
