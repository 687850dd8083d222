"""Links that reset a password or confirm an address. Only a hash of each link's secret is stored."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated, Literal

from sqlalchemy import ColumnElement, Connection, String, delete, insert, select, update

from keepyard.db.schema import PRIMARY, UNIQUE, AccountId, Digest, Id, sql, table_of

Purpose = Literal["reset", "confirm"]


@dataclass(frozen=True, slots=True)
class AccountLink:
    id: Annotated[Id, PRIMARY]
    purpose: Annotated[Purpose, sql(type_=String(8))]
    user_id: Annotated[AccountId, sql(ondelete="CASCADE")]
    email: str | None
    """Where it is sent. None for a link that the shell printed."""
    expires_at: datetime
    secret_hash: Annotated[Digest, UNIQUE] | None = None
    """None until it is handed out, so that a link which waits to be mailed has no secret to keep."""


links = table_of(AccountLink, "account_links")


def add(connection: Connection, link: AccountLink, now: datetime) -> None:
    connection.execute(delete(links).where(links.c.expires_at <= now))
    connection.execute(insert(links), asdict(link))


def with_id(connection: Connection, link_id: str, now: datetime) -> AccountLink | None:
    return _open(connection, now, links.c.id == link_id)


def with_secret(connection: Connection, purpose: Purpose, secret_hash: str, now: datetime) -> AccountLink | None:
    return _open(connection, now, links.c.purpose == purpose, links.c.secret_hash == secret_hash)


def of(connection: Connection, purpose: Purpose, user_id: str, now: datetime) -> AccountLink | None:
    return _open(connection, now, links.c.purpose == purpose, links.c.user_id == user_id)


def set_secret(connection: Connection, link_id: str, secret_hash: str) -> None:
    connection.execute(update(links).where(links.c.id == link_id).values(secret_hash=secret_hash))


def remove(connection: Connection, link_id: str) -> bool:
    """True for exactly one of any number of callers."""
    return connection.execute(delete(links).where(links.c.id == link_id)).rowcount == 1


def remove_all(connection: Connection, user_id: str) -> None:
    connection.execute(delete(links).where(links.c.user_id == user_id))


def _open(connection: Connection, now: datetime, *conditions: ColumnElement[bool]) -> AccountLink | None:
    row = connection.execute(select(links).where(links.c.expires_at > now, *conditions)).first()
    return AccountLink(*row) if row else None
