"""Grants on a vault, and the role that they add up to for each person."""

from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from keepyard.access.permissions import current
from keepyard.db import accounts, vaults
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.vaults import Role, VaultRecord
from keepyard.errors import Conflict
from keepyard.operations.admin.authority import account_named, keeping_admins, require_owner
from keepyard.operations.admin.users import Listing
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault, Page, Result, optional, page_of
from keepyard.vault.handle import Vault

RoleName = Literal["reader", "writer", "admin"]


class ListGrants(InVault, Listing):
    pass


class Grantee(InVault):
    to: str


class Grant(Grantee):
    role: RoleName


class Granted(Result):
    vault: str
    to: str
    kind: Literal["user", "team"]
    role: str | None
    effective_role: str | None = optional("In a list, a user's role once their teams are counted.")


class RoleSource(Result):
    kind: Literal["owner", "grant", "team", "team_admin"]
    team: str | None = optional()
    role: str

    def __str__(self) -> str:
        return {
            "owner": "owner",
            "grant": f"{self.role} by their own grant",
            "team": f"{self.role} through the team {self.team}",
            "team_admin": f"admin of the owning team {self.team}",
        }[self.kind]


class PersonsAccess(Result):
    user: str
    role: str = Field(description="The highest that any of `sources` gives.")
    sources: list[RoleSource]
    disabled: bool


@dataclass(frozen=True, slots=True)
class _Held:
    user: Account
    role: Role
    kind: Literal["owner", "grant", "team", "team_admin"]
    team: str | None = None


class Readers(Result):
    users: list[str]


@operation(Effect.READ, "Name the people who can read a vault, such as to assign a task to one.", human_only=True)
def list_readers(context: Context, vault: Vault, arguments: InVault) -> Readers:
    with context.database.read() as connection:
        found = roles_on(connection, vault.record)
    return Readers(users=sorted(name for name, held in found.items() if held[0].user.disabled_at is None))


@operation(Effect.READ, "List the grants on a vault. An owning team's admins are its admins too.", human_only=True)
def list_grants(context: Context, vault: Vault, arguments: ListGrants) -> Page[Granted]:
    with context.database.read() as connection:
        found = vaults.grants_on(connection, vault.record.id)
        effective = {name: str(held[0].role) for name, held in roles_on(connection, vault.record).items()}
    name = vault.record.full_name
    rows = [
        Granted(vault=name, to=who.name, kind=who.kind, role=str(role), effective_role=effective.get(who.name))
        for who, role in found
    ]
    return page_of(rows, arguments.cursor, arguments.limit)


@operation(Effect.READ, "List each person's effective role on a vault, and where it comes from.", human_only=True)
def list_access(context: Context, vault: Vault, arguments: ListGrants) -> Page[PersonsAccess]:
    with context.database.read() as connection:
        found = roles_on(connection, vault.record)
    rows = [
        PersonsAccess(
            user=name,
            role=str(held[0].role),
            sources=[RoleSource(kind=each.kind, team=each.team, role=str(each.role)) for each in held],
            disabled=held[0].user.disabled_at is not None,
        )
        for name, held in sorted(found.items())
    ]
    return page_of(rows, arguments.cursor, arguments.limit)


@operation(
    Effect.MANAGE,
    "Give a user or team a role on a vault, replacing any that they had. A 409 if a team gives the user a higher one.",
    idempotent=True,
)
def grant(context: Context, vault: Vault, arguments: Grant) -> Granted:
    return _set(context, vault, arguments.to, Role[arguments.role.upper()])


@operation(
    Effect.MANAGE,
    "Take a user's or team's role on a vault away, from their next request. A 409 if a team gives the user one.",
    idempotent=True,
)
def revoke_grant(context: Context, vault: Vault, arguments: Grantee) -> Granted:
    return _set(context, vault, arguments.to, None)


def _set(context: Context, vault: Vault, to: str, role: Role | None) -> Granted:
    role_name = str(role) if role else None
    with keeping_admins(context) as connection:
        record = current(connection, vault.access)
        account = account_named(connection, to, asker_id=context.caller.user_id)
        if account.kind == "user":
            _require_effect(connection, record, account, role)
        elif account.id == record.owner_id and _lowers(connection, record, account, role):
            require_owner(context, connection, record, "lower its own team's role")
        vaults.set_grant(connection, record.id, account.id, role)
        if account.id == record.offered_to and role is not Role.ADMIN:
            vaults.change(connection, record.id, offered_to=None, offered_by=None)
        context.audit(connection, "grant" if role else "revoke_grant", record.id, to=account.name, role=role_name)
    return Granted(vault=record.full_name, to=account.name, kind=account.kind, role=role_name)


def _lowers(connection: Connection, record: VaultRecord, account: Account, role: Role | None) -> bool:
    return any(who.id == account.id and held > (role or 0) for who, held in vaults.grants_on(connection, record.id))


def _require_effect(connection: Connection, record: VaultRecord, user: Account, role: Role | None) -> None:
    """Refuse a change that would leave the user with more than it says."""
    if user.id == record.owner_id and role is not Role.ADMIN:
        raise Conflict(f"{user.name} owns {record.full_name}, so stays its admin.", "Transfer it first.")
    higher = [each for each in roles_on(connection, record).get(user.name, []) if each.team and each.role > (role or 0)]
    if not higher:
        return
    teams = list(dict.fromkeys(each.team for each in higher if each.team))
    named = f"the team{'s' if len(teams) > 1 else ''} {' and '.join(teams)}"
    if any(each.kind == "team_admin" for each in higher):
        remedy = f"Admins of {record.owner} are admins of its vaults. Make {user.name} a plain member, or remove them"
    else:
        remedy = f"Take {user.name} out of {named}, or {'lower' if role else 'remove'} that role on this vault"
    raise Conflict(
        f"Nothing was changed: {user.name} would keep the {higher[0].role} role on {record.full_name} through {named}.",
        f"{remedy}, then try again.",
        teams=teams,
    )


def roles_on(connection: Connection, record: VaultRecord) -> dict[str, list[_Held]]:
    """By user name, every way in which they have a role, the highest first."""
    owning = accounts.members(connection, record.owner_id)
    found = [_Held(user, Role.ADMIN, "team_admin", record.owner) for user, rank in owning if rank == "admin"]
    for account, role in vaults.grants_on(connection, record.id):
        if account.kind == "user":
            found.append(_Held(account, role, "owner" if account.id == record.owner_id else "grant"))
        else:
            found += [_Held(user, role, "team", account.name) for user, _ in accounts.members(connection, account.id)]
    by_user: dict[str, list[_Held]] = {}
    for held in sorted(found, key=lambda held: -held.role):
        by_user.setdefault(held.user.name, []).append(held)
    return by_user
