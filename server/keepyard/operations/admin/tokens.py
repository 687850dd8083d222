"""Tokens."""

from pydantic import AwareDatetime

from keepyard.access.caller import Caller, one_line
from keepyard.access.credentials import new_secret, secret_hash
from keepyard.access.permissions import reach, reachable
from keepyard.db import tokens
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.schema import new_id
from keepyard.db.tokens import Token
from keepyard.errors import Forbidden, Invalid, NotFound, quoted
from keepyard.operations.admin.users import account_named
from keepyard.operations.registry import ALL_TOOLSETS, TOOLSETS, Effect, operation
from keepyard.operations.services import Context
from keepyard.operations.shapes import Arguments, Limit, Page, Result, Timestamp, page_of
from keepyard.paths import vault_folder


class CreateToken(Arguments):
    user: str | None = None
    label: str = ""
    human: bool = False
    vaults: list[str] = []
    read_only: bool = False
    folders: list[str] = []
    toolsets: list[str] = []
    compact_results: bool = False
    expires_at: AwareDatetime | None = None


class TokenSummary(Result):
    id: str
    user: str
    label: str
    kind: str
    vaults: list[str] | None
    read_only: bool
    folders: list[str]
    toolsets: list[str]
    compact_results: bool
    created_at: Timestamp
    expires_at: Timestamp | None
    last_used_at: Timestamp | None
    revoked_at: Timestamp | None


class CreatedToken(TokenSummary):
    token: str


class ListTokens(Arguments):
    user: str | None = None
    limit: Limit | None = None
    cursor: str | None = None


class RevokeToken(Arguments):
    id: str


@operation(Effect.MANAGE, "Create a token. Its secret is in this reply and is never shown again.")
def create_token(context: Context, arguments: CreateToken) -> CreatedToken:
    secret = new_secret()
    if arguments.expires_at and arguments.expires_at <= context.now():
        raise Invalid("That expiry is in the past.", "Give a later one.")
    folders = [vault_folder(folder) for folder in arguments.folders]
    if "" in folders:
        raise Invalid("A writable folder is empty.", "Name a folder, or give none to allow the whole vault.")
    with context.database.write() as connection:
        user = _subject(context, connection, arguments.user)
        as_user = Caller(user, None, context.caller.channel)
        token = Token(
            id=new_id("tok"),
            user_id=user.id,
            secret_hash=secret_hash(secret),
            label=one_line(arguments.label) or ("human" if arguments.human else "agent"),
            kind="human" if arguments.human else "agent",
            vault_ids=list(dict.fromkeys(reach(connection, as_user, name).record.id for name in arguments.vaults)),
            read_only=arguments.read_only,
            folders=folders,
            toolsets=checked_toolsets(arguments.toolsets),
            compact_results=arguments.compact_results,
            created_at=context.now(),
            expires_at=arguments.expires_at,
        )
        tokens.add(connection, token)
        context.audit(connection, "create_token", user=user.name, token=token.id, kind=token.kind)
        return CreatedToken(**dict(_summary(connection, token, user)), token=secret)


@operation(Effect.READ, "List your tokens, without their secrets.", human_only=True)
def list_tokens(context: Context, arguments: ListTokens) -> Page[TokenSummary]:
    with context.database.read() as connection:
        everyone = context.caller.is_shell and not arguments.user
        found = tokens.find(connection, user_id=None if everyone else _subject(context, connection, arguments.user).id)
        return page_of([_summary(connection, *pair) for pair in found], arguments.cursor, arguments.limit)


@operation(Effect.MANAGE, "Revoke a token, from its next request on.", idempotent=True)
def revoke_token(context: Context, arguments: RevokeToken) -> TokenSummary:
    with context.database.write() as connection:
        found = tokens.find(connection, user_id=context.caller.user_id, token_id=one_line(arguments.id))
        if not found:
            # What was given may be a secret, so it is not repeated.
            raise NotFound("There is no token with that id.", "Give an id from the token list, such as tok_….")
        token, user = found[0]
        tokens.revoke(connection, token.id, context.now())
        context.audit(connection, "revoke_token", user=user.name, token=token.id)
        return _summary(connection, *tokens.find(connection, token_id=token.id)[0])


def checked_toolsets(names: list[str]) -> list[str]:
    chosen = list(dict.fromkeys(each for name in names for each in (ALL_TOOLSETS if name == "all" else [name])))
    if unknown := [name for name in chosen if name not in TOOLSETS]:
        raise Invalid(f"There is no toolset {quoted(unknown[0])}.", f"Choose from all, {', '.join(TOOLSETS)}.")
    if "chatgpt" in chosen and len(chosen) > 1:
        raise Invalid("The chatgpt toolset has its own search, so it is used alone.", "Make a separate token for it.")
    return chosen


def _subject(context: Context, connection: Connection, name: str | None) -> Account:
    """Whose tokens these are. Only the shell acts for others, since a token opens its user's vaults."""
    if not name or (context.caller.user and name.lower() == context.caller.user.name):
        return context.user
    if not context.caller.is_shell:
        raise Forbidden("You can manage only your own tokens.", "Leave out the user.")
    account = account_named(connection, name)
    if account.kind != "user":
        raise Invalid(f"{account.name} is a team, and a token belongs to a user.", "Name one of its members.")
    return account


def _summary(connection: Connection, token: Token, user: Account) -> TokenSummary:
    names = None
    if token.vault_ids:
        readable = {
            each.record.id: each.record.full_name for each in reachable(connection, Caller(user, token, "shell"))
        }
        names = [readable[vault_id] for vault_id in token.vault_ids if vault_id in readable]
    shown = {name: getattr(token, name) for name in TokenSummary.model_fields if hasattr(token, name)}
    return TokenSummary(**shown | {"toolsets": token.toolsets or ["core"]}, user=user.name, vaults=names)
