"""Brings the schema up to date, and refuses one that is newer than this program."""

from contextlib import nullcontext
from pathlib import Path

from sqlalchemy import Connection, inspect, text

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
        if _is_current(connection):
            return
    with file_lock(database.file.with_name("migrate.lock")) if database.file else nullcontext():
        if database.file:
            with database.read() as connection:
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        with database.write() as connection:
            if not database.file:
                connection.execute(text("SELECT pg_advisory_xact_lock(:key)"), {"key": _ADVISORY_LOCK})
            if not _is_current(connection):
                upgrade(connection)


def upgrade(connection: Connection, revision: str = "heads") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(migrations_folder()).replace("%", "%%"))
    command.upgrade(config, revision)


def _is_current(connection: Connection) -> bool:
    stored, known = stored_revisions(connection), known_revisions()
    if unknown := stored.difference(known):
        raise Unavailable(
            f"The database's schema ({', '.join(sorted(unknown))}) is newer than this program's ({known[-1]}).",
            "Upgrade Keepyard, or restore a backup that this version made.",
        )
    return stored == {known[-1]}
