"""Who may manage what. A server admin manages accounts, but has no way into a team or a vault."""

from collections.abc import Iterator
from contextlib import contextmanager

from keepyard.access.names import checked_email, checked_name
from keepyard.access.permissions import reachable
from keepyard.db import accounts, audit_search, vaults
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.vaults import VaultRecord
from keepyard.errors import Conflict, Forbidden, Invalid, NotFound, quoted
from keepyard.operations.common.services import Context
from keepyard.settings import Settings


def is_server_admin(context: Context) -> bool:
    return context.caller.is_shell or (context.user.is_admin and not context.caller.narrowed)


def require_server_admin(context: Context) -> None:
    require_full_rights(context)
    if not is_server_admin(context):
        raise Forbidden("Only a server admin can do this.", "Ask one.")


def require_full_rights(context: Context) -> None:
    """For reading what spans a user's vaults, which a narrowed token must not learn of."""
    if context.caller.narrowed:
        raise Forbidden("A narrowed token cannot see how access is managed.", "Use a full one.")


def leads(context: Context, connection: Connection, team: str) -> bool:
    return context.caller.is_shell or accounts.teams_of(connection, context.user.id).get(team) == "admin"


def acts_for(context: Context, connection: Connection, name: str) -> bool:
    """Whether the caller is this user, an admin of this team, or the shell."""
    return leads(context, connection, name) or name == context.user.name


def principals(connection: Connection, account: Account) -> list[Account]:
    """Who acts for an account: the user, or the team's admins."""
    if account.kind == "user":
        return [account]
    return [user for user, role in accounts.members(connection, account.id) if role == "admin"]


def require_owner(context: Context, connection: Connection, record: VaultRecord, doing: str) -> None:
    """For what takes a vault from its owner, which the admin role does not allow."""
    if not acts_for(context, connection, record.owner):
        owner = owner_of(connection, record)
        who = owner.name if owner.kind == "user" else f"an admin of {owner.name}"
        remedy = "That account is deleted, so ask the server's operator." if owner.deleted_at else f"Ask {who}."
        raise Forbidden(f"Only the owner of {record.full_name} can {doing}.", remedy)


def owner_of(connection: Connection, record: VaultRecord) -> Account:
    """It may be a deleted user, whose shared vaults can outlast them."""
    owner = accounts.with_id(connection, record.owner_id)
    assert owner
    return owner


def open_offer(connection: Connection, record: VaultRecord) -> Account | None:
    """Who may take the vault over. An offer lapses with its maker's right to make it."""
    if not record.offered_to:
        return None
    owners = principals(connection, owner_of(connection, record))
    stands = any(user.id == record.offered_by and not user.disabled_at for user in owners)
    return accounts.with_id(connection, record.offered_to) if stands else None


def account_named(
    connection: Connection, name: str, kind: str | None = None, *, asker_id: str | None = None
) -> Account:
    """By its name or, for a user, by their email address. `asker_id` also finds those whom that member invited."""
    what = kind or "user or team"
    if "@" in name and kind != "team":
        return _with_email(connection, checked_email(name.strip()), asker_id)
    account = accounts.named(connection, checked_name(name, what))
    if account is None or account.deleted_at:
        raise NotFound(f"There is no {what} {quoted(name)}.", "Check the name, or add them first.")
    if kind and account.kind != kind:
        raise Invalid(f"{account.name} is a {account.kind}, and this needs a {kind}.", f"Name a {kind}.")
    return account


def _with_email(connection: Connection, email: str, asker_id: str | None) -> Account:
    # Any member can type an address, so that alone must not draw in what others mean for its owner.
    users = [
        user
        for user in accounts.with_email(connection, email)
        if user.email_standing != "claimed" or (asker_id and user.email_typed_by == asker_id)
    ]
    if not users:
        remedy = (
            "Give their user name. Someone who was invited has to accept the invitation first, "
            "and an address that only another member typed finds no one."
        )
        raise NotFound(f"No one here is known by the address {quoted(email)}.", remedy)
    if len(users) > 1:
        raise Invalid(f"Several people have the address {quoted(email)}.", "Give the person's user name.")
    return users[0]


def require_unused(connection: Connection, name: str) -> None:
    if accounts.named(connection, name):
        raise name_taken(name)


def is_reserved(connection: Connection, settings: Settings, name: str, taker_id: str | None = None) -> bool:
    """Whether the name would let a member who takes it feed people's agents unasked.

    The provider puts people in the teams that groups are mapped to. And people's settings and projects may still name
    a deleted team's vaults, so only whoever deleted it may have its name again.
    """
    mapped = {team.strip().lower() for team in settings.oidc_teams.values()}
    deleters = audit_search.team_deleters(connection, name)
    return name in mapped or any(each is None or each != taker_id for each in deleters)


def name_taken(name: str) -> Conflict:
    return Conflict(f"The name {name} is taken.", "Choose another.", "already_exists")


def subject(context: Context, connection: Connection, name: str | None) -> Account:
    """The user whom a personal operation concerns. Only the shell acts for others."""
    if not name or (context.caller.user and name.lower() == context.caller.user.name):
        return context.user
    if not context.caller.is_shell:
        raise Forbidden("You can do this only for yourself.", "Leave out the user.")
    return account_named(connection, name, "user")


def new_owner(context: Context, connection: Connection, name: str) -> Account:
    """An owner whose vaults the caller can all see, since a clash of names would otherwise reveal one."""
    if not acts_for(context, connection, name):
        raise Forbidden(
            "You can put a vault only under your own name, or that of a team of which you are an admin.",
            "Create it under your own name, then transfer it.",
        )
    return account_named(connection, name)


@contextmanager
def keeping_admins(context: Context) -> Iterator[Connection]:
    """A transaction that is undone if it leaves a vault or a team without the last admin that it had."""
    with context.database.write() as connection:
        accounts.serialise(connection)
        before = vaults.administered(connection)
        known = {access.record.id: access.record.full_name for access in reachable(connection, context.caller)}
        yield connection
        if lost := before - vaults.administered(connection):
            teams = [f"the team {team.name}" for team in accounts.every(connection, "team") if team.id in lost]
            what = min(teams or [known[each] for each in lost if each in known] or ["a vault"])
            raise Conflict(f"That would leave {what} with no admin.", "Make another admin first.")
