"""`keepyard invite`."""

import click

from keepyard.console.command import Group, run
from keepyard.console.output import json_option, say, show_rows
from keepyard.operations.admin.invitations import create_invitation, list_invitations, revoke_invitation
from keepyard.operations.admin.times import from_now


@click.group(cls=Group)
def invite() -> None:
    """Manage invitations."""


@invite.command()
@click.option("--email", metavar="ADDRESS", help="The new user's address. A server that sends mail sends it there.")
@click.option("--team", metavar="TEAM", help="A team for them to join.")
@click.option("--role", type=click.Choice(["member", "admin"]), default="member", help="Their role in that team.")
@click.option("--admin", is_flag=True, help="Make them a server admin.")
@click.option("--expires", metavar="WHEN", help="A date or time in UTC, or a span such as 12h. Default: 7d.")
def create(expires: str | None, **options: object) -> None:
    """Print a link with which one person can create an account."""
    created = run(create_invitation, expires_at=from_now(expires), **options)
    click.echo(created.url)
    if created.mailed:
        say(f"The running server also mails it to {created.email}.")


@invite.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List the invitations that are still open."""
    columns = ["id", "email", "user", "team", "admin", "invitedBy", "expiresAt"]
    show_rows(run(list_invitations).items, columns, as_json)


@invite.command()
@click.argument("identifier", metavar="ID")
def revoke(identifier: str) -> None:
    """Withdraw the invitation that `invite list` shows as ID."""
    say(f"Withdrew {run(revoke_invitation, id=identifier).id}.")
