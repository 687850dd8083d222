"""`keepyard vault`."""

import click

from keepyard.cli.output import json_option, printable, progress_display, say, show_rows
from keepyard.cli.root import run, vault
from keepyard.operations.admin import vaults

_LEFT_OUT_SHOWN = 20


@vault.command()
@click.argument("name", metavar="OWNER/NAME")
@click.option("--from", "source", metavar="DIR_OR_GIT_URL", help="Copy in a folder, or a repository with its history.")
def create(name: str, source: str | None) -> None:
    """Create a vault."""
    with progress_display() as progress:
        created = run(vaults.create_vault, name=name, source=source, progress=progress if source else None)
    for path, reason in list(created.left_out.items())[:_LEFT_OUT_SHOWN]:
        say(f"Left out {printable(path)}: {reason}.")
    if len(created.left_out) > _LEFT_OUT_SHOWN:
        say(f"Left out {len(created.left_out) - _LEFT_OUT_SHOWN} more.")
    say(f"Created {created.name}" + (f" with {created.notes} notes." if source else "."))


@vault.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List every vault."""
    show_rows(run(vaults.list_vaults).items, ["name", "writable"], as_json)


@vault.command()
@click.argument("name", metavar="OWNER/NAME")
@click.argument("to", metavar="USER_OR_TEAM")
@click.argument("role", metavar="ROLE", type=click.Choice(["reader", "writer", "admin"], case_sensitive=False))
def grant(name: str, to: str, role: str) -> None:
    """Make a user or team a reader, writer or admin of a vault."""
    granted = run(vaults.grant, vault=name, to=to, role=role)
    say(f"{granted.to} now has the {granted.role} role on {granted.vault}.")


@vault.command()
@click.argument("name", metavar="OWNER/NAME")
def path(name: str) -> None:
    """Print where a vault's checkout is. Any editor can open it."""
    click.echo(run(vaults.vault_location, vault=name).path)
