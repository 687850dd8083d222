"""Users and their passwords."""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import Field

from keepyard.access.credentials import secret_hash
from keepyard.access.names import NO_MAIL, PERSONAL, checked_email, checked_name
from keepyard.access.passwords import check_password, password_hash
from keepyard.db import account_links, accounts, passkeys, sign_in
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


class ChangePassword(Arguments):
    current_password: str
    new_password: str
    keep_passkeys: bool = Field(False, description="Whoever knew the old password could have added one.")
    keep_email: bool = Field(False, description="Whether an address that was confirmed from this account stays so.")


class ResetPassword(Arguments):
    name: str
    password: str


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
        users = [_summary(connection, user) for user in accounts.every(connection, "user")]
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


@operation(
    Effect.MANAGE,
    "Change your password. Your other browsers are signed out and your passkeys removed; your tokens keep working.",
)
def change_password(context: Context, arguments: ChangePassword) -> User:
    hashed = password_hash(arguments.new_password)
    require_password(context, arguments.current_password)
    kept = {"keep_passkeys": arguments.keep_passkeys, "keep_email": arguments.keep_email}
    return _set_password(context, context.user, hashed, "change_password", **kept)


def require_password(context: Context, password: str) -> None:
    """For a change that someone who has only found a signed-in browser, or a token, must not make."""
    user = context.user
    if not user.password_hash:
        raise Forbidden("Your account has no password.", "The server's operator can set one.")
    if not check_password(context.database, user.name, user.password_hash, password, user.id, context.now()):
        remedy = "Try again, or ask the server's operator to reset it."
        raise Forbidden("That is not your current password.", remedy).about("current_password")


@operation(Effect.MANAGE, "Replace a user's password, remove their passkeys, and sign their browsers out.")
def reset_password(context: Context, arguments: ResetPassword) -> User:
    if not context.caller.is_shell:
        raise Forbidden("Only the server's shell can reset a password.", "Ask the server's operator.")
    with context.database.read() as connection:
        user = account_named(connection, arguments.name, "user")
    return _set_password(context, user, password_hash(arguments.password), "reset_password")


def _set_password(context: Context, user: Account, hashed: str, action: str, **kept: bool) -> User:
    with context.database.write() as connection:
        store_password(context, connection, user, hashed, action, **kept)
    return _described(context, user.name)


def store_password(
    context: Context,
    connection: Connection,
    user: Account,
    hashed: str,
    action: str,
    *,
    keep_passkeys: bool = False,
    keep_email: bool = False,
) -> None:
    accounts.serialise(connection)
    accounts.change(connection, user.id, password_hash=hashed)
    account_links.remove_all(connection, user.id)
    sign_in.end_sessions(connection, user.id, but=context.caller.session)
    sign_in.clear_attempts(connection, secret_hash(user.name))
    context.audit(connection, action, user=user.name)
    # Whoever knew the old password, be it an intruder or the admin who chose it, could have added a passkey.
    for removed in () if keep_passkeys else passkeys.remove(connection, user_id=user.id):
        context.audit(connection, "remove_passkey", user=user.name, passkey=removed)
    # They could as well have confirmed their own mailbox, to reset the new password from there.
    current = accounts.with_id(connection, user.id)
    if current and current.email_standing == "confirmed" and not keep_email:
        accounts.change(connection, user.id, email_standing="given")


def _can_administer(user: Account) -> bool:
    return user.is_admin and not user.disabled_at


def _described(context: Context, name: str) -> User:
    with context.database.read() as connection:
        return _summary(connection, account_named(connection, name))


def _summary(connection: Connection, user: Account) -> User:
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
