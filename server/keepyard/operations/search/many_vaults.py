"""A short query over many vaults. Meilisearch ranks and counts, and only the vaults on the page are opened."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import or_
from typing import NamedTuple

from keepyard.access.permissions import Access
from keepyard.formats.query import Query, parse_query
from keepyard.index import meili_queries, search, standings
from keepyard.index.filters import among
from keepyard.index.meili import Scope, document_id
from keepyard.index.meili_queries import Found
from keepyard.index.query_expansion import expand
from keepyard.index.search import Match
from keepyard.operations.common.services import Context
from keepyard.operations.search.engine import SearchResults, VaultMatch
from keepyard.operations.search.meili_search import MOST_UNSEEN, is_plain, present_indexer
from keepyard.operations.search.meili_sync import MeiliIndexer

_FEW_VAULTS = 8
_VOCABULARIES = 3
"""How many of the page's vaults are asked what a mistyped or unfinished word stands for, to mark it in snippets."""


class _Asked(NamedTuple):
    whole: list[Found]
    """The matches of all the words."""
    partial: list[Found]
    """Those of each word, rarest first."""
    unseen: dict[str, set[str]]
    """By vault, the paths that were left out because Meilisearch has yet to be given them."""
    retiring: set[str]
    """The vaults that have superseded or expired notes."""
    inflecting: set[str]
    """A few vaults that may have one of the words in another form, which Meilisearch would miss."""


def find_in_many(
    context: Context, accesses: Sequence[Access], text: str, page: slice, *, facets: bool, retired: bool = False
) -> SearchResults | None:
    """Only `ranked[page]` is sure to be opened and filled. None if this search must look inside each vault.

    It finds the notes that still hold, or with `retired` the superseded and expired ones.
    """
    if (indexer := present_indexer(context)) is None or not (retired or len(accesses) > _FEW_VAULTS):
        return None
    query = parse_query(text, lambda _: True, context.today())
    if query.filters or not meili_queries.is_short(query):
        return None
    by_id = {access.record.id: access for access in accesses}
    counted = ["vault", "tags", "folder"] if facets else []
    scope = Scope(list(by_id), at=context.now(), retired=retired)
    if (asked := _ask(context, indexer, by_id, scope, query, page.stop, counted)) is None:
        return None
    whole, partial, unseen, retiring, inflecting = asked
    notes = list(dict.fromkeys(note for tier in (*whole, *partial) for note in tier.notes))
    if not (notes or retired):
        return None
    homes = list(dict.fromkeys(vault_id for vault_id, _ in notes[: page.stop]))[:_VOCABULARIES]
    expanded = expand(query, [context.open(by_id[each]).index for each in {*homes, *inflecting, *unseen}])
    if not (retired or is_plain(expanded)):
        return None
    results = SearchResults(expanded, "meilisearch", retiring=[by_id[each] for each in sorted({*retiring, *unseen})])
    fresh: list[tuple[str, Match]] = []
    for vault_id, paths in unseen.items():
        index = context.open(by_id[vault_id]).index
        within = among(paths).also((standings.retired if retired else standings.current)(context.now()))
        part = index.ask(search.in_vault, expanded, within, None, (), "" if facets else None)
        matches = {each.path: each for each in (*index.ask(search.followers, expanded, within, -1), *part.leaders)}
        fresh += [(vault_id, match) for match in matches.values()]
        results.tags += part.tags
        results.folders += part.folders
        results.vaults[by_id[vault_id].record.full_name] += len(matches)
    # What was written a moment ago leads until Meilisearch has it.
    fresh.sort(key=lambda each: (-each[1].score, each[0], each[1].path))
    ranked = [*((vault_id, match.path) for vault_id, match in fresh), *notes]
    results.skipped = page.start
    results.ranked = [
        VaultMatch(context.open(by_id[vault_id]), Match(path, 1 / place))
        for place, (vault_id, path) in enumerate(ranked[page], page.start + 1)
    ]
    totals = _at_least([Counter(all=each.total) for each in whole], [Counter(all=each.total) for each in partial])
    results.total = len(fresh) + max(totals["all"], len(notes))
    for facet, counts in zip(counted, (results.vaults, results.tags, results.folders), strict=False):
        summed = _at_least([each.counts[facet] for each in whole], [each.counts[facet] for each in partial])
        for value, count in summed.items():
            counts[by_id[value].record.full_name if facet == "vault" else bytes.fromhex(value).decode()] += count
    return results


def _ask(
    context: Context,
    indexer: MeiliIndexer,
    by_id: Mapping[str, Access],
    scope: Scope,
    query: Query,
    limit: int,
    facets: list[str],
) -> _Asked | None:
    # One more than the page, so that the total shows whether there is another.
    every = meili_queries.with_every_word(query, limit + 1, facets)
    each = meili_queries.with_each_word(query, limit + 1, facets) if len(query.keywords) > 1 else []
    probes = [meili_queries.homes(scope._replace(retired=True))]
    probes.append(meili_queries.with_other_forms(query, scope._replace(at=None), _VOCABULARIES))
    if (answer := indexer.search(scope, [*every, *each, *probes])) is None:
        return None
    inflecting = {vault_id for vault_id, _ in meili_queries.found(answer.results.pop()).notes}
    retiring = set(meili_queries.found(answer.results.pop()).counts["vault"])
    lagging = [vault_id for vault_id in by_id if not indexer.is_level(vault_id, answer.cursors.get(vault_id))]
    if len(lagging) > _FEW_VAULTS:
        return None
    unseen = {}
    for vault_id in lagging:
        if not context.services.vaults.root(vault_id).exists():
            return None
        vault = context.open(by_id[vault_id])
        paths = indexer.unseen(vault.storage, answer.cursors.get(vault_id), vault.head())
        if paths is None or len(paths) > MOST_UNSEEN:
            return None
        unseen[vault_id] = paths
    scope = scope._replace(without=[document_id(home, path) for home, paths in unseen.items() for path in paths])
    if scope.without and (answer := indexer.search(scope, [*every, *each])) is None:
        return None
    found = [meili_queries.found(result) for result in answer.results]
    whole, partial = found[: len(every)], found[len(every) :]
    # Most searches match no retired note, which is no sign of a typo.
    if not (scope.retired or any(tier.total for tier in whole)):
        if (answer := indexer.search(scope, [meili_queries.with_typos(query, limit + 1, facets)])) is None:
            return None
        whole.append(meili_queries.found(answer.results[0]))
    return _Asked(whole, sorted(partial, key=lambda tier: tier.total), unseen, retiring, inflecting)


def _at_least(whole: list[Counter[str]], partial: list[Counter[str]]) -> Counter[str]:
    """Meilisearch cannot count the notes that have any of the words. For one or two whole words, this is exact."""
    either = [partial[0] + partial[1] - whole[0]] if len(partial) == 2 else partial
    return reduce(or_, (*whole, *either))
