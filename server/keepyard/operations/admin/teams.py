"""Teams. Their own admins decide who belongs, because membership opens vaults, and each person accepts,
because those vaults feed their agents. Only the shell and the provider add someone unasked."""

from pydantic import Field

from keepyard.access.names import checked_name
from keepyard.db import accounts, invitations, vaults
from keepyard.db.accounts import Account, TeamRole
from keepyard.db.engine import Connection
from keepyard.db.schema import new_id
from keepyard.errors import Forbidden
from keepyard.operations.admin.authority import (
    account_named,
    is_reserved,
    is_server_admin,
    keeping_admins,
    leads,
    name_taken,
    require_full_rights,
    require_unused,
)
from keepyard.operations.admin.inviting import account_of, invite_to_team, may_form_teams, standing
from keepyard.operations.admin.users import Listing
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments, Page, Result, page_of


class AddTeam(Arguments):
    name: str
    admin: str | None = Field(
        None, description="Someone to invite as its admin. A server admin who names one stays out."
    )


class WhichTeam(Arguments):
    team: str


class Membership(WhichTeam):
    user: str


class JoinTeam(Membership):
    role: TeamRole | None = Field(None, description="Default: the role that they have, or else member.")


class Team(Result):
    name: str
    members: dict[str, TeamRole]
    invited: dict[str, TeamRole] = Field(description="Users who have yet to accept, and have nothing until they do.")


class LeftTeam(Team):
    keeps: dict[str, str] = Field(description="The team's vaults on which they have a role by another way, with it.")

    def caution(self) -> str:
        kept = ", ".join(f"{vault} ({role})" for vault, role in self.keeps.items())
        return kept and f" Other grants still give them {kept}."


@operation(Effect.MANAGE, "Form a team, of which you are the first admin.")
def add_team(context: Context, arguments: AddTeam) -> Team:
    me, name = context.caller.user, checked_name(arguments.name, "team")
    if me and not may_form_teams(context.settings, me):
        raise Forbidden("On this server, only a server admin can form a team.", "Ask one.")
    with context.database.write() as connection:
        accounts.serialise(connection)
        if me and not me.is_admin and is_reserved(connection, context.settings, name, me.id):
            raise name_taken(name)
        first = account_named(connection, arguments.admin, "user") if arguments.admin else me
        team = store_team(context, connection, name, by_member=bool(me and not me.is_admin))
        if me and first and first.id != me.id:
            if not me.is_admin:
                set_member(context, connection, team, me, "admin")
            invite_to_team(context, connection, team, first, "admin")
        elif first:
            set_member(context, connection, team, first, "admin")
        return _summary(context, connection, team)


@operation(Effect.READ, "List your teams and their members. A server admin sees every team.", human_only=True)
def list_teams(context: Context, arguments: Listing) -> Page[Team]:
    require_full_rights(context)
    with context.database.read() as connection:
        own = None if is_server_admin(context) else accounts.teams_of(connection, context.user.id)
        teams = [team for team in accounts.every(connection, "team") if own is None or team.name in own]
        return page_of([_summary(context, connection, team) for team in teams], arguments.cursor, arguments.limit)


@operation(Effect.MANAGE, "Invite a user to a team, or change their role in it. For its admins.", idempotent=True)
def join_team(context: Context, arguments: JoinTeam) -> Team:
    with keeping_admins(context) as connection:
        team = led_team(context, connection, arguments.team)
        user = account_named(connection, arguments.user, "user", asker_id=context.caller.user_id)
        held = accounts.teams_of(connection, user.id).get(team.name)
        put = set_member if held or context.caller.is_shell else invite_to_team
        put(context, connection, team, user, arguments.role or held or "member")
        return _summary(context, connection, team)


@operation(Effect.MANAGE, "Leave a team or, as its admin, remove someone from it.", idempotent=True)
def leave_team(context: Context, arguments: Membership) -> LeftTeam:
    with keeping_admins(context) as connection:
        me, name = context.caller.user, checked_name(arguments.team, "team")
        if me and me.name == arguments.user.lower() and name in accounts.teams_of(connection, me.id):
            team = account_named(connection, name)
        else:
            team = led_team(context, connection, name)
        user = account_named(connection, arguments.user, "user", asker_id=context.caller.user_id)
        set_member(context, connection, team, user, None)
        held = vaults.granted(connection, user.id)
        keeps = {record.full_name: str(role) for record, role in held if record.owner_id == team.id}
        return LeftTeam(**dict(_summary(context, connection, team)), keeps=keeps)


@operation(Effect.MANAGE, "Let a provider's group decide who is in a team that a member formed.", idempotent=True)
def adopt_team(context: Context, arguments: WhichTeam) -> Team:
    if not context.caller.is_shell:
        raise Forbidden("Only the server's shell can adopt a team.", "Ask the server's operator.")
    with context.database.write() as connection:
        team = account_named(connection, arguments.team, "team")
        accounts.change(connection, team.id, formed_by_member=False)
        context.audit(connection, "adopt_team", team=team.name)
        return _summary(context, connection, team)


def led_team(context: Context, connection: Connection, name: str) -> Account:
    if not leads(context, connection, checked_name(name, "team")):
        raise Forbidden("Only a team's admins can change who is in it.", "Ask one, or the server's operator.")
    return account_named(connection, name, "team")


def store_team(context: Context, connection: Connection, name: str, *, by_member: bool = False) -> Account:
    team = Account(new_id("tem"), checked_name(name, "team"), "team", context.now(), formed_by_member=by_member)
    require_unused(connection, team.name)
    accounts.add(connection, team)
    context.audit(connection, "add_team", team=team.name)
    return team


def set_member(context: Context, connection: Connection, team: Account, user: Account, role: TeamRole | None) -> None:
    accounts.set_membership(connection, team.id, user.id, role)
    invitations.remove_for(connection, team.id, user.id)
    invitations.remove_unbacked(connection, team.id)
    context.audit(connection, "join_team" if role else "leave_team", team=team.name, user=user.name, role=role)


def _summary(context: Context, connection: Connection, team: Account) -> Team:
    waiting = standing(connection, context.settings, context.now(), team_id=team.id)
    invited = ((account_of(connection, each.invitee_id), each.role) for each in waiting)
    return Team(
        name=team.name,
        members={user.name: role for user, role in accounts.members(connection, team.id)},
        invited={user.name: role for user, role in invited if user},
    )
