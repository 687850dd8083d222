"""`keepyard vault`."""

import shlex

import click

from keepyard.background import AWAITED, give_way
from keepyard.cli.preferences import add_settings_commands
from keepyard.console.command import Group, require_yes, run, shell, yes_option
from keepyard.console.output import json_option, printable, progress_display, say, show_rows
from keepyard.errors import counted
from keepyard.operations.admin import grants, ownership, preferences, vaults
from keepyard.operations.leaving import deleted_vaults
from keepyard.vault.creation import IGNORED_BY_GIT

_IGNORED_SHOWN = 20


@click.group(cls=Group)
def vault() -> None:
    """Manage vaults."""


@vault.command()
@click.argument("name", metavar="OWNER/NAME")
@click.option("--from", "source", metavar="DIR_OR_GIT_URL", help="Copy in a folder, or a repository with its history.")
@click.option("--template", type=click.Choice(["agent"]), help="Start with the files of an agent repository.")
def create(name: str, source: str | None, template: str | None) -> None:
    """Create a vault."""
    if source:
        give_way(AWAITED)
    with progress_display() as progress:
        created = run(
            vaults.create_vault, name=name, source=source, template=template, progress=progress if source else None
        )
    unnamed = set([path for path, reason in created.left_out.items() if reason == IGNORED_BY_GIT][_IGNORED_SHOWN:])
    for path, reason in created.left_out.items():
        if path not in unnamed:
            say(f"Left out {printable(path)}: {reason}.")
    if unnamed:
        say(f"Left out {len(unnamed)} more that git ignores.")
    for path in created.secrets_in_history or ():
        command = printable(shlex.join(["keepyard", "purge", "run", created.name, "--path", path]))
        say(f"The history has {printable(path)}, which may hold secrets. Before you share the vault, run: {command}")
    say(f"Created {created.name}" + (f" with {counted(created.notes, 'note')}." if source else "."))


@vault.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List every vault."""
    pages = [run(vaults.list_vaults)]
    while pages[-1].cursor:
        pages.append(run(vaults.list_vaults, cursor=pages[-1].cursor))
    show_rows([vault for page in pages for vault in page.items], ["name", "writable"], as_json)


@vault.command()
@click.argument("name", metavar="OWNER/NAME")
@click.argument("to", metavar="USER_OR_TEAM")
@click.argument("role", metavar="ROLE", type=click.Choice(["reader", "writer", "admin"], case_sensitive=False))
def grant(name: str, to: str, role: str) -> None:
    """Make a user or team a reader, writer or admin of a vault."""
    granted = run(grants.grant, vault=name, to=to, role=role)
    say(f"{granted.to} now has the {granted.role} role on {granted.vault}.")


@vault.command()
@click.argument("name", metavar="OWNER/NAME")
def path(name: str) -> None:
    """Print where a vault's checkout is. Any editor can open it."""
    click.echo(run(vaults.vault_location, vault=name).path)


@vault.command()
@click.argument("name", metavar="OWNER/NAME")
@click.argument("to", metavar="USER_OR_TEAM")
def revoke(name: str, to: str) -> None:
    """Take away a user's or team's role on a vault. It is refused while a team gives the user one."""
    revoked = run(grants.revoke_grant, vault=name, to=to)
    say(f"{revoked.to} now has no grant on {revoked.vault}.")


@vault.command("grants")
@click.argument("name", metavar="OWNER/NAME")
@json_option
def grants_(name: str, as_json: bool) -> None:
    """List the grants on a vault."""
    show_rows(run(grants.list_grants, vault=name).items, ["to", "kind", "role", "effectiveRole"], as_json)


@vault.command()
@click.argument("name", metavar="OWNER/NAME")
@json_option
def access(name: str, as_json: bool) -> None:
    """List each person's effective role on a vault, and where it comes from."""
    people = run(grants.list_access, vault=name).items
    if as_json:
        return show_rows(people, [], as_json)
    for each in people:
        click.echo(f"{each.user}{' (disabled)' * each.disabled}: {each.role} ({'; '.join(map(str, each.sources))})")


add_settings_commands(vault, "OWNER/NAME", preferences.list_vault_settings, preferences.set_vault_settings)


@vault.command()
@click.argument("name", metavar="OWNER/NAME")
@click.argument("to", metavar="NEW_NAME")
def rename(name: str, to: str) -> None:
    """Rename a vault. Its tokens and its checkout stay as they are."""
    say(f"It is now {run(ownership.rename_vault, vault=name, to=to).name}.")


@vault.command()
@click.argument("name", metavar="OWNER/NAME")
@click.argument("to", metavar="USER_OR_TEAM")
def transfer(name: str, to: str) -> None:
    """Give a vault a new owner. A team's members get no role on it until the team is granted one."""
    moved = run(ownership.transfer_vault, vault=name, to=to).name
    say(f"It is now {moved}. `keepyard vault access {moved}` shows who can use it.")


@vault.command()
@click.argument("name", metavar="OWNER/NAME")
def archive(name: str) -> None:
    """Make a vault read-only for everyone."""
    say(f"Archived {run(vaults.archive_vault, vault=name).name}.")


@vault.command()
@click.argument("name", metavar="OWNER/NAME")
def unarchive(name: str) -> None:
    """Let an archived vault be written again."""
    say(f"{run(vaults.archive_vault, vault=name, archived=False).name} can be written again.")


@vault.command()
@click.argument("name", metavar="OWNER/NAME")
@yes_option
def delete(name: str, yes: bool) -> None:
    """Delete a vault. It can be restored for 30 days, and is then erased."""
    require_yes(f"Delete {shell().access(name).record.full_name} for everyone who uses it?", yes)
    gone = run(deleted_vaults.delete_vault, vault=name)
    until = f"{gone.restorable_until:%Y-%m-%d %H:%M} UTC"
    say(f"Deleted {gone.name}. Until {until}, `keepyard vault restore {gone.name}` brings it back.")


@vault.command()
@json_option
def deleted(as_json: bool) -> None:
    """List the deleted vaults that can still be restored."""
    show_rows(run(deleted_vaults.list_deleted_vaults).items, ["name", "deletedAt", "restorableUntil", "id"], as_json)


@vault.command()
@click.argument("which", metavar="OWNER/NAME_OR_ID")
@click.option("--as", "name", metavar="NAME", help="Another name, if a new vault has taken its own.")
def restore(which: str, name: str | None) -> None:
    """Bring back a deleted vault, with its history, grants and settings."""
    say(f"Restored {run(deleted_vaults.restore_vault, id=which, name=name).name}.")


@vault.command()
@click.argument("which", metavar="OWNER/NAME_OR_ID")
@yes_option
def erase(which: str, yes: bool) -> None:
    """Erase a deleted vault now, from disk, records and every index. It cannot be undone."""
    require_yes(f"Erase the deleted vault {printable(which)} for good?", yes)
    say(f"Erased {run(deleted_vaults.erase_vault, id=which).name}. Clones, mirrors and backups still hold it.")
