"""Ranked search."""

from pydantic import Field

from keepyard.index import search as embedded
from keepyard.operations.finding.results import Hit, Hits
from keepyard.operations.registry import Effect, operation
from keepyard.operations.services import Context
from keepyard.operations.shapes import Arguments, InVault, make_cursor, read_offset
from keepyard.paths import vault_folder
from keepyard.vault.handle import Vault


class SearchVaults(Arguments):
    query: str = Field(max_length=10_000)
    folder: str = ""
    limit: int = Field(20, ge=1, le=200)
    cursor: str | None = None
    neighbours: bool = Field(False, description="Add each hit's linked notes.")
    facets: bool = False


class Search(SearchVaults, InVault):
    all_vaults: bool = False


@operation(Effect.READ, "Find notes by their name, title, tags, properties and text, best first.", "core")
def search(context: Context, vault: Vault, arguments: Search) -> Hits:
    return search_vaults.run(context, arguments) if arguments.all_vaults else _search([vault], arguments)


@operation(Effect.READ, "Search every vault that you can read.")
def search_vaults(context: Context, arguments: SearchVaults) -> Hits:
    return _search([context.open(access) for access in context.reachable()], arguments)


def _search(vaults: list[Vault], arguments: SearchVaults) -> Hits:
    offset, folder = read_offset(arguments.cursor), vault_folder(arguments.folder)
    end, hits, total = offset + arguments.limit, [], 0
    for vault in vaults:
        found, count = vault.index.ask(embedded.search, arguments.query, folder, 0, end)
        hits += [Hit(**hit._asdict(), vault=vault.record.full_name) for hit in found]
        total += count
    hits.sort(key=lambda hit: -hit.score)
    return Hits(
        items=hits[offset:end], total=total, cursor=make_cursor(end) if end < total else None, engine="embedded"
    )
