"""Ranked search."""

from pydantic import Field

from keepyard.index import search as embedded
from keepyard.operations.registry import Effect, operation
from keepyard.operations.services import Context
from keepyard.operations.shapes import InVault, Page, Result, make_cursor, read_offset
from keepyard.paths import vault_folder
from keepyard.vault.handle import Vault


class Search(InVault):
    query: str = Field(max_length=10_000)
    folder: str = ""
    limit: int = Field(20, ge=1, le=200)
    cursor: str | None = None


class Hit(Result):
    path: str
    title: str
    score: float
    snippet: str


@operation(Effect.READ, "Find notes by their name, title, tags, properties and text, best first.", "core")
def search(context: Context, vault: Vault, arguments: Search) -> Page[Hit]:
    offset = read_offset(arguments.cursor)
    folder = vault_folder(arguments.folder)
    found, total = vault.index.ask(embedded.search, arguments.query, folder, offset, arguments.limit)
    end = offset + len(found)
    return Page(
        items=[Hit(**hit._asdict()) for hit in found], total=total, cursor=make_cursor(end) if end < total else None
    )
