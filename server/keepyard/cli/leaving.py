"""The commands of `keepyard user` and `keepyard team` that export, delete and restore."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from keepyard.console.command import Command, require_yes, run, shell, yes_option
from keepyard.console.exporting import atomic_private_file
from keepyard.console.output import printable, say
from keepyard.errors import Invalid, quoted
from keepyard.operations.hosting.backup import require_harmless
from keepyard.operations.leaving import deleted_accounts
from keepyard.operations.leaving.export import export_account
from keepyard.operations.leaving.summary import DeletionSummary, preview_user_deletion


@click.command("export", cls=Command)
@click.argument("name")
@click.argument("file", type=click.Path(path_type=Path, allow_dash=True))
def export_user(name: str, file: Path) -> None:
    """Write a zip of a user's vaults, with their history, and records. FILE can be - for standard output."""
    if file == Path("-"):
        if sys.stdout.isatty():
            raise Invalid("The archive would go to the terminal.", "Redirect it. With `docker compose exec`, add -T.")
        sys.stdout.buffer.writelines(run(export_account, user=name).chunks())
        return
    require_harmless(shell().services, file)
    with atomic_private_file(file) as draft, open(draft, "wb") as out:
        out.writelines(run(export_account, user=name).chunks())
    say(f"Wrote {file}.")


@click.command("delete", cls=Command)
@click.argument("name")
@click.option(
    "--heir",
    "choices",
    multiple=True,
    metavar="VAULT_OR_TEAM=USER",
    help="Who takes over a shared vault, or leads a team. With no USER, the vault is deleted. Can be repeated.",
)
@yes_option
def delete_user(name: str, choices: tuple[str, ...], yes: bool) -> None:
    """Show what deleting a user would do, then delete them. Their work in shared vaults keeps their name."""
    if odd := [each for each in choices if "=" not in each]:
        raise Invalid(f"{quoted(odd[0])} names no heir.", "Write it as OWNER/NAME=USER, or TEAM=USER.")
    heirs = {what.strip().lower(): who for what, _, who in (each.partition("=") for each in choices)}
    summary = run(preview_user_deletion, user=name, heirs=heirs)
    for line in _lines(summary):
        click.echo(printable(line))
    require_yes(f"Delete {summary.user}?", yes or summary.last_server_admin)
    gone = run(deleted_accounts.delete_user, user=summary.user, confirm=summary.user, heirs=heirs)
    until = f"{gone.restorable_until:%Y-%m-%d %H:%M} UTC"
    say(f"Deleted {gone.name}. Until {until}, `keepyard user restore {gone.name}` brings them back.")


def _lines(summary: DeletionSummary) -> Iterator[str]:
    for vault in summary.vaults:
        users = f"also used by {', '.join(vault.others)}" if vault.others else "used by no one else"
        yield f"Vault {vault.name}, {users}: {f'goes to {vault.heir}' if vault.heir else 'deleted'}."
    for team in summary.teams:
        yield f"Team {team.name}: {f'{team.heir} becomes its admin' if team.heir else 'left with no admin'}."
    yield from (f"Vault {name}: left with no admin." for name in summary.last_admin_of)
    yield from (f"Open task in {task.vault}: {task.title}" for task in summary.tasks)
    yield f"Tokens: {summary.tokens}. Apps: {summary.apps}. Waiting approvals: {summary.waiting_approvals}."
    yield f"Mirrors that stop: {summary.mirrors}. Webhooks that stop: {summary.webhooks}."


@click.command("restore", cls=Command)
@click.argument("name")
def restore_user(name: str) -> None:
    """Undo a user's deletion within 30 days: their vaults, teams and roles return, but no credential does."""
    back = run(deleted_accounts.restore_user, user=name)
    say(f"Restored {back.name}. Vaults: {', '.join(back.vaults) or 'none'}. Teams: {', '.join(back.teams) or 'none'}.")
    say(f"Now run `keepyard user password {back.name}` and `keepyard user update {back.name} --email ADDRESS`.")


@click.command("delete", cls=Command)
@click.argument("name", metavar="TEAM")
@yes_option
def delete_team(name: str, yes: bool) -> None:
    """Delete a team that has no members and no vaults."""
    require_yes(f"Delete the team {printable(name)}?", yes)
    say(f"Deleted the team {run(deleted_accounts.delete_team, team=name).name}.")
