"""People, invitations and teams."""

from collections.abc import Iterator, Sequence
from typing import Any

from litestar import Response

from keepyard.access.permissions import Access
from keepyard.errors import Conflict, NotFound, quoted
from keepyard.operations.admin.authority import is_server_admin
from keepyard.operations.admin.invitations import (
    CreatedInvitation,
    accept_invitation,
    accept_invitation_link,
    create_invitation,
    decline_invitation,
    list_invitations,
    list_received_invitations,
    received,
    revoke_invitation,
)
from keepyard.operations.admin.inviting import may_form_teams
from keepyard.operations.admin.teams import add_team, join_team, leave_team, list_teams
from keepyard.operations.admin.users import list_users, update_user
from keepyard.operations.common.services import Context
from keepyard.web.error_text import for_person
from keepyard.web.needs import Need
from keepyard.web.page import Visit, page

_TEAMS = "/admin/teams"


def _people(visit: Visit, created: CreatedInvitation | None = None) -> Response[Any]:
    people, invitations = visit.call(list_users).items, visit.call(list_invitations).items
    return visit.show(
        "people.html", people=people, invitations=invitations, teams=visit.call(list_teams).items, created=created
    )


def _teams(visit: Visit, created: CreatedInvitation | None = None) -> Response[Any]:
    context = visit.context
    teams = sorted(visit.call(list_teams).items, key=lambda team: context.user.name not in team.members)
    records = [access.record for access in context.reachable()]
    return visit.show(
        "teams.html",
        teams=teams,
        team_vaults={team.name: [each.full_name for each in records if each.owner == team.name] for team in teams},
        invitations=visit.call(list_invitations).items,
        waiting=visit.call(list_received_invitations).items,
        may_form=may_form_teams(context.settings, context.user),
        created=created,
    )


def invitations_to_answer(context: Context, _: Sequence[Access]) -> Iterator[Need]:
    for each in received(context):
        yield Need(f"{each.invited_by} invites you to the team {each.team}", _TEAMS, "people", "Join or decline")


@page("/admin")
def admin(visit: Visit) -> Response[Any]:
    return visit.go("/admin/people" if is_server_admin(visit.context) else "/admin/teams")


@page("/admin/people")
def people(visit: Visit) -> Response[Any]:
    return _people(visit)


@page("/admin/people", "POST")
def update(visit: Visit) -> Response[Any]:
    flags = {flag: visit.field(flag) or None for flag in ("admin", "disabled")}
    return visit.go("/admin", f"Updated {visit.call(update_user, name=visit.field('name'), **flags).name}.")


@page("/admin/invite", "POST")
def invite(visit: Visit) -> Response[Any]:
    given = {name: visit.field(name).strip() or None for name in ("email", "team", "admin")}
    return _people(visit, visit.call(create_invitation, **given))


@page("/admin/withdraw", "POST")
def withdraw(visit: Visit) -> Response[Any]:
    visit.call(revoke_invitation, id=visit.field("id"))
    return visit.go(_TEAMS if visit.field("back") == "teams" else "/admin", "That invitation no longer works.")


@page(_TEAMS)
def teams(visit: Visit) -> Response[Any]:
    return _teams(visit)


@page(_TEAMS, "POST")
def create_team(visit: Visit) -> Response[Any]:
    team = visit.call(add_team, name="-".join(visit.field("name").split()))
    return visit.go(_TEAMS, f"Added the team {team.name}.")


@page(f"{_TEAMS}/invite", "POST")
def invite_to_team(visit: Visit) -> Response[Any]:
    """Someone who has an account is asked there. Any other address gets a link."""
    team, who, role = visit.field("team"), visit.field("user").strip(), visit.field("role") or "member"
    before = next((each for each in visit.call(list_teams).items if each.name == team), None)
    try:
        # Without a role, inviting one of the team's admins by mistake does not demote them.
        after = visit.call(join_team, NotFound, team=team, user=who, role=None if role == "member" else role)
    except NotFound:
        if "@" not in who:
            remedy = "Check the name, or give their email address."
            raise NotFound(f"No one here is called {quoted(who)}.", remedy) from None
        return _teams(visit, visit.call(create_invitation, team=team, email=who, role=role))
    if after == before:
        return visit.go(_TEAMS, f"{who} is already in {team}, or invited to it.")
    is_promoted = before and after.members != before.members
    return visit.go(_TEAMS, f"{who} is now an admin." if is_promoted else f"Invited {who}, who joins by accepting.")


@page(f"{_TEAMS}/accept", "POST")
def accept(visit: Visit) -> Response[Any]:
    return visit.go(_TEAMS, f"You have joined {visit.call(accept_invitation, id=visit.field('id')).team}.")


@page(f"{_TEAMS}/join", "POST")
def join(visit: Visit) -> Response[Any]:
    try:
        joined = visit.call(accept_invitation_link, link=visit.field("secret"))
    except (Conflict, NotFound) as refusal:
        # The page with the form is open to strangers, and has no place for a refusal.
        return visit.go(_TEAMS, for_person(refusal))
    return visit.go(_TEAMS, f"You have joined {joined.team}.")


@page(f"{_TEAMS}/decline", "POST")
def decline(visit: Visit) -> Response[Any]:
    return visit.go(_TEAMS, f"You have declined to join {visit.call(decline_invitation, id=visit.field('id')).team}.")


@page("/admin/members", "POST")
def set_member(visit: Visit) -> Response[Any]:
    member = {"team": visit.field("team"), "user": visit.field("user")}
    if role := visit.field("role"):
        visit.call(join_team, role=role, **member)
        return visit.go(_TEAMS, "Saved.")
    return visit.go(_TEAMS, f"Saved.{visit.call(leave_team, **member).caution()}")
