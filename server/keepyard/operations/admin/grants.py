"""Roles on a vault."""

from typing import Literal

from keepyard.db import vaults
from keepyard.db.vaults import Role
from keepyard.errors import Conflict
from keepyard.operations.admin.authority import account_named, keeping_admins
from keepyard.operations.admin.users import Listing
from keepyard.operations.registry import Effect, operation
from keepyard.operations.services import Context
from keepyard.operations.shapes import InVault, Page, Result, page_of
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


@operation(Effect.READ, "List who has a role on a vault. An owning team's admins are its admins too.", human_only=True)
def list_grants(context: Context, vault: Vault, arguments: ListGrants) -> Page[Granted]:
    with context.database.read() as connection:
        found = vaults.grants_on(connection, vault.record.id)
    rows = [Granted(vault=vault.record.full_name, to=who.name, kind=who.kind, role=str(role)) for who, role in found]
    return page_of(rows, arguments.cursor, arguments.limit)


@operation(Effect.MANAGE, "Give a user or team a role on a vault, replacing any that they had.", idempotent=True)
def grant(context: Context, vault: Vault, arguments: Grant) -> Granted:
    return _set(context, vault, arguments.to, Role[arguments.role.upper()])


@operation(Effect.MANAGE, "Take a user's or team's role on a vault away, from their next request.", idempotent=True)
def revoke_grant(context: Context, vault: Vault, arguments: Grantee) -> Granted:
    return _set(context, vault, arguments.to, None)


def _set(context: Context, vault: Vault, to: str, role: Role | None) -> Granted:
    record, role_name = vault.record, str(role) if role else None
    with keeping_admins(context) as connection:
        account = account_named(connection, to)
        if account.id == record.owner_id and account.kind == "user" and role is not Role.ADMIN:
            raise Conflict(f"{account.name} owns {record.full_name}, so stays its admin.", "Transfer it first.")
        vaults.set_grant(connection, record.id, account.id, role)
        context.audit(connection, "grant" if role else "revoke_grant", record.id, to=account.name, role=role_name)
    return Granted(vault=record.full_name, to=account.name, kind=account.kind, role=role_name)
