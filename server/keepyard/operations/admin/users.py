"""Adding, listing and changing users."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from keepyard.access.names import NO_MAIL, PERSONAL, checked_email, checked_name
from keepyard.access.passwords import password_hash
from keepyard.db import account_links, accounts, sign_in
from keepyard.db.accounts import Account, TeamRole
from keepyard.db.engine import Connection
from keepyard.db.schema import new_id
from keepyard.errors import Conflict, Forbidden, Invalid
from keepyard.operations.admin.authority import account_named, require_server_admin, require_unused
from keepyard.operations.admin.vault_creation import new_vault
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context, Services
from keepyard.operations.common.shapes import Arguments, Limit, Page, Result, Timestamp, optional, page_of


class Listing(Arguments):
    limit: Limit | None = None
    cursor: str | None = None


class AddUser(Arguments):
    name: str
    admin: bool = False
    email: str | None = None
    password: str | None = None


class UpdateUser(Arguments):
    name: str
    admin: bool | None = None
    disabled: bool | None = None
    email: str | None = None


class User(Result):
    name: str
    email: str | None
    email_confirmed: bool = Field(description="Whether the shell, a provider or the user has shown it to be theirs.")
    admin: bool
    disabled: bool
    has_password: bool
    teams: dict[str, TeamRole]
    created_at: Timestamp


class PresentedToken(Result):
    id: str
    kind: Literal["agent", "human"]
    label: str
    narrowed: bool = Field(description="Whether it has fewer rights than its user.")


class Me(User):
    token: PresentedToken | None = optional("The token that this request came with.")


@operation(Effect.MANAGE, "Add a user, with a personal vault. For server admins.")
def add_user(context: Context, arguments: AddUser) -> User:
    require_server_admin(context)
    user = new_user(context.services, arguments, email_verified=context.caller.is_shell)
    store_user(context, user)
    return _described(context, user.name)


def new_user(services: Services, wanted: AddUser, *, email_verified: bool) -> Account:
    name = checked_name(wanted.name, "user")
    return Account(
        id=new_id("usr"),
        name=name,
        kind="user",
        created_at=services.clock(),
        email=checked_email(wanted.email or name + NO_MAIL),
        password_hash=None if wanted.password is None else password_hash(wanted.password),
        is_admin=wanted.admin,
        email_verified=email_verified and bool(wanted.email),
    )


def store_user(context: Context, user: Account, also: Callable[[Connection], object] = lambda _: None) -> None:
    """Record the user, their personal vault and whatever `also` does, all or nothing."""

    def add(connection: Connection) -> None:
        require_unused(connection, user.name)
        accounts.add(connection, user)
        context.audit(connection, "add_user", user=user.name, admin=user.is_admin)
        also(connection)

    new_vault(context, user, PERSONAL, before=add)


@operation(Effect.READ, "Describe the user whom you act for.")
def whoami(context: Context, arguments: Arguments) -> Me:
    token, narrowed = context.caller.token, context.caller.narrowed
    presented = token and PresentedToken(id=token.id, kind=token.kind, label=token.label, narrowed=narrowed)
    return Me(**dict(_described(context, context.user.name)), token=presented)


@operation(Effect.READ, "List every user. For server admins.", human_only=True)
def list_users(context: Context, arguments: Listing) -> Page[User]:
    require_server_admin(context)
    with context.database.read() as connection:
        users = [user_summary(connection, user) for user in accounts.every(connection, "user")]
    return page_of(users, arguments.cursor, arguments.limit)


@operation(Effect.MANAGE, "Disable or enable a user, or say if they are a server admin.", idempotent=True)
def update_user(context: Context, arguments: UpdateUser) -> User:
    require_server_admin(context)
    values: dict[str, Any] = {}
    if arguments.email is not None:
        # A provider's sign-in finds an account by its address, so changing it could hand the account to someone else.
        if not context.caller.is_shell:
            raise Forbidden("Only the server's shell can change an email address.", "Ask the server's operator.")
        values |= {"email": checked_email(arguments.email), "email_verified": True, "email_standing": "given"}
    if arguments.admin is not None:
        values["is_admin"] = arguments.admin
    if arguments.disabled is not None:
        values["disabled_at"] = context.now() if arguments.disabled else None
    if not values:
        raise Invalid("Nothing was given to change.", "Give admin, disabled or email.")
    with context.database.write() as connection:
        accounts.serialise(connection)
        user = account_named(connection, arguments.name, "user")
        accounts.change(connection, user.id, **values)
        if _can_administer(user) and not any(map(_can_administer, accounts.every(connection, "user"))):
            raise Conflict("That would leave the server with no admin.", "Make another admin first.")
        if arguments.disabled:
            sign_in.end_sessions(connection, user.id)
        if arguments.disabled or arguments.email is not None:
            account_links.remove_all(connection, user.id)
        changed = arguments.model_dump(exclude={"name"}, exclude_none=True)
        context.audit(connection, "update_user", user=user.name, **changed)
    return _described(context, user.name)


def _can_administer(user: Account) -> bool:
    return user.is_admin and not user.disabled_at


def _described(context: Context, name: str) -> User:
    with context.database.read() as connection:
        return user_summary(connection, account_named(connection, name))


def user_summary(connection: Connection, user: Account) -> User:
    return User(
        name=user.name,
        email=user.email,
        email_confirmed=user.own_email is not None,
        admin=user.is_admin,
        disabled=user.disabled_at is not None,
        has_password=user.password_hash is not None,
        teams=accounts.teams_of(connection, user.id),
        created_at=user.created_at,
    )
