"""`keepyard team`."""

import click

from keepyard.cli.leaving import delete_team
from keepyard.console.command import Group, run
from keepyard.console.output import json_option, printable, say, show_rows
from keepyard.operations.admin.teams import add_team, adopt_team, join_team, leave_team, list_teams


@click.group(cls=Group, commands=[delete_team])
def team() -> None:
    """Manage teams."""


@team.command()
@click.argument("name", metavar="TEAM")
@click.option("--admin", metavar="USER", help="Its first admin. Without one, only the shell manages it.")
def add(name: str, admin: str | None) -> None:
    """Add a team."""
    say(f"Added the team {run(add_team, name=name, admin=admin).name}.")


@team.command()
@click.argument("name", metavar="TEAM")
@click.argument("user")
@click.option("--admin/--member", default=None, help="An admin manages the team's members and its vaults.")
def join(name: str, user: str, admin: bool | None) -> None:
    """Add a user to a team without asking them, or change their role in it."""
    joined = run(join_team, team=name, user=user, role=None if admin is None else "admin" if admin else "member")
    say(f"{user} is in {joined.name}, as {joined.members[user.strip().lower()]}.")


@team.command()
@click.argument("name", metavar="TEAM")
@click.argument("user")
def leave(name: str, user: str) -> None:
    """Remove a user from a team."""
    left = run(leave_team, team=name, user=user)
    say(f"{user} is not in {left.name} any more.{left.caution()}")


@team.command()
@click.argument("name", metavar="TEAM")
def adopt(name: str) -> None:
    """Let a provider's group fill a team that a member formed. The group's people then join it unasked."""
    say(f"A group that is mapped to {run(adopt_team, team=name).name} now decides who is in it.")


@team.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List every team, with its members."""
    teams = run(list_teams).items
    if as_json:
        return show_rows(teams, [], as_json)
    for each in teams:
        members = [f"{name} (admin)" if role == "admin" else name for name, role in each.members.items()]
        click.echo(f"{each.name}: {printable(', '.join(members))}")
