"""Browser sessions, recent password attempts, and who a provider's subjects are."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated, NamedTuple

from sqlalchemy import Column, Connection, ForeignKey, String, Table, Text, delete, insert, select, update

from keepyard.db.accounts import Account, accounts
from keepyard.db.schema import INDEXED, PRIMARY, AccountId, Digest, Id, Moment, Serial, metadata, table_of


@dataclass(frozen=True, slots=True)
class Session:
    """One that version 0.1.0 began has only the first three fields."""

    secret_hash: Annotated[Digest, PRIMARY]
    user_id: Annotated[AccountId, INDEXED]
    expires_at: datetime
    created_at: datetime | None
    method: str | None
    passkey_id: Id | None
    seen_at: datetime | None
    address: str | None
    user_agent: str | None

    @property
    def id(self) -> str:
        return f"ses_{self.secret_hash[:16]}"


class Seen(NamedTuple):
    seen_at: datetime
    address: str
    user_agent: str


sessions = table_of(Session, "sessions")

attempts = Table(
    "password_attempts",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("name_hash", String(64), nullable=False, index=True),
    Column("address", Text, nullable=False, index=True),
    Column("at", Moment, nullable=False, index=True),
)

identities = Table(
    "identities",
    metadata,
    Column("issuer", Text, primary_key=True),
    Column("subject", Text, primary_key=True),
    Column("user_id", ForeignKey("accounts.id"), nullable=False, index=True),
    Column("label", Text),
)


def add_session(connection: Connection, session: Session) -> None:
    connection.execute(delete(sessions).where(sessions.c.expires_at <= session.created_at))
    connection.execute(insert(sessions), asdict(session))


def find_session(connection: Connection, secret_hash: str, now: datetime) -> tuple[Session, Account] | None:
    """None if it has ended or its user is disabled."""
    query = select(sessions, accounts).join_from(sessions, accounts).where(accounts.c.disabled_at.is_(None))
    row = connection.execute(query.where(sessions.c.secret_hash == secret_hash, sessions.c.expires_at > now)).first()
    return (Session(*row[: len(sessions.c)]), Account(*row[len(sessions.c) :])) if row else None


def session_user(connection: Connection, secret_hash: str, now: datetime) -> Account | None:
    found = find_session(connection, secret_hash, now)
    return found[1] if found else None


def sessions_of(connection: Connection, user_id: str, now: datetime) -> list[Session]:
    query = select(sessions).where(sessions.c.user_id == user_id, sessions.c.expires_at > now)
    rows = connection.execute(query.order_by(sessions.c.seen_at.desc().nulls_last(), sessions.c.secret_hash))
    return [Session(*row) for row in rows]


def mark_seen(connection: Connection, secret_hash: str, seen: Seen) -> None:
    connection.execute(update(sessions).where(sessions.c.secret_hash == secret_hash).values(seen._asdict()))


def valid_sessions(connection: Connection, secret_hashes: Collection[str], now: datetime) -> set[str]:
    query = select(sessions.c.secret_hash).join(accounts).where(sessions.c.secret_hash.in_(list(secret_hashes)))
    return set(connection.scalars(query.where(sessions.c.expires_at > now, accounts.c.disabled_at.is_(None))))


def end_session(connection: Connection, secret_hash: str) -> None:
    connection.execute(delete(sessions).where(sessions.c.secret_hash == secret_hash))


def end_sessions(connection: Connection, user_id: str, *, but: str | None = None, **key: str) -> None:
    """All of a user's, or those that `key` picks, such as by `passkey_id`."""
    connection.execute(delete(sessions).filter_by(user_id=user_id, **key).where(sessions.c.secret_hash != (but or "")))


def attempts_since(
    connection: Connection, name_hash: str, address: str, since: datetime
) -> list[tuple[str, str, datetime]]:
    """Name, address and time of each attempt on this name or from this address, oldest first. Older ones are erased."""
    connection.execute(delete(attempts).where(attempts.c.at <= since))
    query = select(attempts.c.name_hash, attempts.c.address, attempts.c.at).order_by(attempts.c.at)
    rows = connection.execute(query.where((attempts.c.name_hash == name_hash) | (attempts.c.address == address)))
    return [(name, source, at) for name, source, at in rows]


def add_attempt(connection: Connection, name_hash: str, address: str, at: datetime) -> None:
    connection.execute(insert(attempts), {"name_hash": name_hash, "address": address, "at": at})


def clear_attempts(connection: Connection, name_hash: str, address: str | None = None) -> None:
    query = delete(attempts).where(attempts.c.name_hash == name_hash)
    connection.execute(query if address is None else query.where(attempts.c.address == address))


def identified(connection: Connection, issuer: str, subject: str) -> Account | None:
    query = select(accounts).join(identities).where(identities.c.issuer == issuer, identities.c.subject == subject)
    row = connection.execute(query).first()
    return Account(*row) if row else None


def is_linked(connection: Connection, issuer: str, user_id: str) -> bool:
    query = select(identities.c.subject).where(identities.c.issuer == issuer, identities.c.user_id == user_id)
    return connection.scalar(query.limit(1)) is not None


def link(connection: Connection, issuer: str, subject: str, user_id: str) -> None:
    connection.execute(insert(identities), {"issuer": issuer, "subject": subject, "user_id": user_id})


def set_label(connection: Connection, issuer: str, subject: str, label: str) -> None:
    query = update(identities).where(identities.c.issuer == issuer, identities.c.subject == subject)
    connection.execute(query.values(label=label or None))


def identities_of(connection: Connection, user_id: str) -> list[tuple[str, str, str | None]]:
    """Issuer, subject and label."""
    query = select(identities.c.issuer, identities.c.subject, identities.c.label).order_by(identities.c.issuer)
    rows = connection.execute(query.where(identities.c.user_id == user_id))
    return [(issuer, subject, label) for issuer, subject, label in rows]


def unlink(connection: Connection, user_id: str) -> None:
    connection.execute(delete(identities).where(identities.c.user_id == user_id))
