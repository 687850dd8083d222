"""Signing a browser in and out. These are not operations, because no caller exists until they have run."""

from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from keepyard.access.caller import Caller, one_line
from keepyard.access.credentials import new_secret, secret_hash
from keepyard.access.passwords import check_password
from keepyard.db import accounts, audit, sign_in
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.sign_in import Seen, Session
from keepyard.errors import Forbidden, TooMany, Unauthenticated
from keepyard.operations.common.audit_trail import AuditBuffer
from keepyard.operations.common.services import Context, Services

_SEEN_EVERY = timedelta(minutes=1)


@dataclass(frozen=True, slots=True)
class Visitor:
    """Someone who has not yet shown who they are."""

    services: Services
    request_id: str
    address: str
    user_agent: str = ""

    @property
    def seen(self) -> Seen:
        return Seen(self.services.clock(), one_line(self.address), one_line(self.user_agent, 400))

    def as_user(self, user: Account) -> Context:
        return Context(self.services, Caller(user, None, "web", request_id=self.request_id))

    def record_refusal(self, action: str, user: Account | None, **detail: Any) -> None:
        caller = Caller(user, None, "web", request_id=self.request_id)
        event = caller.event(
            self.services.clock(), action, outcome="refused", detail={"address": self.address} | detail
        )
        with self.services.database.write() as connection:
            audit.add_routine(connection, event)

    def record_repeating(self, action: str, user: Account | None, reason: str, **detail: str) -> None:
        """A refusal that costs its sender nothing to repeat."""
        caller = Caller(user, None, "web", request_id=self.request_id)
        self.services.part(AuditBuffer).add_repeating(caller, action, address=self.address, reason=reason, **detail)


def sign_in_with_password(visitor: Visitor, name: str, password: str) -> str:
    """The secret of a new session."""
    services, typed = visitor.services, one_line(name)
    name = typed.lower()
    if not services.settings.password_sign_in:
        raise Forbidden("This server does not take passwords.", f"Sign in with {services.settings.oidc_name}.")
    with services.database.read() as connection:
        if "@" in name and len(users := accounts.with_email(connection, typed)) == 1:
            # Guesses by address and by name count against the same limit.
            name = users[0].name
        user = accounts.named(connection, name)
    stored = user.password_hash if user else None
    try:
        right = check_password(services.database, name, stored, password, visitor.address, services.clock())
    except TooMany:
        visitor.record_repeating("sign_in", user, "throttled")
        raise
    if right and user:
        require_enabled(visitor, user, "password")
        with services.database.write() as connection:
            accounts.serialise(connection)
            # A new password ends every session, and must not miss one whose old password was being checked.
            if (latest := accounts.with_id(connection, user.id)) and latest.password_hash == stored:
                return store_session(visitor, connection, user, "password")
    # An unknown name is not recorded: it may be a password typed in the wrong box.
    visitor.record_refusal("sign_in", user, method="password")
    raise Unauthenticated("That name and password do not match.", "Try again, or ask the server's operator.")


def start_session(visitor: Visitor, user: Account, method: str) -> str:
    require_enabled(visitor, user, method)
    with visitor.services.database.write() as connection:
        return store_session(visitor, connection, user, method)


def require_enabled(visitor: Visitor, user: Account, method: str) -> None:
    if user.disabled_at:
        visitor.record_refusal("sign_in", user, method=method, reason="disabled")
        raise Forbidden("This account is disabled.", "Ask a server admin.")


def store_session(
    visitor: Visitor, connection: Connection, user: Account, method: str, passkey_id: str | None = None
) -> str:
    context, secret = visitor.as_user(user), new_secret("kys")
    expires_at = context.now() + timedelta(days=context.settings.session_days)
    session = Session(secret_hash(secret), user.id, expires_at, context.now(), method, passkey_id, *visitor.seen)
    sign_in.add_session(connection, session)
    detail = {"passkey": passkey_id} if passkey_id else {}
    context.audit(connection, "sign_in", method=method, address=visitor.address, **detail)
    return secret


def resume_session(visitor: Visitor, secret: str) -> Context | None:
    services, hashed = visitor.services, secret_hash(secret)
    with services.database.read() as connection:
        found = sign_in.find_session(connection, hashed, services.clock())
    if found is None:
        return None
    session, user = found
    if session.seen_at is None or services.clock() - session.seen_at >= _SEEN_EVERY:
        services.part(AuditBuffer).note_seen(hashed, visitor.seen)
    return Context(services, replace(visitor.as_user(user).caller, session=hashed))


def end_session(context: Context) -> None:
    with context.database.write() as connection:
        sign_in.end_session(connection, context.caller.session or "")
        context.audit(connection, "sign_out")
