"""Links with which a person chooses a new password. The shell prints them, or mail delivers them."""

from datetime import timedelta

from keepyard.access.credentials import new_secret, secret_hash
from keepyard.access.passwords import password_hash
from keepyard.db import account_links, accounts, sign_in
from keepyard.db.account_links import AccountLink
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.schema import new_id
from keepyard.errors import Conflict, Forbidden, NotFound
from keepyard.operations.admin.authority import account_named
from keepyard.operations.admin.passwords import Kept, NewPassword, store_password
from keepyard.operations.admin.sessions import Visitor
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments, Result, Timestamp
from keepyard.settings import Settings

_PRINTED_LIFE = timedelta(hours=24)
"""Someone has to pass it on, which takes longer than mail does."""


class WhoseLink(Arguments):
    name: str


class ResetLink(Result):
    url: str
    expires_at: Timestamp


@operation(Effect.MANAGE, "Make a link with which a user chooses a new password. It works once, within a day.")
def create_reset_link(context: Context, arguments: WhoseLink) -> ResetLink:
    if not context.caller.is_shell:
        raise Forbidden("Only the server's shell can make a link that resets a password.", "Ask the server's operator.")
    with context.database.write() as connection:
        user = account_named(connection, arguments.name, "user")
        if refusal := _refusal(connection, context.settings, user):
            raise refusal
        link = AccountLink(new_id("lnk"), "reset", user.id, None, context.now() + _PRINTED_LIFE)
        account_links.add(connection, link, context.now())
        context.audit(connection, "create_reset_link", user=user.name)
        return ResetLink(url=hand_out(connection, context.settings, link), expires_at=link.expires_at)


def hand_out(connection: Connection, settings: Settings, link: AccountLink) -> str:
    """Give the link a secret, in place of any that it had, and return its URL."""
    secret = new_secret("kyl")
    account_links.set_secret(connection, link.id, secret_hash(secret))
    return f"{settings.base_url}/reset/{secret}"


def may_reset(connection: Connection, settings: Settings, user: Account, email: str | None) -> bool:
    """Whether a link that goes to `email`, or with None one that the shell printed, may set this user's password."""
    by_mail = user.password_hash is not None and user.own_email == email
    return (email is None or by_mail) and _refusal(connection, settings, user) is None


def opened(visitor: Visitor, secret: str) -> Account:
    """Whose password the link resets. This changes nothing."""
    with visitor.services.database.read() as connection:
        found = _find(visitor, connection, secret)
    if found is None:
        visitor.record_repeating("reset_password", None, "dead link")
        raise _gone()
    return found[1]


def reset(visitor: Visitor, secret: str, password: str, kept: Kept) -> tuple[Account, NewPassword]:
    """Use the link up, and sign all of the user's browsers out."""
    opened(visitor, secret)
    hashed = password_hash(password)
    with visitor.services.database.write() as connection:
        accounts.serialise(connection)
        found = _find(visitor, connection, secret)
        if found is None or not account_links.remove(connection, found[0].id):
            raise _gone()
        link, user = found
        kept = kept.model_copy(update={"keep_email": bool(link.email)})
        return user, store_password(visitor.as_user(user), connection, user.name, hashed, "reset_password", kept)


def _find(visitor: Visitor, connection: Connection, secret: str) -> tuple[AccountLink, Account] | None:
    services = visitor.services
    link = account_links.with_secret(connection, "reset", secret_hash(secret), services.clock())
    user = accounts.with_id(connection, link.user_id) if link else None
    return (link, user) if link and user and may_reset(connection, services.settings, user, link.email) else None


def _refusal(connection: Connection, settings: Settings, user: Account) -> Conflict | None:
    if not settings.password_sign_in:
        return Conflict("This server does not take passwords.", f"People sign in with {settings.oidc_name}.")
    if user.disabled_at:
        return Conflict(f"{user.name} is disabled.", "Enable them first.")
    if not user.password_hash and sign_in.identities_of(connection, user.id):
        remedy = f"To give them a password too, run `keepyard user password {user.name}`."
        return Conflict(f"{user.name} signs in only through a provider.", remedy)
    return None


def _gone() -> NotFound:
    return NotFound("This link has been used, has expired or no longer applies.", "Ask for a new one.")
