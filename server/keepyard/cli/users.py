"""`keepyard user`."""

import click

from keepyard.cli.output import say
from keepyard.cli.root import read_secret, run, user
from keepyard.operations.admin.users import add_user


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
