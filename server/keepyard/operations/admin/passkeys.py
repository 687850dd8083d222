"""A person's passkeys. One works only where their password would, so it never outlasts a provider's say."""

from typing import Any

from pydantic import Field

from keepyard.access.caller import one_line
from keepyard.access.credentials import require_not_ended
from keepyard.access.passkeys import CHALLENGE_LIFE, BadAnswer, Ceremony, credential_id_in
from keepyard.db import accounts, audit, passkeys, sign_in
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.passkeys import Passkey
from keepyard.db.schema import new_id
from keepyard.errors import Conflict, Forbidden, Invalid, NotFound, Unauthenticated
from keepyard.operations.admin.authority import require_full_rights, subject
from keepyard.operations.admin.proof import require_proof
from keepyard.operations.admin.sessions import Visitor, require_enabled, store_session
from keepyard.operations.admin.sign_ins import ListOwn, browser_name
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context, Services
from keepyard.operations.common.shapes import Arguments, Page, Result, Timestamp, page_of
from keepyard.settings import Settings

_MOST = 20
_REFUSALS = {
    "unknown": ("That passkey is not known here. It may have been removed.", "Sign in with your password."),
    "challenge": ("That took too long, or began in another browser.", "Try again."),
    "replay": ("That answer from your passkey was used already.", "Try again."),
    "invalid": ("That passkey could not be verified.", "Try again, or use your password."),
    "counter": ("That passkey may have been copied.", "Sign in with your password, remove it, and add a new one."),
}


class PasskeySummary(Result):
    id: str
    name: str
    host: str = Field(description="The host name at which it works.")
    created_at: Timestamp
    last_used_at: Timestamp | None


class RenamePasskey(Arguments):
    id: str
    name: str


class RemovePasskey(Arguments):
    id: str
    password: str | None = Field(None, description="Yours. A token alone cannot remove a passkey.")


@operation(Effect.READ, "List your passkeys.", human_only=True)
def list_passkeys(context: Context, arguments: ListOwn) -> Page[PasskeySummary]:
    require_full_rights(context)
    with context.database.read() as connection:
        found = passkeys.find(connection, user_id=subject(context, connection, arguments.user).id)
    return page_of([_summary(each) for each in found], arguments.cursor, arguments.limit)


@operation(Effect.MANAGE, "Rename one of your passkeys.", idempotent=True)
def rename_passkey(context: Context, arguments: RenamePasskey) -> PasskeySummary:
    with context.database.write() as connection:
        passkey = _own(context, connection, arguments.id)
        if not (name := one_line(arguments.name)):
            raise Invalid("A passkey needs a name.", "Give one, such as that of its device.").about("name")
        passkeys.change(connection, passkey.id, name=name)
        context.audit(connection, "rename_passkey", passkey=passkey.id)
        return _summary(_own(context, connection, passkey.id))


@operation(Effect.MANAGE, "Remove one of your passkeys, and sign out the other browsers that used it.")
def remove_passkey(context: Context, arguments: RemovePasskey) -> PasskeySummary:
    with context.database.read() as connection:
        passkey = _own(context, connection, arguments.id)
    if not context.caller.is_shell:
        require_proof(context, arguments.password)
    with context.database.write() as connection:
        accounts.serialise(connection)
        passkeys.remove(connection, id=passkey.id)
        sign_in.end_sessions(connection, passkey.user_id, but=context.caller.session, passkey_id=passkey.id)
        owner = accounts.with_id(connection, passkey.user_id)
        context.audit(connection, "remove_passkey", user=owner and owner.name, passkey=passkey.id)
    return _summary(passkey)


def may_use_passkeys(settings: Settings, user: Account) -> bool:
    return settings.password_sign_in and user.password_hash is not None


def begin_adding(context: Context, origin: str, password: str | None) -> dict[str, Any]:
    """The options for a browser's `create`. Only a confirmed person gets a challenge, so answering needs no more."""
    ceremony = _adding(context, origin)
    try:
        require_proof(context, password)
    except Forbidden:
        with context.database.write() as connection:
            event = context.caller.event(context.now(), "add_passkey", outcome="refused", detail={"code": 403})
            audit.add(connection, event)
        raise
    with context.database.read() as connection:
        return ceremony.creation_options(context.user, _with_room(connection, context.user))


def add_passkey(context: Context, origin: str, answer: str, name: str, user_agent: str) -> PasskeySummary:
    """Not an operation, since no token may do it. Without a name, the passkey gets its browser's."""
    ceremony = _adding(context, origin)
    try:
        made = ceremony.made(answer)
    except BadAnswer as bad:
        raise Invalid(_REFUSALS[bad.args[0]][0], "Nothing was added. Try again.") from None
    passkey = Passkey(
        id=new_id("key"),
        user_id=context.user.id,
        name=one_line(name) or browser_name(user_agent) or "Passkey",
        host=ceremony.host,
        credential_id=made.credential_id,
        public_key=made.public_key,
        sign_count=made.sign_count,
        created_at=context.now(),
    )
    with context.database.write() as connection:
        accounts.serialise(connection)
        require_not_ended(connection, context.caller, context.now())
        _with_room(connection, context.user)
        if not _spend(context, connection, made.challenge):
            raise Invalid(*_REFUSALS["replay"])
        if passkeys.find(connection, credential_id=made.credential_id):
            raise Conflict("That passkey has been added already.", "Make a new one.", "already_exists")
        passkeys.add(connection, passkey)
        context.audit(connection, "add_passkey", passkey=passkey.id)
    return _summary(passkey)


def begin_sign_in(visitor: Visitor, origin: str, browser: str) -> dict[str, Any]:
    """The options for a browser's `get`. `browser` is a secret that it must send again with the answer."""
    return _ceremony(visitor.services, origin, browser).request_options()


def sign_in_with_passkey(visitor: Visitor, origin: str, browser: str, answer: str) -> str:
    """The secret of a new session."""
    services, ceremony, user = visitor.services, _ceremony(visitor.services, origin, browser), None
    try:
        with services.database.read() as connection:
            passkey = _held(connection, credential_id_in(answer))
            user = accounts.with_id(connection, passkey.user_id)
        proof = ceremony.proof(answer, passkey)
        if user is None or not may_use_passkeys(services.settings, user):
            raise BadAnswer("unknown")
        require_enabled(visitor, user, "passkey")
        with services.database.write() as connection:
            accounts.serialise(connection)
            # Read again, since it may have been used or removed meanwhile.
            count = _held(connection, passkey.credential_id).sign_count
            if not _spend(visitor.as_user(user), connection, proof.challenge):
                raise BadAnswer("replay")
            # A passkey that syncs between devices always says 0.
            if count and proof.sign_count <= count:
                raise BadAnswer("counter")
            passkeys.change(connection, passkey.id, sign_count=proof.sign_count, last_used_at=services.clock())
            return store_session(visitor, connection, user, "passkey", passkey.id)
    except BadAnswer as bad:
        visitor.record_repeating("sign_in", user, bad.args[0], method="passkey")
        raise Unauthenticated(*_REFUSALS[bad.args[0]]) from None


def _ceremony(services: Services, origin: str, browser: str) -> Ceremony:
    if not services.settings.password_sign_in:
        raise Forbidden("This server does not take passkeys.", f"Sign in with {services.settings.oidc_name}.")
    return Ceremony(origin, services.secret("passkeys"), browser, services.clock())


def _adding(context: Context, origin: str) -> Ceremony:
    if not context.caller.session:
        raise Forbidden("A passkey is added in the web app.", "Sign in there.")
    if not may_use_passkeys(context.settings, context.user):
        raise Forbidden(f"You sign in through {context.settings.oidc_name}.", "Add a passkey there instead.")
    return _ceremony(context.services, origin, context.caller.session)


def _spend(context: Context, connection: Connection, challenge: str) -> bool:
    # Kept well past its life, in case the workers' clocks differ.
    return passkeys.spend_challenge(connection, challenge, context.now(), context.now() - 12 * CHALLENGE_LIFE)


def _with_room(connection: Connection, user: Account) -> list[Passkey]:
    held = passkeys.find(connection, user_id=user.id)
    if len(held) >= _MOST:
        raise Conflict(f"You have {_MOST} passkeys, which is the most.", "Remove one first.")
    return held


def _held(connection: Connection, credential_id: str) -> Passkey:
    for passkey in passkeys.find(connection, credential_id=credential_id):
        return passkey
    raise BadAnswer("unknown")


def _own(context: Context, connection: Connection, passkey_id: str) -> Passkey:
    for passkey in passkeys.find(connection, id=one_line(passkey_id)):
        if context.caller.is_shell or passkey.user_id == context.user.id:
            return passkey
    raise NotFound("There is no such passkey.", "It may have been removed. Look at the list again.")


def _summary(passkey: Passkey) -> PasskeySummary:
    return PasskeySummary(**{name: getattr(passkey, name) for name in PasskeySummary.model_fields})
