"""Tokens: making them, and telling who presents one."""

import hashlib
import secrets
from datetime import datetime

from keepyard.access.caller import Caller, Channel
from keepyard.db import tokens
from keepyard.db.engine import Database
from keepyard.errors import Unauthenticated


def new_secret(prefix: str = "ky") -> str:
    return f"{prefix}_{secrets.token_urlsafe(32)}"


def secret_hash(secret: str) -> str:
    """A fast hash is enough, because a secret has 256 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


def authenticate(database: Database, secret: str | None, now: datetime, channel: Channel, request_id: str) -> Caller:
    """Look the token up on every request, so that revoking it takes effect at once on every worker."""
    if not secret:
        raise Unauthenticated("This needs a token.", "Send it in the header `Authorization: Bearer <token>`.")
    with database.read() as connection:
        found = tokens.with_hash(connection, secret_hash(secret))
    remedy = "Create another with `keepyard token create`."
    if found is None:
        raise Unauthenticated("This token is not known.", remedy)
    token, user = found
    if token.revoked_at:
        raise Unauthenticated("This token was revoked.", remedy)
    if token.expires_at and token.expires_at <= now:
        raise Unauthenticated("This token has expired.", remedy)
    if user.disabled_at:
        raise Unauthenticated("This token's user is disabled.", "Ask a server admin.")
    return Caller(user, token, channel, request_id=request_id)
