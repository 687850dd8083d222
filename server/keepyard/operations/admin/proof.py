"""Keeps a borrowed browser or a token from changing how a person signs in, or deleting their account."""

from datetime import timedelta

from keepyard.access.passwords import check_password
from keepyard.db import sign_in
from keepyard.errors import Forbidden
from keepyard.operations.common.services import Context

_RECENT = timedelta(minutes=10)
# A provider may sign a borrowed browser in again without asking anything, so it counts only where nothing else can.
_PROVING_METHODS = ("password", "passkey", "invitation", "reset")


def signed_in_lately(context: Context) -> bool:
    """Whether this browser's person proved who they are so lately that they need not give their password."""
    with context.database.read() as connection:
        session, _ = sign_in.find_session(connection, context.caller.session or "", context.now()) or (None, None)
    if session is None or session.created_at is None or context.now() - session.created_at >= _RECENT:
        return False
    return session.method in _PROVING_METHODS or not (context.user.password_hash and context.settings.password_sign_in)


def require_password(context: Context, password: str, argument: str = "current_password") -> None:
    user = context.user
    if not user.password_hash:
        raise Forbidden("Your account has no password.", "The server's operator can set one.")
    if not check_password(context.database, user.name, user.password_hash, password, user.id, context.now()):
        remedy = "Try again, or ask the server's operator to reset it."
        raise Forbidden("That is not your current password.", remedy).about(argument)


def require_proof(context: Context, password: str | None) -> None:
    """The password or, in its place, a recent sign-in."""
    user = context.user
    if password and user.password_hash:
        require_password(context, password, "password")
    elif not signed_in_lately(context):
        if user.password_hash:
            raise Forbidden("This needs your password.", "Give it, and try again.").about("password")
        raise Forbidden(
            "This needs proof that it is you.", "Sign in to the web app again, and do it within 10 minutes."
        )
