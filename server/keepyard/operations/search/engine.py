"""Runs a query over some vaults. Meilisearch may order a short one. Any other is ranked here, on either engine."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from keepyard.access.permissions import Access
from keepyard.db.last_writes import last_writes
from keepyard.formats.query import Query, parse_query, unknown_key_warning
from keepyard.git.heads import head_at
from keepyard.index import excerpts, filters, search, vocabulary
from keepyard.index.excerpts import Excerpt
from keepyard.index.filters import Condition, Record, Written
from keepyard.index.query_expansion import ExpandedQuery, expand
from keepyard.index.search import Match
from keepyard.index.titles import MatchKind
from keepyard.operations.common.services import Context
from keepyard.operations.search.meaning import Meaning
from keepyard.operations.search.meili_search import Offers, is_plain, offers
from keepyard.operations.search.reranking import Candidate, best_order, reordered
from keepyard.operations.search.results import Engine, Key
from keepyard.operations.search.semantic import semantic_index_of
from keepyard.vault.handle import Vault

_RERANKED = 10
_NAMED_BY_WORDS = 3
"""How many times its score a note gains when the query's keywords are its whole name."""


class VaultMatch(NamedTuple):
    vault: Vault
    match: Match

    @property
    def key(self) -> Key:
        return self.vault.record.full_name, self.match.path

    def scored(self, score: float) -> "VaultMatch":
        return VaultMatch(self.vault, self.match._replace(score=score))


@dataclass(slots=True)
class SearchResults:
    expanded: ExpandedQuery
    engine: Engine = "embedded"
    semantic: bool = False
    meaning: Meaning = field(default_factory=Meaning)
    ranked: list[VaultMatch] = field(default_factory=list)
    """Best first, with scores that never rise. At least as many as were asked for, if there are."""
    closely_scored: int = 0
    """How many lead `ranked` however many were asked for, and so may be reordered without upsetting pages."""
    order: Sequence[int] = ()
    """The places that the reranked notes had before."""
    skipped: int = 0
    """How many of the best are missing from the start of `ranked`, since they were on earlier pages."""
    retiring: Sequence[Access] = ()
    """After a search of many vaults, those that may also have superseded or expired notes."""
    total: int = 0
    tags: Counter[str] = field(default_factory=Counter)
    folders: Counter[str] = field(default_factory=Counter)
    vaults: Counter[str] = field(default_factory=Counter)

    def rerank(self, context: Context, order: Sequence[int] | None) -> None:
        """Put the best few in this order or else the cross-encoder's, unless the query names one. Scores stay put."""
        best = self.ranked[: min(self.closely_scored, _RERANKED)]
        if order is None and not any(each.match.named for each in best):
            candidates = [Candidate(vault, match.path, match.passage or 0, match.score) for vault, match in best]
            order = best_order(context, self.expanded.query, candidates)
        self.order = order or ()
        moved = reordered(self.ranked, self.order)
        self.ranked = [new.scored(old.match.score) for new, old in zip(moved, self.ranked, strict=True)]

    def shown(self, chosen: Sequence[VaultMatch]) -> list[tuple[VaultMatch, Excerpt]]:
        """Each with its text, but for any that has been deleted this moment."""
        texts = {
            name: vault.index.ask(
                excerpts.shown, [each.match for each in chosen if each.vault.record.id == name], self.expanded
            )
            for name, vault in {each.vault.record.id: each.vault for each in chosen}.items()
        }
        return [(each, text) for each in chosen if (text := texts[each.vault.record.id].get(each.match.path))]


def find(
    context: Context,
    accesses: Sequence[Access],
    text: str,
    *,
    limit: int,
    folder: str = "",
    facets: bool = False,
    typed: bool = False,
    within: Mapping[str, Condition] | None = None,
) -> SearchResults:
    """Search these vaults, which reflect every acknowledged write whatever state Meilisearch is in.

    `typed` says that the text is from a search box or its like, so that Meilisearch may rank it.
    `within` narrows each vault, by its id.
    """
    accesses = worth_opening(context, accesses)
    query = parse_query(
        text,
        lambda key: any(context.open(each).index.ask(vocabulary.has_property, key) for each in accesses),
        context.today(),
    )
    if not (query.text or query.filters):
        return SearchResults(expand(query, []))
    conditions = {each.record.id: _condition(context, each, query, folder) for each in accesses}
    conditions |= {key: each.also(within[key]) for key, each in conditions.items()} if within else {}
    # Vectors and Meilisearch know only the present.
    semantic = None if context.moment else semantic_index_of(context.services)
    meili = offers(context, accesses, query, conditions, typed=typed)
    vaults = [vault for vault, _ in meili.vaults]
    expanded = expand(query, [vault.index for vault in vaults])
    if not is_plain(expanded):
        meili = Offers(meili.engine, [(vault, None) for vault in vaults])
    results = SearchResults(expanded, meili.engine)
    scopes = [(vault.storage, conditions[vault.record.id]) for vault in vaults]
    if semantic and query.keywords and (nears := semantic.nearest(expanded, scopes)):
        results.semantic, results.meaning = True, Meaning.of(expanded, vaults, nears)
    leaders = []
    for vault, offered in meili.vaults:
        also = results.meaning.related(vault)
        condition = conditions[vault.record.id]
        period = filters.during(query.period, record_of(context, vault.access)) if query.period else None
        part = vault.index.ask(search.in_vault, expanded, condition, offered, also, folder if facets else None, period)
        leaders += [VaultMatch(vault, match) for match in part.leaders]
        results.total += part.total
        results.tags.update(part.tags)
        results.folders.update(part.folders)
        results.vaults[vault.record.full_name] += part.total
    results.ranked = _ordered(leaders, results.meaning, meili)
    results.closely_scored = len(results.ranked)
    if len(results.ranked) < min(limit, results.total):
        results.ranked += _followers(results, vaults, conditions, limit)
    return results


def filter_warnings(context: Context, accesses: Sequence[Access], query: Query) -> list[str]:
    """For each filter on a property that no note has. Names are suggested only from the vaults that were searched."""
    vaults = map(context.open, worth_opening(context, accesses)) if query.unknown_keys else ()
    in_use = {key for vault in vaults for key in vault.index.ask(vocabulary.property_keys)}
    return [unknown_key_warning(key, in_use) for key in query.unknown_keys]


def worth_opening(context: Context, accesses: Sequence[Access]) -> Sequence[Access]:
    """Among several, an empty vault need not be opened, and one whose folder is lost must not spoil the others."""
    if len(accesses) <= 1:
        return accesses
    return [each for each in accesses if head_at(context.services.vaults.root(each.record.id))]


def record_of(context: Context, access: Access, paths: Sequence[str] | None = None) -> Record:
    """Content with no record counts as a person's, written when the vault was made."""
    with context.database.read() as connection:
        writes = last_writes(connection, access.record.id, paths, until=context.moment)
    known = {
        (each.path, each.blob or ""): Written(each.actor, each.user_name, str(context.day_of(each.at)))
        for each in writes
    }
    return Record(known, Written("human", None, str(context.day_of(access.record.created_at))))


def _condition(context: Context, access: Access, query: Query, folder: str) -> Condition:
    record = record_of(context, access) if filters.needs_record(query.filters) else None
    return filters.condition_of(query.filters, folder, record)


def _best_first(found: list[VaultMatch]) -> list[VaultMatch]:
    return sorted(found, key=lambda each: (-each.match.score, each.key))


def _ordered(leaders: list[VaultMatch], meaning: Meaning, meili: Offers) -> list[VaultMatch]:
    """By keywords, then fused with meaning. Notes that the query names go in front of both."""
    top = max((each.match.score for each in leaders), default=0)
    for at, each in enumerate(leaders):
        if (named := each.match.named) and named.kind is MatchKind.WORDS:
            leaders[at] = each.scored(each.match.score + top * _NAMED_BY_WORDS * named.closeness)
    ranked = _best_first(leaders)
    if meaning.notes:
        ranked = _best_first(list(_fused(ranked, meaning)))
    if meili.order:
        ranked = _in_meili_order(ranked, meili)
    top = (ranked[0].match.score if ranked else 0) or 1
    return _best_first(
        [
            each.scored(top * (named.kind + named.closeness) + each.match.score / 1000)
            if (named := each.match.named) and named.kind > MatchKind.WORDS
            else each
            for each in ranked
        ]
    )


def _in_meili_order(ranked: list[VaultMatch], meili: Offers) -> list[VaultMatch]:
    """Its hits lead. A note that it has not seen keeps the place that it had, and the scores stay where they were."""
    places = {key: place for place, key in enumerate(meili.order)}
    moving = iter(
        sorted((e for e in ranked if e.key not in meili.unseen), key=lambda e: places.get(e.key, len(places)))
    )
    # The fraction keeps equal scores from being sorted by path again.
    return [
        (each if each.key in meili.unseen else next(moving)).scored(each.match.score + 1e-6 / place)
        for place, each in enumerate(ranked, 1)
    ]


def _fused(ranked: list[VaultMatch], meaning: Meaning) -> Iterator[VaultMatch]:
    """Scores are added, not places, since places cannot tell a rout from a near tie."""
    top = max((each.match.score for each in ranked), default=0) or 1
    for found in ranked:
        by_words, by_meaning = meaning.keyword_weight * found.match.score / top, meaning.gain(found.key)
        if by_words < by_meaning or (not by_words and found.key in meaning.notes):
            found = VaultMatch(found.vault, found.match._replace(passage=meaning.notes[found.key].passage))
        yield found.scored(by_words + by_meaning)


def _followers(
    results: SearchResults, vaults: list[Vault], conditions: dict[str, Condition], limit: int
) -> list[VaultMatch]:
    """The matches that were not scored closely. Their scores are scaled to stay below the last that was."""
    ahead = {each.key for each in results.ranked}
    rest = [
        VaultMatch(vault, match)
        for vault in vaults
        if results.vaults[vault.record.full_name]
        for match in vault.index.ask(search.followers, results.expanded, conditions[vault.record.id], limit)
    ]
    floor = results.ranked[-1].match.score if results.ranked else 1
    kept = [each for each in _best_first(rest)[:limit] if each.key not in ahead]
    return [each.scored(floor * each.match.score / (each.match.score + 1)) for each in kept]
