"""Invitations: to a named user, to join a team; or as a link, with which one person makes an account or joins, once."""

from dataclasses import dataclass, replace
from datetime import datetime

from pydantic import Field

from keepyard.access.caller import one_line
from keepyard.access.credentials import new_secret, secret_hash
from keepyard.access.names import checked_email
from keepyard.db import accounts, invitations
from keepyard.db.accounts import Account, TeamRole
from keepyard.db.engine import Connection
from keepyard.db.invitations import Invitation
from keepyard.db.schema import new_id
from keepyard.errors import Conflict, Forbidden, Invalid, NotFound
from keepyard.operations.admin.authority import (
    is_reserved,
    is_server_admin,
    leads,
    name_taken,
    require_full_rights,
    require_server_admin,
)
from keepyard.operations.admin.inviting import USUAL_LIFE, account_of, may_invite_newcomers, standing, store_invitation
from keepyard.operations.admin.sessions import Visitor
from keepyard.operations.admin.teams import led_team, set_member
from keepyard.operations.admin.times import Instant
from keepyard.operations.admin.users import AddUser, Listing, new_user, store_user
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments, Page, Result, Timestamp, page_of
from keepyard.settings import Settings


class Invite(Arguments):
    email: str | None = Field(None, description="Where to mail it, if the server sends mail.")
    admin: bool = Field(False, description="Whether the new account is a server admin.")
    team: str | None = None
    role: TeamRole = Field("member", description="Their role in the team.")
    expires_at: Instant | None = None


class WhichInvitation(Arguments):
    id: str


class InvitationLink(Arguments):
    link: str = Field(description="The invitation's URL, or its last part.")


class InvitationSummary(Result):
    id: str
    email: str | None
    user: str | None = Field(description="The user whom it invites. Null for a link.")
    admin: bool
    team: str | None
    role: TeamRole | None
    invited_by: str | None
    created_at: Timestamp
    expires_at: Timestamp


class CreatedInvitation(InvitationSummary):
    url: str
    mailed: bool = Field(description="Whether the server is mailing it. If not, pass `url` on yourself.")


@dataclass(frozen=True, slots=True)
class OpenedLink:
    invitation: Invitation
    summary: InvitationSummary
    vouched: bool
    """Whether a server admin or the shell stands behind its address, or it arrived there by mail."""
    takes_password: bool
    """Whether the account may be made with a password, and not only through the provider."""


@operation(
    Effect.MANAGE,
    "Make a link with which one person can create an account, or join a team. It lasts a week unless told. "
    "For server admins and, with `team`, for that team's admins.",
)
def create_invitation(context: Context, arguments: Invite) -> CreatedInvitation:
    secret, now = new_secret("kyi"), context.now()
    if arguments.admin or not arguments.team:
        require_server_admin(context)
    if arguments.expires_at and arguments.expires_at <= now:
        raise Invalid("That expiry is in the past.", "Give a later one.")
    email = checked_email(arguments.email) if arguments.email else None
    with context.database.write() as connection:
        team = led_team(context, connection, arguments.team) if arguments.team else None
        if not is_server_admin(context):
            _require_open_to_members(context, email)
        invitation = Invitation(
            id=new_id("inv"),
            secret_hash=secret_hash(secret),
            inviter_id=context.caller.user_id,
            email=email,
            is_admin=arguments.admin,
            team_id=team.id if team else None,
            created_at=now,
            expires_at=arguments.expires_at or now + USUAL_LIFE,
            role=arguments.role,
        )
        summary = summary_of(connection, invitation)
        mailed = store_invitation(context, connection, invitation, team=summary.team)
    return CreatedInvitation(**dict(summary), url=link_to(context.settings, secret), mailed=mailed)


@operation(Effect.READ, "List the open invitations to teams that you lead. A server admin sees all.", human_only=True)
def list_invitations(context: Context, arguments: Listing) -> Page[InvitationSummary]:
    require_full_rights(context)
    with context.database.read() as connection:
        found = (summary_of(connection, each) for each in standing(connection, context.settings, context.now()))
        managed = [each for each in found if _manages(context, connection, each)]
    return page_of(managed, arguments.cursor, arguments.limit)


@operation(Effect.MANAGE, "Withdraw an invitation. For its team's admins, and server admins.")
def revoke_invitation(context: Context, arguments: WhichInvitation) -> InvitationSummary:
    with context.database.write() as connection:
        for invitation in invitations.open_at(connection, context.now(), id=one_line(arguments.id)):
            summary = summary_of(connection, invitation)
            if _manages(context, connection, summary) and invitations.remove(connection, summary.id):
                context.audit(connection, "revoke_invitation", invitation=summary.id, team=summary.team)
                return summary
    raise NotFound("There is no such open invitation.", hint="Give an id from the list, such as inv_….")


@operation(Effect.READ, "List the invitations to teams that wait for your answer.", human_only=True)
def list_received_invitations(context: Context, arguments: Listing) -> Page[InvitationSummary]:
    require_full_rights(context)
    return page_of(received(context), arguments.cursor, arguments.limit)


@operation(Effect.MANAGE, "Join a team that has invited you. Its vaults then feed your agents.")
def accept_invitation(context: Context, arguments: WhichInvitation) -> InvitationSummary:
    with context.database.write() as connection:
        return redeem(context, connection, _own(context, connection, arguments.id))


@operation(Effect.MANAGE, "Decline an invitation to a team.")
def decline_invitation(context: Context, arguments: WhichInvitation) -> InvitationSummary:
    with context.database.write() as connection:
        summary = summary_of(connection, _own(context, connection, arguments.id))
        if not invitations.remove(connection, summary.id):
            raise _gone()
        context.audit(connection, "decline_invitation", invitation=summary.id, team=summary.team)
        return summary


@operation(Effect.MANAGE, "Join a team by an invitation's link, with the account that you have.")
def accept_invitation_link(context: Context, arguments: InvitationLink) -> InvitationSummary:
    hashed = secret_hash(arguments.link.strip().rpartition("/")[2])
    with context.database.write() as connection:
        invitation = _linked(connection, context.settings, context.now(), hashed)
        if invitation is None:
            raise _gone()
        if invitation.team_id is None:
            raise Conflict("This invitation makes a new account, and you have one.", "Sign out to use it.")
        return redeem(context, connection, invitation)


def received(context: Context) -> list[InvitationSummary]:
    with context.database.read() as connection:
        found = standing(connection, context.settings, context.now(), invitee_id=context.user.id)
        return [summary_of(connection, each) for each in found]


def link_to(settings: Settings, secret: str) -> str:
    return f"{settings.base_url}/invite/{secret}"


def opened(visitor: Visitor, secret: str) -> OpenedLink:
    settings, hashed = visitor.services.settings, secret_hash(secret)
    with visitor.services.database.read() as connection:
        if invitation := _linked(connection, settings, visitor.services.clock(), hashed):
            inviter = account_of(connection, invitation.inviter_id)
            official = inviter is None or inviter.is_admin
            return OpenedLink(
                invitation,
                summary_of(connection, invitation),
                vouched=official or hashed == invitation.mailed_hash,
                # Only the provider can tell that someone is at an allowed domain.
                takes_password=settings.password_sign_in and (official or not _allowed_domains(settings)),
            )
    visitor.record_repeating("accept_invitation", None, "dead link")
    raise _gone()


def accept(visitor: Visitor, secret: str, name: str, password: str) -> Account:
    link = opened(visitor, secret)
    if not link.takes_password:
        remedy = f"Continue with {visitor.services.settings.oidc_name}."
        raise Forbidden("This invitation cannot make an account with a password.", remedy)
    invitation = link.invitation
    wanted = AddUser(name=name, password=password, email=invitation.email, admin=invitation.is_admin)
    user = new_user(visitor.services, wanted, email_verified=invitation.inviter_id is None)
    with visitor.services.database.read() as connection:
        if is_reserved(connection, visitor.services.settings, user.name):
            raise name_taken(user.name)
    user = user if link.vouched else replace(user, email_standing="claimed", email_typed_by=invitation.inviter_id)
    context = visitor.as_user(user)
    store_user(context, user, lambda connection: redeem(context, connection, invitation))
    return user


def redeem(context: Context, connection: Connection, invitation: Invitation) -> InvitationSummary:
    """Use the invitation up, and put the caller in its team. For a new user, in the transaction that adds them."""
    accounts.serialise(connection)
    if not standing(connection, context.settings, context.now(), id=invitation.id):
        raise _gone()
    team = account_of(connection, invitation.team_id)
    if team and team.name in accounts.teams_of(connection, context.user.id):
        raise Conflict(f"You are in {team.name} already.", "The invitation is still good for someone else.")
    if not invitations.remove(connection, invitation.id):
        raise _gone()
    context.audit(connection, "accept_invitation", invitation=invitation.id)
    if team:
        set_member(context, connection, team, context.user, invitation.role)
    return summary_of(connection, invitation)


def summary_of(connection: Connection, invitation: Invitation) -> InvitationSummary:
    ids = invitation.inviter_id, invitation.invitee_id, invitation.team_id
    inviter, invitee, team = (account_of(connection, each) for each in ids)
    return InvitationSummary(
        id=invitation.id,
        email=invitation.email,
        user=invitee.name if invitee else None,
        admin=invitation.is_admin,
        team=team.name if team else None,
        role=invitation.role if team else None,
        invited_by=inviter.name if inviter else None,
        created_at=invitation.created_at,
        expires_at=invitation.expires_at,
    )


def _require_open_to_members(context: Context, email: str | None) -> None:
    if not may_invite_newcomers(context.settings, context.user):
        raise Forbidden("On this server, only a server admin can invite someone who has no account.", "Ask one.")
    domains = _allowed_domains(context.settings)
    if email and domains and email.rpartition("@")[2].lower() not in domains:
        remedy = "Use such an address, or ask a server admin to invite them."
        raise Forbidden(f"Only people with an address at {' or '.join(domains)} can be invited.", remedy)


def _allowed_domains(settings: Settings) -> list[str]:
    return [domain.lower().lstrip("@") for domain in settings.oidc_allowed_domains] if settings.oidc_issuer else []


def _manages(context: Context, connection: Connection, invitation: InvitationSummary) -> bool:
    return is_server_admin(context) or bool(invitation.team and leads(context, connection, invitation.team))


def _own(context: Context, connection: Connection, invitation_id: str) -> Invitation:
    mine = {"id": one_line(invitation_id), "invitee_id": context.user.id}
    if found := standing(connection, context.settings, context.now(), **mine):
        return found[0]
    raise _gone()


def _linked(connection: Connection, settings: Settings, now: datetime, hashed: str) -> Invitation | None:
    found = standing(connection, settings, now, secret_hash=hashed) or standing(
        connection, settings, now, mailed_hash=hashed
    )
    return found[0] if found else None


def _gone() -> NotFound:
    return NotFound("This invitation has been used, has expired or was withdrawn.", "Ask for a new one.")
