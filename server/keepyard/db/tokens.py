"""Tokens. Only a hash of each secret is stored."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated, Literal

from sqlalchemy import ColumnElement, Connection, String, bindparam, insert, select, update

from keepyard.db.accounts import Account, accounts, serialise
from keepyard.db.lookups import Lookup
from keepyard.db.schema import INDEXED, PRIMARY, UNIQUE, AccountId, Digest, Id, sql, table_of


@dataclass(frozen=True, slots=True)
class Token:
    id: Annotated[Id, PRIMARY]
    user_id: Annotated[AccountId, INDEXED]
    secret_hash: Annotated[Digest, UNIQUE]
    label: str
    kind: Annotated[Literal["agent", "human"], sql(type_=String(8))]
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
    login_id: Id | None = None
    """The `keepyard login` that made it, or made the token that did."""
    parent_id: Id | None = None
    """The token that made it."""


tokens = table_of(Token, "tokens")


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


def revoke(connection: Connection, token_id: str, at: datetime, *, by: str | None = None) -> list[str]:
    """A token takes along all that descend from it, or whoever stole it would keep their access. Returns their ids.

    `by` is the token that asks. It and its own descendants are spared, so that a token can retire the one that it
    replaces. Nothing that a login made is spared the end of that login.
    """
    serialise(connection)
    ended, generation = {token_id}, {token_id}
    while generation:
        generation = set(connection.scalars(select(tokens.c.id).where(tokens.c.parent_id.in_(generation)))) - {by}
        ended |= generation
    return sorted(_revoke(connection, at, tokens.c.id.in_(ended) | (tokens.c.login_id == token_id)) - {token_id})


def revoke_all(connection: Connection, user_id: str, at: datetime, *, but: str | None = None) -> list[str]:
    return sorted(_revoke(connection, at, (tokens.c.user_id == user_id) & (tokens.c.id != (but or ""))))


def _revoke(connection: Connection, at: datetime, which: ColumnElement[bool]) -> set[str]:
    revoking = update(tokens).where(which, tokens.c.revoked_at.is_(None)).values(revoked_at=at)
    return set(connection.scalars(revoking.returning(tokens.c.id)))


def extend(connection: Connection, token_id: str, until: datetime) -> None:
    connection.execute(update(tokens).where(tokens.c.id == token_id).values(expires_at=until))


def mark_used(connection: Connection, token_id: str, at: datetime) -> None:
    earlier = tokens.c.last_used_at.is_(None) | (tokens.c.last_used_at < at)
    connection.execute(update(tokens).where(tokens.c.id == token_id, earlier).values(last_used_at=at))
