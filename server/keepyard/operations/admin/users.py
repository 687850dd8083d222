"""Users."""

from keepyard.access.names import PERSONAL, checked_email, checked_name
from keepyard.access.passwords import password_hash
from keepyard.db import accounts
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.schema import new_id
from keepyard.errors import Conflict, Forbidden, NotFound, quoted
from keepyard.operations.admin.vault_creation import new_vault
from keepyard.operations.registry import Effect, operation
from keepyard.operations.services import Context
from keepyard.operations.shapes import Arguments, Result


class AddUser(Arguments):
    name: str
    admin: bool = False
    email: str | None = None
    password: str | None = None


class User(Result):
    name: str
    email: str | None
    admin: bool


def require_server_admin(context: Context) -> None:
    if not (context.caller.is_shell or context.user.is_admin):
        raise Forbidden("Only a server admin can do this.", "Ask one.")


def account_named(connection: Connection, name: str) -> Account:
    account = accounts.named(connection, checked_name(name, "user or team"))
    if account is None:
        raise NotFound(f"There is no user or team {quoted(name)}.", "Check the name, or add them first.")
    return account


@operation(Effect.MANAGE, "Add a user, with a personal vault.")
def add_user(context: Context, arguments: AddUser) -> User:
    require_server_admin(context)
    name = checked_name(arguments.name, "user")
    user = Account(
        id=new_id("usr"),
        name=name,
        kind="user",
        created_at=context.now(),
        email=checked_email(arguments.email or f"{name}@keepyard.invalid"),
        password_hash=None if arguments.password is None else password_hash(arguments.password),
        is_admin=arguments.admin,
    )

    def add(connection: Connection) -> None:
        if accounts.named(connection, name):
            raise Conflict(f"The name {name} is taken.", "Choose another.")
        accounts.add(connection, user)
        context.audit(connection, "add_user", user=name, admin=user.is_admin)

    new_vault(context, user, PERSONAL, before=add)
    return User(name=name, email=user.email, admin=user.is_admin)
