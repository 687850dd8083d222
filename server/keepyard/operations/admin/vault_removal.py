"""Erasing a vault for good. Only its audit rows remain, without the names of its files."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from keepyard.db import accounts, deletions, vaults
from keepyard.db.engine import Connection
from keepyard.db.vaults import VaultRecord
from keepyard.durable import private_folder, sync_path
from keepyard.errors import Unavailable
from keepyard.fencing import Fence
from keepyard.git import archiving
from keepyard.operations.common.services import Context, Services
from keepyard.operations.purging.deleted import deleting, deletion_markers, finish_deletion
from keepyard.operations.purging.sweep import erase_cache
from keepyard.vault import transaction


@contextmanager
def without_writers(services: Services, *vault_ids: str) -> Iterator[list[Fence]]:
    """Hold the vaults' locks. One whose repository is lost takes no writes, and must still be possible to delete."""
    with ExitStack() as locks:
        yield [
            locks.enter_context(transaction.locked(services.vaults.open_aside(vault_id)))
            for vault_id in sorted(vault_ids)
            if archiving.opens(services.vaults.root(vault_id))
        ]


def remove_vault(context: Context, record: VaultRecord, check: Callable[[Connection], object] = lambda _: None) -> None:
    """Delete the records, then the folder and every copy. The caller has checked who may do this.

    `check` runs in the transaction that deletes the records, and may raise to call it off.
    """
    root = context.services.vaults.root(record.id)
    # The marker outlives the record, so that after a crash whatever is left is known to be nobody's.
    marker = private_folder(deletion_markers(context.services)) / record.id
    with without_writers(context.services, record.id) as fences, deleting(context.services, record.id):
        marker.touch(0o600)
        sync_path(marker.parent)
        with context.database.write(*fences) as connection:
            accounts.serialise(connection)
            check(connection)
            vaults.remove(connection, record.id)
            context.audit(connection, deletions.ACTION, record.id, vault=record.full_name)
        with suppress(FileNotFoundError):
            root.rename(root.with_name(f".{record.id}"))
    erase_cache(context.services, record.id, keep_locks=False)
    # The vault is gone whatever happens now, and a copy that is out of reach is tried again in the background.
    with suppress(Unavailable):
        finish_deletion(context.services, record.id)
