"""A deleted vault waits, unseen, for its owner to restore it, and is then erased."""

import threading
from datetime import datetime, timedelta
from functools import partial

from pydantic import Field

from keepyard.access.caller import Caller
from keepyard.access.names import split_vault_name
from keepyard.access.permissions import current, reach
from keepyard.db import accounts, vaults
from keepyard.db.engine import Connection
from keepyard.db.vaults import Role, VaultRecord
from keepyard.errors import Conflict, Invalid, NotFound, quoted
from keepyard.logs import log_failure
from keepyard.operations.admin.authority import owner_of, require_full_rights, require_owner
from keepyard.operations.admin.users import Listing
from keepyard.operations.admin.vault_removal import remove_vault, without_writers
from keepyard.operations.admin.vaults import VaultDetails, details_of
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context, Services
from keepyard.operations.common.shapes import Arguments, Page, Result, Timestamp, page_of

RESTORABLE_FOR = timedelta(days=30)


class DeleteVault(Arguments):
    vault: str = Field(min_length=1)
    """Required, so that leaving it out cannot mean the default vault."""


class WhichDeleted(Arguments):
    id: str = Field(description="From the list of deleted vaults. If only one had the name, owner/name works too.")


class RestoreVault(WhichDeleted):
    name: str | None = Field(None, description="Another name, without the owner. Default: the one that it had.")


class DeletedVault(Result):
    id: str
    name: str
    kind: str
    deleted_at: Timestamp
    restorable_until: Timestamp


class ErasedVault(Result):
    id: str
    name: str


@operation(Effect.MANAGE, "As its owner, delete a vault. You can restore it for 30 days, and then it is erased.")
def delete_vault(context: Context, arguments: DeleteVault) -> DeletedVault:
    access = context.access(arguments.vault)
    with context.database.read() as connection:
        require_owner(context, connection, access.record, "delete it")
    with without_writers(context.services, access.record.id) as fences, context.database.write(*fences) as connection:
        accounts.serialise(connection)
        record, now = current(connection, access), context.now()
        require_owner(context, connection, record, "delete it")
        set_aside(context, connection, record, now)
    context.services.vaults.forget(record.id)
    return _described(record, now)


@operation(Effect.READ, "List the deleted vaults that you can restore, the latest first.", human_only=True)
def list_deleted_vaults(context: Context, arguments: Listing) -> Page[DeletedVault]:
    require_full_rights(context)
    with context.database.read() as connection:
        found = [_described(each, each.deleted_at) for each in restorable(context, connection) if each.deleted_at]
    return page_of(found, arguments.cursor, arguments.limit)


@operation(Effect.MANAGE, "Bring back a deleted vault of yours, with its history, grants and settings.")
def restore_vault(context: Context, arguments: RestoreVault) -> VaultDetails:
    with context.database.write() as connection:
        accounts.serialise(connection)
        record = _chosen(restorable(context, connection), arguments.id)
        if (owner := owner_of(connection, record)).deleted_at and not vaults.grants_on(connection, record.id):
            remedy = f"Restore that first, with `keepyard user restore {owner.name}`."
            raise Conflict(f"The account that owns {record.full_name} is deleted.", remedy)
        wanted = arguments.name or record.full_name
        owner_name, name = split_vault_name(wanted if "/" in wanted else f"{record.owner}/{wanted}")
        if owner_name != record.owner:
            raise Invalid("Restoring a vault does not change its owner.", "Transfer it afterwards.").about("name")
        if vaults.named(connection, record.owner, name):
            taken = f"Another vault is now called {record.owner}/{name}."
            raise Conflict(taken, "Restore this one under another name.", "already_exists").about("name")
        bring_back(context, connection, record, name)
        return details_of(connection, reach(connection, context.caller, f"{record.owner}/{name}"))


@operation(Effect.MANAGE, "Erase a deleted vault of yours now. This cannot be undone.")
def erase_vault(context: Context, arguments: WhichDeleted) -> ErasedVault:
    with context.database.read() as connection:
        record = _chosen(_owned(context, connection), arguments.id)
    remove_vault(context, record, lambda connection: _chosen(_owned(context, connection), record.id))
    return ErasedVault(id=record.id, name=record.full_name)


def erase_expired(services: Services, stop: threading.Event) -> None:
    context = Context(services, Caller.shell())
    with context.database.read() as connection:
        expired = _expired(context, connection)
    for record in expired:
        if stop.is_set():
            return
        try:
            remove_vault(context, record, partial(_require_expired, context, record.id))
        except Exception as error:
            log_failure("a deleted vault could not be erased", error, vault=record.id)


def set_aside(context: Context, connection: Connection, record: VaultRecord, now: datetime) -> None:
    """The caller holds the vault's lock, and has checked who may do this."""
    vaults.mark_deleted(connection, record, now)
    context.audit(connection, "delete_vault", record.id, vault=record.full_name)


def bring_back(context: Context, connection: Connection, record: VaultRecord, name: str) -> None:
    vaults.mark_restored(connection, record.id, name)
    if (owner := owner_of(connection, record)).kind == "user" and not owner.deleted_at:
        vaults.set_grant(connection, record.id, owner.id, Role.ADMIN)
    context.audit(connection, "restore_vault", record.id, vault=f"{record.owner}/{name}")


def restorable(context: Context, connection: Connection) -> list[VaultRecord]:
    return [record for record in _owned(context, connection) if not _is_expired(context, record)]


def _owned(context: Context, connection: Connection) -> list[VaultRecord]:
    found = vaults.deleted(connection)
    if context.caller.is_shell:
        return found
    led = {team for team, role in accounts.teams_of(connection, context.user.id).items() if role == "admin"}
    return [record for record in found if record.owner_id == context.user.id or record.owner in led]


def _is_expired(context: Context, record: VaultRecord) -> bool:
    return record.deleted_at is not None and record.deleted_at + RESTORABLE_FOR <= context.now()


def _expired(context: Context, connection: Connection) -> list[VaultRecord]:
    return [record for record in vaults.deleted(connection) if _is_expired(context, record)]


def _require_expired(context: Context, vault_id: str, connection: Connection) -> None:
    _chosen(_expired(context, connection), vault_id)


def _chosen(records: list[VaultRecord], given: str) -> VaultRecord:
    found = [record for record in records if given.strip().lower() in (record.id, record.full_name)]
    if not found:
        remedy = "Look in the list of deleted vaults. Each stays there for 30 days."
        raise NotFound(f"You have no deleted vault {quoted(given)}.", remedy, "unknown_vault")
    if len(found) > 1:
        remedy = f"Give one of their ids, which are, the latest first: {', '.join(each.id for each in found)}."
        raise Conflict(f"{len(found)} deleted vaults were called {found[0].full_name}.", remedy)
    return found[0]


def _described(record: VaultRecord, at: datetime) -> DeletedVault:
    return DeletedVault(
        id=record.id, name=record.full_name, kind=record.kind, deleted_at=at, restorable_until=at + RESTORABLE_FOR
    )
