"""Where a person is signed in, and ending it: one browser, or every browser, token and app at once."""

from pydantic import Field

from keepyard.access.caller import one_line
from keepyard.access.credentials import require_not_ended
from keepyard.db import account_links, accounts, sign_in, tokens
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.sign_in import Session
from keepyard.errors import NotFound
from keepyard.operations.admin.authority import require_full_rights, subject
from keepyard.operations.common.audit_trail import AuditBuffer
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments, Limit, Page, Result, Timestamp, page_of

_USUAL_NAMES = {"Mac OS X": "macOS", "Chrome OS": "ChromeOS", "Mobile Safari": "Safari"}


class ListOwn(Arguments):
    user: str | None = None
    limit: Limit | None = None
    cursor: str | None = None


class RevokeSession(Arguments):
    id: str
    user: str | None = None


class EndSignIns(Arguments):
    user: str | None = None


class SessionSummary(Result):
    """A session that version 0.1.0 began has no `createdAt` or `method`, and gets the rest when it is next used."""

    id: str
    browser: str | None = Field(description="As it reports itself, such as `Firefox on Windows`.")
    address: str | None = Field(description="Where it was last seen from.")
    method: str | None = Field(description="How it signed in, such as `password`, `passkey` or `oidc`.")
    current: bool = Field(description="Whether this request came with it.")
    created_at: Timestamp | None
    last_seen_at: Timestamp | None
    expires_at: Timestamp


class Ended(Result):
    sessions: int
    tokens: int = Field(description="Apps and logins included.")


@operation(Effect.READ, "List the browsers in which you are signed in, the last seen first.", human_only=True)
def list_sessions(context: Context, arguments: ListOwn) -> Page[SessionSummary]:
    require_full_rights(context)
    context.services.part(AuditBuffer).flush()
    with context.database.read() as connection:
        found = sign_in.sessions_of(connection, subject(context, connection, arguments.user).id, context.now())
    return page_of([_summary(context, each) for each in found], arguments.cursor, arguments.limit)


@operation(Effect.MANAGE, "Sign one of your browsers out, from its next request on.")
def revoke_session(context: Context, arguments: RevokeSession) -> SessionSummary:
    with context.database.write() as connection:
        user = subject(context, connection, arguments.user)
        held = sign_in.sessions_of(connection, user.id, context.now())
        session = next((each for each in held if each.id == arguments.id), None)
        if session is None:
            raise NotFound("There is no such sign-in.", "It may have ended already. Look at the list again.")
        sign_in.end_session(connection, session.secret_hash)
        context.audit(connection, "revoke_session", user=user.name, browser=session.id)
    return _summary(context, session)


@operation(
    Effect.MANAGE,
    "Sign out all your browsers and revoke all your tokens, logins and apps, except the one that asks.",
    idempotent=True,
)
def end_sign_ins(context: Context, arguments: EndSignIns) -> Ended:
    """Codes that await their exchange, refresh tokens and upload links each rest on a token, and end with it."""
    caller, now = context.caller, context.now()
    with context.database.write() as connection:
        accounts.serialise(connection)
        require_not_ended(connection, caller, now)
        user = subject(context, connection, arguments.user)
        browsers = sum(each.secret_hash != caller.session for each in sign_in.sessions_of(connection, user.id, now))
        sign_in.end_sessions(connection, user.id, but=caller.session)
        account_links.remove_all(connection, user.id)
        revoked = revoke_other_tokens(context, connection, user)
        context.audit(connection, "end_sign_ins", user=user.name, sessions=browsers, tokens=revoked)
    return Ended(sessions=browsers, tokens=revoked)


def revoke_other_tokens(context: Context, connection: Connection, user: Account) -> int:
    """All of the user's but the one that asks. Returns how many."""
    asking = context.caller.token
    revoked = tokens.revoke_all(connection, user.id, context.now(), but=asking.id if asking else None)
    for token_id in revoked:
        context.audit(connection, "revoke_token", user=user.name, token=token_id)
    return len(revoked)


def browser_name(user_agent: str | None) -> str | None:
    """Such as "Firefox on Windows". Versions are left out, since browsers no longer report true ones."""
    from ua_parser import parse_os, parse_user_agent

    text = one_line(user_agent or "", 400)
    browser, system = (part and part.family for part in (parse_user_agent(text), parse_os(text)))
    if browser and system:
        browser = browser.removesuffix(f" {system}").removesuffix(" Mobile")
    return one_line(" on ".join(_USUAL_NAMES.get(name, name) for name in (browser, system) if name)) or None


def _summary(context: Context, session: Session) -> SessionSummary:
    return SessionSummary(
        id=session.id,
        browser=browser_name(session.user_agent),
        address=session.address or None,
        method=session.method,
        current=session.secret_hash == context.caller.session,
        created_at=session.created_at,
        last_seen_at=session.seen_at,
        expires_at=session.expires_at,
    )
