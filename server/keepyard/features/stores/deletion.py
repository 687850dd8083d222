"""Deleting a store whole: its records, its repository and every copy of its content."""

from keepyard.db.vaults import Role
from keepyard.features.stores.opening import reach_store, require_whole_store
from keepyard.features.stores.shapes import InStore, Receipt
from keepyard.operations.admin.authority import require_owner
from keepyard.operations.admin.vault_removal import remove_vault
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context


@operation(Effect.CHANGE, "Delete a memory store with all of its memories and versions, for good.", human_only=True)
def delete_memory_store(context: Context, arguments: InStore) -> Receipt:
    access = reach_store(context, arguments.store)
    require_whole_store(context, access, Role.ADMIN)
    with context.database.read() as connection:
        require_owner(context, connection, access.record, "delete it")
    store_id = access.record.id
    remove_vault(context, access.record)
    return Receipt(id=store_id, type="memory_store_deleted")
