"""Tasks."""

from typing import Any

from keepyard.index import listing
from keepyard.operations.notes.listing import Paged
from keepyard.operations.registry import Effect, operation
from keepyard.operations.services import Context
from keepyard.operations.shapes import Page, page_of
from keepyard.vault.handle import Vault


@operation(Effect.READ, "List the tasks in tasks/*.json. A malformed file is skipped.", "core")
def list_tasks(context: Context, vault: Vault, arguments: Paged) -> Page[dict[str, Any]]:
    return page_of([task for _, task in vault.index.ask(listing.tasks)], arguments.cursor, arguments.limit)
