"""Ranked search."""

from collections import Counter
from collections.abc import Sequence

from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from keepyard.access.permissions import Access
from keepyard.formats.marks import Marker
from keepyard.formats.passages import excerpt, plain
from keepyard.index import excerpts, standings
from keepyard.operations.common.as_of import AsOf, as_of
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments, InVault
from keepyard.operations.common.successors import successor_of
from keepyard.operations.search.engine import SearchResults, VaultMatch, filter_warnings
from keepyard.operations.search.exact import search_exactly
from keepyard.operations.search.reranking import Place
from keepyard.operations.search.results import Count, Facets, Hit, Hits, Neighbour
from keepyard.operations.search.retired_last import find_page
from keepyard.paths import vault_folder
from keepyard.vault.handle import Vault

_SNIPPET_CHARACTERS, _NEIGHBOURS, _FACET_VALUES = 300, 10, 30


class SearchVaults(Arguments):
    query: str = Field(max_length=10_000)
    folder: str = ""
    limit: int = Field(20, ge=1, le=200)
    cursor: str | None = None
    neighbours: bool = Field(False, description="Add each hit's linked notes.")
    facets: bool = False
    exact: bool = Field(False, description="Find the query as it is, and give the lines.")
    regex: bool = False
    typing: SkipJsonSchema[bool] = False
    """Set while a person types, when the next key would come before a reranking was done."""


class Search(SearchVaults, InVault):
    all_vaults: bool = False
    as_of: AsOf = None


@operation(
    Effect.READ,
    'Find notes by keywords or a whole question, best first. The query may hold "a phrase", -word, tag:x, path:x, '
    "property:value, rating:>3, after:2026-01-31, by:agent or by:human.",
    "core",
)
def search(context: Context, vault: Vault, arguments: Search) -> Hits:
    context, vault = as_of(context, vault, arguments.as_of)
    return search_in(context, context.reachable() if arguments.all_vaults else [vault.access], arguments)


@operation(Effect.READ, "Search every vault that you can read.")
def search_vaults(context: Context, arguments: SearchVaults) -> Hits:
    return search_in(context, context.reachable(), arguments)


def search_in(context: Context, accesses: Sequence[Access], arguments: SearchVaults) -> Hits:
    (offset, order), folder = Place.of(arguments.cursor), vault_folder(arguments.folder)
    end = offset + arguments.limit
    if arguments.exact or arguments.regex:
        return search_exactly(context, accesses, arguments.query, folder, range(offset, end), is_regex=arguments.regex)
    order = () if order is None and arguments.typing else order
    results = find_page(context, accesses, arguments.query, slice(offset, end), folder, order, facets=arguments.facets)
    marker = Marker(stems := results.expanded.stems)
    page = results.shown(results.ranked)
    return Hits(
        items=[_hit(context, found, shown, marker, arguments.neighbours) for found, shown in page],
        total=results.total,
        cursor=Place(end, results.order).cursor if end < results.total else None,
        engine=results.engine,
        semantic=results.semantic,
        facets=_facets(results) if arguments.facets else None,
        warnings=filter_warnings(context, accesses, results.expanded.query) or None,
        stems=stems,
    )


def _hit(context: Context, found: VaultMatch, shown: excerpts.Excerpt, marker: Marker, with_neighbours: bool) -> Hit:
    (vault, path), passage = found.key, next(iter(shown.passages), None)
    snippet = excerpt(passage, marker, _SNIPPET_CHARACTERS) if passage else ""
    linked = found.vault.index.ask(excerpts.neighbours, path, _NEIGHBOURS) if with_neighbours else None
    # A note that no longer holds has no score.
    entry = None if found.match.score else found.vault.index.ask(standings.entries, [path]).get(path)
    return Hit(
        path=path,
        title=shown.title,
        score=float(f"{found.match.score:.6g}"),
        snippet=snippet,
        heading=(passage and plain(passage.heading)) or None,
        vault=vault,
        neighbours=None if linked is None else [Neighbour(path=a, title=b, link=c) for a, b, c in linked],
        superseded_by=successor_of(found.vault, path) if entry and entry.standing.successor else None,
        expired=bool(entry and entry.standing.is_expired(context.now())) or None,
    )


def _facets(results: SearchResults) -> Facets:
    def commonest(counts: Counter[str]) -> list[Count]:
        ordered = sorted((+counts).items(), key=lambda item: (-item[1], item[0]))
        return [Count(value=value, count=count) for value, count in ordered[:_FACET_VALUES]]

    return Facets(tags=commonest(results.tags), folders=commonest(results.folders), vaults=commonest(results.vaults))
