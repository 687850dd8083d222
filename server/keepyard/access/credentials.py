"""Tokens: making them, and telling who presents one."""

import hashlib
import secrets
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime

from keepyard.access.caller import Caller, Channel
from keepyard.db import oauth, sign_in, tokens
from keepyard.db.engine import Connection, Database
from keepyard.errors import Unauthenticated

PERSONAL_PREFIX, ACCESS_PREFIX = "ky", "kya"


class Lapsed(Unauthenticated):
    """The token is one of ours, but it is not valid now or here."""

    def __init__(self, holder: Caller, message: str, remedy: str) -> None:
        super().__init__(message, remedy)
        self.holder = holder


def new_secret(prefix: str = PERSONAL_PREFIX) -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def secret_hash(secret: str) -> str:
    """A fast hash is enough, because a secret has 256 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def authenticate(
    database: Database,
    secret: str | None,
    now: datetime,
    channel: Channel,
    request_id: str,
    audiences: Collection[str] = (),
) -> Caller:
    """Look the token up on every request, so that revoking it takes effect at once on every worker.

    An OAuth access token is accepted only if it was issued for one of `audiences`, which are MCP URLs. That of
    Keepyard's own command is a person's, and is accepted everywhere else.
    """
    if not secret:
        raise Unauthenticated("This needs a token.", hint="Send it in the header `Authorization: Bearer <token>`.")
    issued, remedy = None, "Create another with `keepyard token create`."
    with database.read() as connection:
        if secret.startswith(f"{ACCESS_PREFIX}_"):
            issued, remedy = oauth.issued(connection, secret_hash(secret)), "Refresh it, or authorise the app again."
            found = (issued.token, issued.user) if issued else None
        else:
            found = tokens.with_hash(connection, secret_hash(secret))
    if found is None:
        raise Unauthenticated("This token is not known.", remedy)
    token, user = found
    if issued and issued.secret.detail.get("read_only"):
        token = replace(token, read_only=True)
    caller = Caller(user, token, channel, request_id=request_id)
    if token.revoked_at:
        raise Lapsed(caller, "This token was revoked.", remedy)
    if (token.expires_at and token.expires_at <= now) or (issued and issued.secret.expires_at <= now):
        raise Lapsed(caller, "This token has expired.", remedy)
    if user.disabled_at:
        raise Lapsed(caller, "This token's user is disabled.", "Ask a server admin.")
    if issued and issued.app.client_id == oauth.COMMAND_ID:
        if audiences:
            raise Lapsed(caller, "This is a person's login, not an agent's token.", "Run `keepyard connect`.")
    elif issued and issued.app.resource not in audiences:
        remedy = "Use it at the MCP URL that it was authorised for. REST and git take a personal token."
        raise Lapsed(caller, "This token was issued for another URL.", remedy)
    return caller


def require_still_valid(database: Database, caller: Caller, now: datetime) -> None:
    """For a request that was authenticated a while ago. One that began before its token expired may finish."""
    with database.read() as connection:
        require_not_ended(connection, caller, now)


def require_not_ended(connection: Connection, caller: Caller, now: datetime) -> None:
    """After `accounts.serialise`, this keeps a caller from making a credential while their own is being ended."""
    if caller.token:
        found = tokens.with_hash(connection, caller.token.secret_hash)
        if not found or found[0].revoked_at or found[1].disabled_at:
            raise Unauthenticated("This token's access ended while the request waited.", "Use another token.")
    elif caller.session and not sign_in.session_user(connection, caller.session, now):
        raise Unauthenticated("You were signed out while the request waited.", "Sign in again.")
