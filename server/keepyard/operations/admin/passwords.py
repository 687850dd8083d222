"""Setting a password, which also ends the other ways in that whoever knew the old one could have made.

That may have been an intruder, or the server admin who chose the first password or opened the invitation.
"""

from pydantic import Field

from keepyard.access.credentials import require_not_ended, secret_hash
from keepyard.access.passwords import password_hash
from keepyard.db import account_links, accounts, audit, mirrors, passkeys, sign_in, vaults, webhooks
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.errors import Forbidden
from keepyard.operations.admin.authority import account_named
from keepyard.operations.admin.identities import unlink
from keepyard.operations.admin.proof import require_password
from keepyard.operations.admin.sign_ins import revoke_other_tokens
from keepyard.operations.admin.users import User, user_summary
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments

_USUALLY = "Default: they do, unless a server admin chose the old password."


class Kept(Arguments):
    keep_tokens: bool | None = Field(None, description=f"Whether tokens, logins and apps go on working. {_USUALLY}")
    keep_identities: bool | None = Field(None, description=f"Whether accounts at providers stay linked. {_USUALLY}")
    keep_passkeys: bool = Field(False, description="Whether passkeys go on working.")
    keep_email: bool = Field(False, description="Whether an address that was confirmed from this account stays so.")


class ChangePassword(Kept):
    current_password: str
    new_password: str


class ResetPassword(Kept):
    name: str
    password: str


class NewPassword(User):
    ended_tokens: int = Field(description="Logins and apps included.")
    unlinked: bool = Field(description="Whether an account at a sign-in provider was unlinked.")
    shared_vaults: list[str] = Field(description="The user's own that have another's grant, a mirror or a webhook.")

    def caution(self) -> str:
        shared = ", ".join(self.shared_vaults)
        return (
            f" Tokens and apps ended: {self.ended_tokens}." * bool(self.ended_tokens)
            + " Single sign-on is unlinked." * self.unlinked
            + f" Check who else has access to {shared}, and any mirror or webhook." * bool(shared)
        )


@operation(
    Effect.MANAGE,
    "Change your password. Your other browsers are signed out and your passkeys removed. Your tokens keep working, "
    "unless you end them or a server admin chose the old password.",
)
def change_password(context: Context, arguments: ChangePassword) -> NewPassword:
    hashed = password_hash(arguments.new_password)
    require_password(context, arguments.current_password)
    with context.database.write() as connection:
        return store_password(context, connection, context.user.name, hashed, "change_password", arguments)


@operation(Effect.MANAGE, "Replace a user's password, sign their browsers out, and remove their passkeys.")
def reset_password(context: Context, arguments: ResetPassword) -> NewPassword:
    if not context.caller.is_shell:
        raise Forbidden("Only the server's shell can reset a password.", "Ask the server's operator.")
    hashed = password_hash(arguments.password)
    with context.database.write() as connection:
        return store_password(context, connection, arguments.name, hashed, "reset_password", arguments)


def store_password(
    context: Context, connection: Connection, name: str, hashed: str, action: str, kept: Kept
) -> NewPassword:
    accounts.serialise(connection)
    require_not_ended(connection, context.caller, context.now())
    user = account_named(connection, name, "user")
    was_their_own = audit.account_creator(connection, user.name) in (None, user.id)
    keep_tokens, keep_identities = (
        was_their_own if choice is None else choice for choice in (kept.keep_tokens, kept.keep_identities)
    )
    accounts.change(connection, user.id, password_hash=hashed)
    account_links.remove_all(connection, user.id)
    sign_in.end_sessions(connection, user.id, but=context.caller.session)
    sign_in.clear_attempts(connection, secret_hash(user.name))
    context.audit(connection, action, user=user.name)
    for removed in () if kept.keep_passkeys else passkeys.remove(connection, user_id=user.id):
        context.audit(connection, "remove_passkey", user=user.name, passkey=removed)
    if user.email_standing == "confirmed" and not kept.keep_email:
        accounts.change(connection, user.id, email_standing="given")
    had_one = user.password_hash is not None
    ended = revoke_other_tokens(context, connection, user) if had_one and not keep_tokens else 0
    # Where passwords are off, the provider is the person's only way in.
    unlinking = had_one and context.settings.password_sign_in and not keep_identities
    unlinked = unlinking and unlink(context, connection, user)
    return NewPassword(
        **dict(user_summary(connection, account_named(connection, user.name))),
        ended_tokens=ended,
        unlinked=unlinked,
        shared_vaults=_shared(connection, user) if had_one else [],
    )


def _shared(connection: Connection, user: Account) -> list[str]:
    """Others rely on these, so they are named for the person to check, and not ended."""
    mirrored = {each.vault_id for each in mirrors.every(connection)}
    return [
        record.full_name
        for record, _ in vaults.granted(connection, user.id)
        if record.owner_id == user.id
        if record.id in mirrored
        or webhooks.of_vault(connection, record.id)
        or any(who.id != user.id for who, _ in vaults.grants_on(connection, record.id))
    ]
