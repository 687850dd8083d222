"""A person sets their own address, and shows that it is theirs. Only then do password resets go there."""

from pydantic import Field

from keepyard.access.credentials import require_not_ended, secret_hash
from keepyard.access.names import checked_email
from keepyard.db import account_links, accounts
from keepyard.db.account_links import AccountLink
from keepyard.db.accounts import EmailStanding
from keepyard.db.engine import Connection
from keepyard.db.schema import new_id
from keepyard.errors import Conflict, Invalid, NotFound, TooMany, quoted
from keepyard.features.mail.queueing import DAY, queue
from keepyard.features.mail.smtp import is_deliverable
from keepyard.operations.admin.proof import require_password
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments, Result


class ChangeEmail(Arguments):
    email: str
    current_password: str


class ConfirmEmail(Arguments):
    link: str = Field(description="The URL in the message, or its last part.")


class OwnEmail(Result):
    email: str
    pending: bool = Field(description="Whether it becomes your address only once you follow the link mailed to it.")


@operation(Effect.MANAGE, "Set your email address. If the server sends mail, it takes effect when you confirm it.")
def change_email(context: Context, arguments: ChangeEmail) -> OwnEmail:
    user, email = context.user, checked_email(arguments.email)
    if not is_deliverable(email):
        raise Invalid(f"Mail cannot be sent to {quoted(email)}.", "Write it as name@example.org.")
    require_password(context, arguments.current_password)
    pending = bool(context.settings.smtp_url) and email != user.own_email
    with context.database.write() as connection:
        accounts.serialise(connection)
        require_not_ended(connection, context.caller, context.now())
        if earlier := account_links.of(connection, "confirm", user.id, context.now()):
            account_links.remove(connection, earlier.id)
        if pending:
            link = AccountLink(new_id("lnk"), "confirm", user.id, email, context.now() + DAY)
            account_links.add(connection, link, context.now())
            if not queue(context.services, connection, "confirmation", link.id, email, user.id):
                raise TooMany("You have had too much mail sent today.", "Use the last link, or try again tomorrow.")
        elif email != user.email:
            _store(context, connection, email, "claimed")
        context.audit(connection, "change_email", user=user.name, email=email)
    return OwnEmail(email=email, pending=pending)


@operation(Effect.MANAGE, "Confirm your new email address, by the link that was mailed to it.")
def confirm_email(context: Context, arguments: ConfirmEmail) -> OwnEmail:
    user = context.user
    with context.database.write() as connection:
        accounts.serialise(connection)
        require_not_ended(connection, context.caller, context.now())
        email = address_to_confirm(context, connection, arguments.link)
        if any(other.own_email and other.id != user.id for other in accounts.with_email(connection, email)):
            raise Conflict(f"Another account here has the address {email}.", "Change it there first, or use another.")
        _store(context, connection, email, "confirmed")
        if user.own_email and user.own_email.lower() != email.lower():
            queue(context.services, connection, "address_changed", user.id, user.own_email, user.id)
        context.audit(connection, "confirm_email", user=user.name, email=email)
    return OwnEmail(email=email, pending=False)


def address_to_confirm(context: Context, connection: Connection, url: str) -> str:
    """The link works only for the user who asked for it, so having the mailbox alone is not enough."""
    link = account_links.with_secret(connection, "confirm", secret_hash(url.strip().rpartition("/")[2]), context.now())
    if not (link and link.email and link.user_id == context.user.id):
        remedy = "Sign in as the person who asked for it, or ask again on your account's page."
        raise NotFound("This link has been used, has expired or is for another account.", remedy)
    return link.email


def _store(context: Context, connection: Connection, email: str, standing: EmailStanding) -> None:
    # A provider's sign-in must not find the account by it. Whoever had the mailbox for a moment could otherwise have
    # its owner sign in to an account of which they know the password.
    values = {"email": email, "email_verified": False, "email_standing": standing, "email_typed_by": None}
    accounts.change(connection, context.user.id, **values)
    account_links.remove_all(connection, context.user.id)
