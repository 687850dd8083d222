"""Invitations. Only a hash of each link's secret is stored."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated

from sqlalchemy import Connection, String, delete, insert, select, update

from keepyard.db.accounts import TeamRole, memberships
from keepyard.db.schema import PERSONAL_ROW, PRIMARY, UNIQUE, AccountId, Digest, Id, sql, table_of


@dataclass(frozen=True, slots=True)
class Invitation:
    id: Annotated[Id, PRIMARY]
    secret_hash: Annotated[Digest, UNIQUE]
    inviter_id: AccountId | None
    """None for the shell."""
    email: str | None
    is_admin: bool
    team_id: AccountId | None
    created_at: datetime
    expires_at: datetime
    role: Annotated[TeamRole, sql(type_=String(8), server_default="member")] = "member"
    invitee_id: Annotated[Id | None, PERSONAL_ROW] = None
    """The only user who can accept it. None for a link."""
    mailed_hash: Digest | None = None
    """Of a second link, which only the mail holds, so that using it shows that the mail arrived."""


invitations = table_of(Invitation, "invitations")


def add(connection: Connection, invitation: Invitation) -> None:
    connection.execute(delete(invitations).where(invitations.c.expires_at <= invitation.created_at))
    connection.execute(insert(invitations), asdict(invitation))


def open_at(connection: Connection, now: datetime, **matching: str) -> list[Invitation]:
    query = select(invitations).filter_by(**matching).where(invitations.c.expires_at > now)
    return [Invitation(*row) for row in connection.execute(query.order_by(invitations.c.created_at))]


def set_mailed(connection: Connection, invitation_id: str, secret_hash: str) -> None:
    connection.execute(update(invitations).where(invitations.c.id == invitation_id).values(mailed_hash=secret_hash))


def remove_for(connection: Connection, team_id: str, user_id: str) -> None:
    connection.execute(delete(invitations).where(invitations.c.team_id == team_id, invitations.c.invitee_id == user_id))


def remove_unbacked(connection: Connection, team_id: str) -> None:
    """Remove those whose maker is no admin of the team, so that no later change brings them back."""
    admins = select(memberships.c.user_id).where(memberships.c.team_id == team_id, memberships.c.role == "admin")
    unbacked = invitations.c.inviter_id.is_not(None), invitations.c.inviter_id.not_in(admins)
    connection.execute(delete(invitations).where(invitations.c.team_id == team_id, *unbacked))


def remove(connection: Connection, invitation_id: str) -> bool:
    """True for exactly one of any number of callers."""
    return connection.execute(delete(invitations).where(invitations.c.id == invitation_id)).rowcount == 1
