"""Who may invite whom, and for how long an invitation stands."""

from collections.abc import Callable
from datetime import datetime, timedelta

from keepyard.access.credentials import new_secret, secret_hash
from keepyard.db import accounts, invitations, vaults
from keepyard.db.accounts import Account, TeamRole
from keepyard.db.engine import Connection
from keepyard.db.invitations import Invitation
from keepyard.db.schema import new_id
from keepyard.extensions import ExtensionPoint
from keepyard.operations.common.services import Context
from keepyard.settings import Settings

USUAL_LIFE = timedelta(days=7)

INVITATION_SENDERS = ExtensionPoint[Callable[[Context, Connection, Invitation], bool]]()
"""Each runs in the transaction that stores an invitation, and says whether it will deliver it."""


def may_form_teams(settings: Settings, user: Account) -> bool:
    return user.is_admin or settings.member_teams != "off"


def may_invite_newcomers(settings: Settings, user: Account) -> bool:
    return user.is_admin or settings.member_teams == "open"


def store_invitation(context: Context, connection: Connection, invitation: Invitation, **detail: object) -> bool:
    """Whether it will be mailed."""
    invitations.add(connection, invitation)
    context.audit(connection, "create_invitation", invitation=invitation.id, admin=invitation.is_admin, **detail)
    sent = [send(context, connection, invitation) for send in context.wiring[INVITATION_SENDERS]]
    return any(sent)


def invite_to_team(context: Context, connection: Connection, team: Account, user: Account, role: TeamRole) -> None:
    """Ask a user to join. Asking again in the same words changes nothing, and sends nothing."""
    now = context.now()
    waiting = standing(connection, context.settings, now, team_id=team.id, invitee_id=user.id)
    if any(each.role == role for each in waiting):
        return
    invitations.remove_for(connection, team.id, user.id)
    invitation = Invitation(
        id=new_id("inv"),
        # It has no link, since only the person whom it names can accept it.
        secret_hash=secret_hash(new_secret()),
        inviter_id=context.caller.user_id,
        email=None,
        is_admin=False,
        team_id=team.id,
        created_at=now,
        expires_at=now + USUAL_LIFE,
        role=role,
        invitee_id=user.id,
    )
    store_invitation(context, connection, invitation, team=team.name, user=user.name, role=role)


def standing(connection: Connection, settings: Settings, now: datetime, **matching: str) -> list[Invitation]:
    """The open invitations with these values, except those whose maker has lost the right to make them."""
    return [each for each in invitations.open_at(connection, now, **matching) if _stands(connection, settings, each)]


def account_of(connection: Connection, account_id: str | None) -> Account | None:
    return accounts.with_id(connection, account_id) if account_id else None


def _stands(connection: Connection, settings: Settings, invitation: Invitation) -> bool:
    if invitation.inviter_id is None:
        return True
    inviter, team = account_of(connection, invitation.inviter_id), account_of(connection, invitation.team_id)
    invitee = account_of(connection, invitation.invitee_id)
    if inviter is None or inviter.disabled_at or (invitee and invitee.deleted_at):
        return False
    if team is None or invitation.is_admin:
        allowed = inviter.is_admin
    else:
        allowed = invitation.invitee_id is not None or may_invite_newcomers(settings, inviter)
    if team is None or accounts.teams_of(connection, inviter.id).get(team.name) == "admin":
        return allowed
    # A server admin may name a new team's first admin without being in it, but only while it has no people or vaults.
    return inviter.is_admin and invitation.invitee_id is not None and _is_unused(connection, team)


def _is_unused(connection: Connection, team: Account) -> bool:
    owners = {each.owner_id for each in vaults.every(connection, deleted_too=True)}
    return team.id not in owners and not accounts.members(connection, team.id)
