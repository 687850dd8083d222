"""`keepyard token`."""

import click

from keepyard.console.command import Group, run, words_in
from keepyard.console.output import json_option, say, show_rows
from keepyard.operations.admin.times import from_now
from keepyard.operations.admin.tokens import create_token, list_apps, list_tokens, revoke_token


@click.group(cls=Group)
def token() -> None:
    """Manage tokens."""


@token.command()
@click.argument("user")
@click.option("--vault", "vaults", multiple=True, metavar="OWNER/NAME", help="Only these; the first is the default.")
@click.option("--read-only", is_flag=True, help="It cannot write.")
@click.option("--folder", "folders", multiple=True, metavar="PREFIX", help="It writes only under these folders.")
@click.option("--human", is_flag=True, help="It is a person's, not an agent's.")
@click.option("--label", metavar="TEXT", help="Shown in history and the audit trail.")
@click.option("--toolsets", metavar="all|a,b", help="The MCP tools that it offers. Default: core.")
@click.option("--compact-results", is_flag=True, help="Summarise every large result.")
@click.option("--expires", metavar="WHEN", help="A date or time in UTC, or a span such as 12h or 30d.")
def create(
    vaults: tuple[str, ...], folders: tuple[str, ...], toolsets: str | None, expires: str | None, **options: object
) -> None:
    """Create a token for USER, and print it. It is not shown again."""
    limits = {"vaults": vaults or None, "folders": folders or None, "toolsets": words_in(toolsets)}
    created = run(create_token, expires_at=from_now(expires), **limits, **options)
    click.echo(created.token)


@token.command("list")
@click.argument("user", required=False)
@json_option
def list_(user: str | None, as_json: bool) -> None:
    """List tokens, everyone's or USER's."""
    columns = ["id", "user", "label", "kind", "vaults", "readOnly", "expiresAt", "lastUsedAt", "revokedAt"]
    show_rows(run(list_tokens, user=user).items, columns, as_json)


@token.command()
@click.argument("user", required=False)
@json_option
def apps(user: str | None, as_json: bool) -> None:
    """List the apps authorised through OAuth, everyone's or USER's."""
    columns = ["id", "user", "label", "redirectUri", "vaults", "readOnly", "lastUsedAt"]
    show_rows(run(list_apps, user=user).items, columns, as_json)


@token.command()
@click.argument("identifier", metavar="ID")
def revoke(identifier: str) -> None:
    """Revoke the token or app that `token list` or `token apps` shows as ID, and the tokens that it made."""
    revoked = run(revoke_token, id=identifier)
    say(f"Revoked {revoked.id}, a token of {revoked.user}.")
