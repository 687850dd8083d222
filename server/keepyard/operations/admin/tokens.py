"""Tokens, and the apps that people have authorised through OAuth."""

from pydantic import Field

from keepyard.access.caller import Caller, one_line
from keepyard.access.credentials import new_secret, require_not_ended, secret_hash
from keepyard.access.permissions import reach, reachable
from keepyard.db import accounts, oauth, tokens
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.schema import new_id
from keepyard.db.tokens import Token
from keepyard.errors import Forbidden, Invalid, NotFound, quoted
from keepyard.operations.admin.authority import require_full_rights, subject
from keepyard.operations.admin.times import Instant
from keepyard.operations.common.audit_trail import AuditBuffer
from keepyard.operations.common.operation import ALL_TOOLSETS, TOOLSETS, Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments, Limit, Page, Result, Timestamp, page_of
from keepyard.paths import vault_folder


class CreateToken(Arguments):
    user: str | None = None
    label: str = ""
    human: bool = False
    vaults: list[str] | None = Field(None, description="Only these; the first is the default. Left out: all.")
    read_only: bool = False
    folders: list[str] | None = Field(None, description="It writes only under these. Left out: anywhere.")
    toolsets: list[str] | None = Field(None, description="Left out: core.")
    compact_results: bool = False
    expires_at: Instant | None = None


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
    login_id: str | None = Field(description="The `keepyard login` that made it. Revoking that revokes this too.")
    parent_id: str | None = Field(description="The token that made it. Revoking that revokes this too.")


class CreatedToken(TokenSummary):
    token: str


class AppSummary(TokenSummary):
    """`label` is the name that the app gave itself. `expiresAt` moves on whenever it refreshes its token."""

    client_id: str
    redirect_uri: str


class ListTokens(Arguments):
    user: str | None = None
    limit: Limit | None = None
    cursor: str | None = None


class RevokeToken(Arguments):
    id: str


@operation(Effect.MANAGE, "Create a token. Its secret is in this reply and is never shown again.")
def create_token(context: Context, arguments: CreateToken) -> CreatedToken:
    secret = new_secret()
    with context.database.write() as connection:
        user = subject(context, connection, arguments.user)
        token = store_token(context, connection, user, arguments, secret)
        context.audit(connection, "create_token", user=user.name, token=token.id, kind=token.kind)
        return CreatedToken(**dict(_summary(connection, token, user)), token=secret)


def store_token(context: Context, connection: Connection, user: Account, wanted: CreateToken, secret: str) -> Token:
    """A token made with another never outlasts it, nor has a toolset that it lacks."""
    if wanted.expires_at and wanted.expires_at <= context.now():
        raise Invalid("That expiry is in the past.", "Give a later one.")
    # A list that came out empty must not stand for everything.
    if wanted.vaults == []:
        raise Invalid("No vault is chosen.", "Choose at least one, or leave vaults out to allow all of the user's.")
    if wanted.folders == []:
        raise Invalid("No folder is named.", "Name at least one, or leave folders out to allow the whole vault.")
    vault_names, folders = wanted.vaults or [], [vault_folder(folder) for folder in wanted.folders or []]
    if "" in folders:
        raise Invalid("A writable folder is empty.", "Name a folder, or give none to allow the whole vault.")
    if not all(name.strip() for name in vault_names):
        raise Invalid("A vault's name is empty.", "Name a vault, or give none to allow all of the user's.")
    accounts.serialise(connection)
    require_not_ended(connection, context.caller, context.now())
    parent, toolsets, expires_at = context.caller.token, checked_toolsets(wanted.toolsets), wanted.expires_at
    login_id = parent.login_id if parent else None
    if parent and parent.id in oauth.apps_by_token(connection, parent.user_id):
        # The expiry of a `keepyard login` moves on with each refresh, so it is no limit that could be passed on.
        login_id = parent.id
    elif parent and parent.expires_at:
        expires_at = min(expires_at or parent.expires_at, parent.expires_at)
    if parent and parent.toolsets:
        toolsets = toolsets or parent.toolsets
        if not set(toolsets) <= set(parent.toolsets):
            raise Forbidden(
                "A token cannot make one with toolsets that it lacks.", "Use one that has them.", "missing_toolset"
            )
    as_user = Caller(user, None, context.caller.channel)
    token = Token(
        id=new_id("tok"),
        user_id=user.id,
        secret_hash=secret_hash(secret),
        label=one_line(wanted.label) or ("human" if wanted.human else "agent"),
        kind="human" if wanted.human else "agent",
        vault_ids=list(dict.fromkeys(reach(connection, as_user, name).record.id for name in vault_names)),
        read_only=wanted.read_only,
        folders=folders,
        toolsets=toolsets,
        compact_results=wanted.compact_results,
        created_at=context.now(),
        expires_at=expires_at,
        login_id=login_id,
        parent_id=parent.id if parent else None,
    )
    tokens.add(connection, token)
    return token


@operation(Effect.READ, "List your tokens, without their secrets.", human_only=True)
def list_tokens(context: Context, arguments: ListTokens) -> Page[TokenSummary]:
    found = [summary for summary, app in _listed(context, arguments.user) if app is None]
    return page_of(found, arguments.cursor, arguments.limit)


@operation(Effect.READ, "List the apps that you have authorised. Revoke one as you would a token.", human_only=True)
def list_apps(context: Context, arguments: ListTokens) -> Page[AppSummary]:
    listed, now = _listed(context, arguments.user), context.now()
    working = [each for each, _ in listed if not each.revoked_at and (not each.expires_at or each.expires_at > now)]
    # Agents do not use the login, so it may well expire under them. It must still be there to revoke.
    shown = {each.id for each in working} | {each.login_id for each in working}
    found = [
        AppSummary(**dict(summary), client_id=app.client_id, redirect_uri=app.redirect_uri)
        for summary, app in listed
        if app and summary.id in shown
    ]
    return page_of(found, arguments.cursor, arguments.limit)


@operation(
    Effect.MANAGE,
    "Revoke a token or an authorised app, and the tokens that it made, from their next request on. "
    "To replace a token, revoke it with the new one, which is spared.",
    idempotent=True,
)
def revoke_token(context: Context, arguments: RevokeToken) -> TokenSummary:
    with context.database.write() as connection:
        found = tokens.find(connection, user_id=context.caller.user_id, token_id=one_line(arguments.id))
        if not found:
            # What was given may be a secret, so it is not repeated.
            raise NotFound("There is no token with that id.", "Give an id from the token list, such as tok_….")
        (token, user), asking = found[0], context.caller.token
        made = tokens.revoke(connection, token.id, context.now(), by=asking.id if asking else None)
        context.audit(connection, "revoke_token", user=user.name, token=token.id)
        for each in made:
            context.audit(connection, "revoke_token", user=user.name, token=each, parent=token.id)
        return _summary(connection, *tokens.find(connection, token_id=token.id)[0])


def checked_toolsets(names: list[str] | None) -> list[str]:
    """None is no choice, and gives the empty list that stands for the default."""
    if names is None:
        return []
    if not names:
        raise Invalid("No toolset is chosen.", "Choose at least one, such as core.")
    chosen = list(dict.fromkeys(each for name in names for each in (ALL_TOOLSETS if name == "all" else [name])))
    if unknown := [name for name in chosen if name not in TOOLSETS]:
        raise Invalid(f"There is no toolset {quoted(unknown[0])}.", f"Choose from all, {', '.join(TOOLSETS)}.")
    if "chatgpt" in chosen and len(chosen) > 1:
        raise Invalid("The chatgpt toolset has its own search, so it is used alone.", "Make a separate token for it.")
    return chosen


def _listed(context: Context, name: str | None) -> list[tuple[TokenSummary, oauth.App | None]]:
    require_full_rights(context)
    context.services.part(AuditBuffer).flush()
    with context.database.read() as connection:
        user_id = None if context.caller.is_shell and not name else subject(context, connection, name).id
        found, apps = tokens.find(connection, user_id=user_id), oauth.apps_by_token(connection, user_id)
        return [(_summary(connection, token, user), apps.get(token.id)) for token, user in found]


def _summary(connection: Connection, token: Token, user: Account) -> TokenSummary:
    names = None
    if token.vault_ids:
        readable = {
            each.record.id: each.record.full_name for each in reachable(connection, Caller(user, token, "shell"))
        }
        names = [readable[vault_id] for vault_id in token.vault_ids if vault_id in readable]
    shown = {name: getattr(token, name) for name in TokenSummary.model_fields if hasattr(token, name)}
    return TokenSummary(**shown | {"toolsets": token.toolsets or ["core"]}, user=user.name, vaults=names)
