"""What a person's export needs of their memory stores, beyond the files."""

from keepyard.features.stores.db import memory_stores
from keepyard.operations.common.services import Context
from keepyard.operations.leaving.export import EXPORT_PARTS, ExportPart, Rows, folder_of, owned


def _stores(context: Context) -> Rows:
    records = owned(context)
    with context.database.read() as connection:
        found = memory_stores.with_ids(connection, [record.id for record in records])
    for record in records:
        if store := found.get(record.id):
            described = {"name": store.name, "description": store.description, "metadata": store.metadata}
            yield {"id": store.id, "folder": folder_of(record)} | described


PARTS = EXPORT_PARTS(ExportPart("memory-stores", "The memory stores among your vaults", _stores))
