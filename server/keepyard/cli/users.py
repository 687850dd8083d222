"""`keepyard user`."""

import click

from keepyard.cli.leaving import delete_user, export_user, restore_user
from keepyard.cli.preferences import add_settings_commands
from keepyard.console.command import Group, read_secret, run
from keepyard.console.output import json_option, say, show_rows
from keepyard.operations.admin import preferences
from keepyard.operations.admin.identities import list_identities, unlink_identities
from keepyard.operations.admin.passkeys import list_passkeys, remove_passkey
from keepyard.operations.admin.password_resets import create_reset_link
from keepyard.operations.admin.passwords import reset_password
from keepyard.operations.admin.sign_ins import end_sign_ins, list_sessions, revoke_session
from keepyard.operations.admin.users import add_user, list_users, update_user


@click.group(cls=Group, commands=[export_user, delete_user, restore_user])
def user() -> None:
    """Manage users."""


@user.command()
@click.argument("name")
@click.option("--admin", is_flag=True, help="Let them manage users. It opens no one else's vaults.")
@click.option("--email", metavar="ADDRESS", help="For their commits. Default: NAME@keepyard.invalid.")
@click.option("--password-stdin", is_flag=True, help="Read their password from standard input.")
def add(name: str, admin: bool, email: str | None, password_stdin: bool) -> None:
    """Add a user, with the vault NAME/personal."""
    added = run(
        add_user, name=name, admin=admin, email=email, password=read_secret("password") if password_stdin else None
    )
    say(f"Added {added.name}, with the vault {added.name}/personal.")


@user.command("list")
@json_option
def list_(as_json: bool) -> None:
    """List every user."""
    show_rows(run(list_users).items, ["name", "email", "admin", "disabled", "hasPassword"], as_json)


@user.command()
@click.argument("name")
@click.option("--admin/--no-admin", default=None, help="Whether they manage users.")
@click.option("--email", metavar="ADDRESS", help="For their commits, and for a provider's sign-in to find them by.")
def update(**changes: object) -> None:
    """Change a user's email address, or whether they are a server admin."""
    say(f"Updated {run(update_user, **changes).name}.")


@user.command()
@click.argument("name")
def disable(name: str) -> None:
    """Stop a user's sessions, tokens and apps. Their vaults and roles are kept."""
    say(f"Disabled {run(update_user, name=name, disabled=True).name}.")


@user.command()
@click.argument("name")
def enable(name: str) -> None:
    """Let a disabled user back in. Their tokens work again."""
    say(f"Enabled {run(update_user, name=name, disabled=False).name}.")


@user.command()
@click.argument("name")
@click.option("--password-stdin", is_flag=True, help="Read it from standard input. Default: ask for it.")
@click.option(
    "--keep-tokens/--end-tokens", default=None, help="And apps. Default: keep, unless an admin chose the old password."
)
@click.option("--keep-identities/--end-identities", default=None, help="Their links to sign-in providers, likewise.")
def password(name: str, password_stdin: bool, **kept: bool | None) -> None:
    """Set a user's password, sign their browsers out, and remove their passkeys."""
    if password_stdin:
        new = read_secret("password")
    else:
        new = click.prompt("New password", hide_input=True, confirmation_prompt=True, err=True)
    done = run(reset_password, name=name, password=new, **kept)
    say(f"Set the password of {done.name}.{done.caution()}")


@user.command("reset-link")
@click.argument("name")
def reset_link(name: str) -> None:
    """Print a link with which a user chooses a new password. It works once, within a day."""
    click.echo(run(create_reset_link, name=name).url)


@user.command()
@click.argument("name")
@json_option
def identities(name: str, as_json: bool) -> None:
    """List the accounts at sign-in providers that are linked to a user."""
    show_rows(run(list_identities, user=name).items, ["issuer", "subject", "label"], as_json)


@user.command()
@click.argument("name")
def unlink(name: str) -> None:
    """Unlink a user from sign-in providers. They are signed out, and leave the teams that follow groups."""
    say(f"Unlinked {name}." if run(unlink_identities, user=name).items else f"{name} is linked to no provider.")


@user.command()
@click.argument("name")
@json_option
def passkeys(name: str, as_json: bool) -> None:
    """List a user's passkeys."""
    show_rows(run(list_passkeys, user=name).items, ["id", "name", "host", "createdAt", "lastUsedAt"], as_json)


@user.command("remove-passkey")
@click.argument("identifier", metavar="ID")
def remove_passkey_(identifier: str) -> None:
    """Remove the passkey that `user passkeys` shows as ID, and sign out the browsers that used it."""
    say(f"Removed the passkey {run(remove_passkey, id=identifier).name}.")


@user.command()
@click.argument("name")
@json_option
def sessions(name: str, as_json: bool) -> None:
    """List the browsers in which a user is signed in."""
    columns = ["id", "browser", "address", "method", "createdAt", "lastSeenAt"]
    show_rows(run(list_sessions, user=name).items, columns, as_json)


@user.command("sign-out")
@click.argument("name")
@click.argument("identifier", metavar="[ID]", required=False)
@click.option("--everything", is_flag=True, help="End all their sessions, and revoke all their tokens and apps.")
def sign_out(name: str, identifier: str | None, everything: bool) -> None:
    """End the session that `user sessions` shows as ID, or everything that acts for a user."""
    if everything == (identifier is not None):
        raise click.UsageError("Give either a session's ID or --everything.")
    if everything:
        ended = run(end_sign_ins, user=name)
        say(f"Signed {name} out. Sessions ended: {ended.sessions}. Tokens and apps revoked: {ended.tokens}.")
    else:
        say(f"Signed {name} out of {run(revoke_session, user=name, id=identifier).browser or 'that browser'}.")


add_settings_commands(user, "NAME", preferences.list_user_settings, preferences.set_user_settings)
