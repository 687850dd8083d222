"""Asking for a reset link by mail. It is no operation, because the person who asks cannot sign in."""

import math

from keepyard.access.caller import one_line
from keepyard.access.credentials import secret_hash
from keepyard.access.passwords import WINDOW
from keepyard.db import account_links, accounts, sign_in
from keepyard.db.account_links import AccountLink
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.schema import new_id
from keepyard.errors import NotFound, TooMany
from keepyard.features.mail.queueing import RESET_LIFE, queue
from keepyard.operations.admin.password_resets import may_reset
from keepyard.operations.admin.sessions import Visitor
from keepyard.settings import Settings

_FROM_ONE_ADDRESS = 20


def require_offered(settings: Settings) -> None:
    if not (settings.smtp_url and settings.password_sign_in):
        raise NotFound("This server does not reset passwords by mail.", "Ask its operator.")


def request_reset(visitor: Visitor, name: str) -> None:
    """Nothing that the visitor sees depends on whether the account exists, or can be reset."""
    services, now = visitor.services, visitor.services.clock()
    require_offered(services.settings)
    asker = secret_hash(f"resets asked from {visitor.address}")
    with services.database.write() as connection:
        accounts.serialise(connection)
        recent = sign_in.attempts_since(connection, asker, asker, now - WINDOW)
        if len(recent) >= _FROM_ONE_ADDRESS:
            wait = math.ceil((recent[0][2] + WINDOW - now).total_seconds())
            raise TooMany(
                "There have been too many requests.", f"Try again in {math.ceil(wait / 60)} min.", retryAfter=wait
            )
        sign_in.add_attempt(connection, asker, asker, now)
        for user in _meant(connection, one_line(name, 254)):
            if user.own_email and may_reset(connection, services.settings, user, user.own_email):
                link = AccountLink(new_id("lnk"), "reset", user.id, user.own_email, now + RESET_LIFE)
                if queue(services, connection, "reset", link.id, user.own_email, user.id):
                    account_links.add(connection, link, now)
                    visitor.as_user(user).audit(connection, "request_reset", address=visitor.address)


def _meant(connection: Connection, typed: str) -> list[Account]:
    if "@" in typed:
        return accounts.with_email(connection, typed)
    user = accounts.named(connection, typed.lower())
    return [user] if user else []
