"""Tokens. Only a hash of each secret is stored."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    Connection,
    ForeignKey,
    String,
    Table,
    Text,
    bindparam,
    insert,
    select,
    update,
)

from keepyard.db.accounts import Account, accounts
from keepyard.db.lookups import Lookup
from keepyard.db.schema import Moment, metadata

tokens = Table(
    "tokens",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("user_id", ForeignKey("accounts.id"), nullable=False, index=True),
    Column("secret_hash", String(64), nullable=False, unique=True),
    Column("label", Text, nullable=False),
    Column("kind", String(8), nullable=False),
    Column("vault_ids", JSON, nullable=False),
    Column("read_only", Boolean, nullable=False),
    Column("folders", JSON, nullable=False),
    Column("toolsets", JSON, nullable=False),
    Column("compact_results", Boolean, nullable=False),
    Column("created_at", Moment, nullable=False),
    Column("expires_at", Moment),
    Column("last_used_at", Moment),
    Column("revoked_at", Moment),
)


@dataclass(frozen=True, slots=True)
class Token:
    id: str
    user_id: str
    secret_hash: str
    label: str
    kind: Literal["agent", "human"]
    vault_ids: list[str]
    """The first is the default. Empty means all of the user's vaults."""
    read_only: bool
    folders: list[str]
    """Where it may write. Empty means anywhere."""
    toolsets: list[str]
    compact_results: bool
    created_at: datetime
    expires_at: datetime | None = None
    last_used_at: datetime | None = None
    revoked_at: datetime | None = None


_WITH_USER = select(tokens, accounts).join_from(tokens, accounts)
_BY_HASH = Lookup(_WITH_USER.where(tokens.c.secret_hash == bindparam("hash")))
_WIDTH = len(tokens.c)


def add(connection: Connection, token: Token) -> None:
    connection.execute(insert(tokens), asdict(token))


def with_hash(connection: Connection, secret_hash: str) -> tuple[Token, Account] | None:
    row = next(iter(_BY_HASH(connection, hash=secret_hash)), None)
    return (Token(*row[:_WIDTH]), Account(*row[_WIDTH:])) if row else None


def find(
    connection: Connection, *, user_id: str | None = None, token_id: str | None = None
) -> list[tuple[Token, Account]]:
    query = _WITH_USER.order_by(tokens.c.created_at, tokens.c.id)
    if user_id is not None:
        query = query.where(tokens.c.user_id == user_id)
    if token_id is not None:
        query = query.where(tokens.c.id == token_id)
    return [(Token(*row[:_WIDTH]), Account(*row[_WIDTH:])) for row in connection.execute(query)]


def revoke(connection: Connection, token_id: str, at: datetime) -> None:
    connection.execute(
        update(tokens).where(tokens.c.id == token_id, tokens.c.revoked_at.is_(None)).values(revoked_at=at)
    )


def extend(connection: Connection, token_id: str, until: datetime) -> None:
    connection.execute(update(tokens).where(tokens.c.id == token_id).values(expires_at=until))


def mark_used(connection: Connection, token_id: str, at: datetime) -> None:
    earlier = tokens.c.last_used_at.is_(None) | (tokens.c.last_used_at < at)
    connection.execute(update(tokens).where(tokens.c.id == token_id, earlier).values(last_used_at=at))
