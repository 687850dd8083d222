"""Invitations. Only a hash of each link's secret is stored."""

from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import Boolean, Column, Connection, ForeignKey, String, Table, Text, delete, insert, select

from keepyard.db.schema import Moment, metadata

invitations = Table(
    "invitations",
    metadata,
    Column("id", String(32), primary_key=True),
    Column("secret_hash", String(64), nullable=False, unique=True),
    Column("inviter_id", ForeignKey("accounts.id")),
    Column("email", Text),
    Column("is_admin", Boolean, nullable=False),
    Column("team_id", ForeignKey("accounts.id")),
    Column("created_at", Moment, nullable=False),
    Column("expires_at", Moment, nullable=False),
)


@dataclass(frozen=True, slots=True)
class Invitation:
    id: str
    secret_hash: str
    inviter_id: str | None
    """None for the shell."""
    email: str | None
    is_admin: bool
    team_id: str | None
    created_at: datetime
    expires_at: datetime


def add(connection: Connection, invitation: Invitation) -> None:
    connection.execute(delete(invitations).where(invitations.c.expires_at <= invitation.created_at))
    connection.execute(insert(invitations), asdict(invitation))


def open_at(connection: Connection, now: datetime, secret_hash: str | None = None) -> list[Invitation]:
    query = select(invitations).where(invitations.c.expires_at > now).order_by(invitations.c.created_at)
    if secret_hash is not None:
        query = query.where(invitations.c.secret_hash == secret_hash)
    return [Invitation(*row) for row in connection.execute(query)]


def remove(connection: Connection, invitation_id: str) -> bool:
    """True for exactly one of any number of callers."""
    return connection.execute(delete(invitations).where(invitations.c.id == invitation_id)).rowcount == 1
