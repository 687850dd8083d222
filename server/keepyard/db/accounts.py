"""Users and teams. They share one table, so one name never means both."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import JSON, Boolean, Column, Connection, ForeignKey, String, Table, Text, func, insert, select

from keepyard.db.schema import Moment, metadata

accounts = Table(
    "accounts",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("name", String(64), nullable=False, unique=True),
    Column("kind", String(8), nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("email", Text),
    Column("password_hash", Text),
    Column("is_admin", Boolean, nullable=False),
    Column("disabled_at", Moment),
    Column("settings", JSON, nullable=False),
)

memberships = Table(
    "memberships",
    metadata,
    Column("team_id", ForeignKey("accounts.id"), primary_key=True),
    Column("user_id", ForeignKey("accounts.id"), primary_key=True, index=True),
    Column("role", String(8), nullable=False),
)


@dataclass(frozen=True, slots=True)
class Account:
    id: str
    name: str
    kind: Literal["user", "team"]
    created_at: datetime
    email: str | None = None
    password_hash: str | None = field(default=None, repr=False)
    is_admin: bool = False
    disabled_at: datetime | None = None
    settings: dict[str, Any] = field(default_factory=dict)


def serialise(connection: Connection) -> None:
    """Make this transaction wait for any other that called this, as every writer on SQLite already does."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(0x6B79_6163)))


def add(connection: Connection, account: Account) -> None:
    connection.execute(insert(accounts), asdict(account))


def named(connection: Connection, name: str) -> Account | None:
    row = connection.execute(select(accounts).where(accounts.c.name == name)).first()
    return Account(*row) if row else None


def any_user(connection: Connection) -> bool:
    return connection.scalar(select(accounts.c.id).where(accounts.c.kind == "user").limit(1)) is not None
