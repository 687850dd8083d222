"""Vaults and their grants."""

from typing import Literal

from pydantic.json_schema import SkipJsonSchema

from keepyard.access.names import split_vault_name
from keepyard.access.permissions import Access, is_default
from keepyard.db import vaults
from keepyard.db.vaults import Role
from keepyard.errors import Conflict, Forbidden
from keepyard.index import listing
from keepyard.operations.admin.users import account_named
from keepyard.operations.admin.vault_creation import new_vault, require_free
from keepyard.operations.registry import Effect, operation
from keepyard.operations.services import Context
from keepyard.operations.shapes import Arguments, InVault, Limit, Page, Result, page_of
from keepyard.vault.creation import Progress
from keepyard.vault.handle import Vault

RoleName = Literal["reader", "writer", "admin"]


class ListVaults(Arguments):
    limit: Limit | None = None
    cursor: str | None = None


class VaultSummary(Result):
    name: str
    role: str
    default: bool
    writable: bool


class CreateVault(Arguments):
    name: str
    source: SkipJsonSchema[str | None] = None
    progress: SkipJsonSchema[Progress | None] = None


class CreatedVault(Result):
    name: str
    notes: int
    left_out: dict[str, str]


class Grant(InVault):
    to: str
    role: RoleName


class Granted(Result):
    vault: str
    to: str
    role: str


class Location(Result):
    path: str


def summary_of(access: Access) -> VaultSummary:
    writable = access.role >= Role.WRITER and not access.caller.read_only and not access.record.archived_at
    return VaultSummary(
        name=access.record.full_name, role=str(access.role), default=is_default(access), writable=writable
    )


@operation(Effect.READ, "List the vaults that you can read. Pass a name as `vault` to any other tool.", "core")
def list_vaults(context: Context, arguments: ListVaults) -> Page[VaultSummary]:
    return page_of([summary_of(access) for access in context.reachable()], arguments.cursor, arguments.limit)


@operation(Effect.MANAGE, "Create a vault named owner/name.")
def create_vault(context: Context, arguments: CreateVault) -> CreatedVault:
    owner_name, name = split_vault_name(arguments.name)
    if not context.caller.is_shell:
        if arguments.source is not None:
            raise Forbidden("Only the server's shell can import a folder or URL.", "Create the vault, then push to it.")
        if owner_name != context.user.name:
            raise Forbidden("You can create vaults only under your own name.", f"Name it {context.user.name}/{name}.")
    with context.database.read() as connection:
        owner = account_named(connection, owner_name)
        require_free(connection, owner, name)
    record, built = new_vault(context, owner, name, source=arguments.source, progress=arguments.progress)
    if arguments.progress:
        arguments.progress("Indexing", 0, None)
    _, notes = context.vault(record.full_name).index.ask(listing.notes, "", "", 1)
    return CreatedVault(name=record.full_name, notes=notes, left_out=built.left_out)


@operation(Effect.MANAGE, "Give a user or team a role on a vault, replacing any that they had.", idempotent=True)
def grant(context: Context, vault: Vault, arguments: Grant) -> Granted:
    with context.database.write() as connection:
        account = account_named(connection, arguments.to)
        vaults.set_grant(connection, vault.record.id, account.id, Role[arguments.role.upper()])
        if not vaults.has_admin(connection, vault.record.id):
            raise Conflict(f"That would leave {vault.record.full_name} with no admin.", "Make another admin first.")
        context.audit(connection, "grant", vault.record.id, to=account.name, role=arguments.role)
    return Granted(vault=vault.record.full_name, to=account.name, role=arguments.role)


@operation(Effect.MANAGE, "Where a vault's checkout is on the server.")
def vault_location(context: Context, vault: Vault, arguments: InVault) -> Location:
    if not context.caller.is_shell:
        raise Forbidden("Only the server's shell can see where a vault is kept.", "Clone it with git instead.")
    with context.database.write() as connection:
        context.audit(connection, "vault_location", vault.record.id)
    return Location(path=str(vault.store.checkout.root))
