"""From a store's id to its vault, with records that are as new as its branch."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from keepyard.access import permissions
from keepyard.access.permissions import Access
from keepyard.db import vaults
from keepyard.db.engine import Database
from keepyard.db.vaults import Role
from keepyard.errors import Forbidden, KeepyardError, NotFound, quoted
from keepyard.features.stores.db import memory_stores
from keepyard.features.stores.kind import STORE
from keepyard.features.stores.recording import reconcile
from keepyard.features.stores.rules import require_unarchived, require_writable_mount
from keepyard.features.stores.shapes import InStore
from keepyard.operations.common.call import Invocation, Proceed
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Result
from keepyard.vault import transaction
from keepyard.vault.gate import Writing
from keepyard.vault.handle import Vault
from keepyard.vault.lock import VaultBusy
from keepyard.vault.storage import Storage

_READ_PATIENCE = 0.05


def require_toolset(context: Context) -> None:
    token = context.caller.token
    if token and token.toolsets and not {"core", "stores"} & set(token.toolsets):
        raise Forbidden(
            "This token does not have the stores toolset.",
            hint="Use one made with --toolsets stores.",
            reason="missing_toolset",
        )


def reach_store(context: Context, store_id: str) -> Access:
    """A store that the caller may not read fails exactly as an absent one does."""
    require_toolset(context)
    with context.database.read() as connection:
        access = permissions.reach_id(connection, context.caller, store_id)
    if access is None or access.record.kind != STORE.name:
        raise no_store(store_id)
    return access


def no_store(store_id: str) -> NotFound:
    return NotFound(f"There is no memory store {quoted(store_id)}.", "List the stores to see their ids.")


@contextmanager
def _unless_deleted(database: Database, store_id: str) -> Iterator[None]:
    """Whatever breaks because the store was deleted meanwhile fails as it would have a moment later."""
    try:
        yield
    except Exception as error:
        if isinstance(error, KeepyardError) and error.code < 500:
            raise
        with database.read() as connection:
            if vaults.with_id(connection, store_id):
                raise
        raise no_store(store_id) from None


def outlive_deletion(invocation: Invocation, proceed: Proceed) -> Result:
    arguments, vault = invocation.arguments, invocation.vault
    if isinstance(arguments, InStore):
        store_id = arguments.store
    elif vault and vault.storage.kind is STORE:
        store_id = vault.record.id
    else:
        return proceed(invocation)
    with _unless_deleted(invocation.context.database, store_id):
        return proceed(invocation)


def open_store(context: Context, store_id: str) -> Vault:
    with _unless_deleted(context.database, store_id):
        vault = context.open(reach_store(context, store_id))
        # When a writer holds the lock, its change is not acknowledged yet, and it brings the records up to date itself.
        with suppress(VaultBusy):
            if _is_behind(vault.storage):
                with transaction.locked(vault.storage, _READ_PATIENCE):
                    catch_up(vault.storage)
    return vault


@contextmanager
def changing(vault: Vault, *, deleting: bool = False) -> Iterator[Writing]:
    """Hold the store still. Deleting is the one change that an archived store allows."""
    access = replace(vault.access, record=replace(vault.record, archived_at=None))
    access.require(Role.WRITER)
    with vault.storage.database.read() as connection:
        require_writable_mount(connection, access)
        if not deleting:
            require_unarchived(connection, vault.record.id)
    with _unless_deleted(vault.storage.database, vault.record.id), Vault(access, vault.storage).writing() as writing:
        catch_up(vault.storage)
        yield writing


def catch_up(storage: Storage) -> None:
    """The vault's lock must be held."""
    if _is_behind(storage):
        with storage.database.write(storage.fence) as connection:
            reconcile(connection, storage, storage.repository.head())


def require_whole_store(context: Context, access: Access, role: Role) -> None:
    """For a change to the store itself, which a token that may write only part of it cannot make."""
    access.require(role if role is Role.ADMIN else Role.READER)
    replace(access, record=replace(access.record, archived_at=None)).require(Role.WRITER)
    if context.caller.token and context.caller.token.folders:
        raise Forbidden("A token that is limited to some folders cannot change a whole store.", "Use a full one.")
    with context.database.read() as connection:
        require_writable_mount(connection, access)


def _is_behind(storage: Storage) -> bool:
    with storage.database.read() as connection:
        return memory_stores.recorded_head(connection, storage.id) != storage.repository.head()
