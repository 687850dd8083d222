"""Deleting a vault whole. Only its audit rows remain."""

import shutil
from collections.abc import Callable

from keepyard.db import vaults
from keepyard.db.engine import Connection
from keepyard.operations.services import Context
from keepyard.vault import landing
from keepyard.vault.handle import Vault


def remove_vault(context: Context, vault: Vault, before: Callable[[Connection], None] = lambda _: None) -> None:
    """Delete the records, then the folder and the caches. The caller has checked who may do this.

    `before` runs in the transaction that deletes the records.
    """
    record, stores = vault.record, context.services.stores
    root = stores.root(record.id)
    doomed = root.with_name(f".{record.id}")
    with landing.locked(vault.store):
        with context.database.write() as connection:
            before(connection)
            vaults.remove(connection, record.id)
            context.audit(connection, "delete_vault", record.id, vault=record.full_name)
        root.rename(doomed)
    stores.forget(record.id)
    for path in (doomed, *context.settings.cache_folder.glob(f"*/{record.id}*")):
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
