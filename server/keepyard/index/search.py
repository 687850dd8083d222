"""One vault's part of a search: its candidates, their scores, and how many notes match in all."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from keepyard.index import density, titles
from keepyard.index.estimates import Estimates
from keepyard.index.filters import Condition, among
from keepyard.index.query_expansion import ExpandedQuery, any_of, is_correctable
from keepyard.index.ranking import FIELDS, Scorer
from keepyard.index.titles import TitleMatch

POOL = 30
"""How many of an engine's candidates are scored closely. It is fixed, so that every page sees the same order."""

_MOST_TIED = 4 * POOL
"""Notes made from one template may tie by the thousand. Only the oldest so many compete for the pool's last places."""
_BM25 = f"bm25(words, {', '.join(str(2 * weight) for weight in density.FIELD_WEIGHTS)}, 1)"
"""FTS5 damps every field by the note's length, so the short ones count double."""
_MATCHES = "FROM words CROSS JOIN files ON id = words.rowid WHERE words MATCH ?"


class Match(NamedTuple):
    path: str
    score: float
    passage: int | None = None
    """The best passage's number, if it has been worked out."""
    named: TitleMatch | None = None
    is_timely: bool = False
    """Whether the note is of the time that the query names."""


@dataclass(frozen=True, slots=True)
class MeiliCandidates:
    """Meilisearch's hits in one vault. When they are few, notes with only some of the words are added to them."""

    paths: Sequence[str]
    guesses: Sequence[str]
    """Those that it takes to match the whole query, allowing for typos. Best first."""
    unseen: Collection[str]
    """The paths that have changed since it was last fed. The embedded engine searches those."""


@dataclass(slots=True)
class VaultResults:
    leaders: list[Match]
    total: int
    tags: Counter[str] = field(default_factory=Counter)
    folders: Counter[str] = field(default_factory=Counter)


def in_vault(
    connection: sqlite3.Connection,
    expanded: ExpandedQuery,
    condition: Condition,
    offered: MeiliCandidates | None,
    also: Collection[str] = (),
    facets_below: str | None = None,
    period: Condition | None = None,
) -> VaultResults:
    """`also` are paths that match by meaning. With `facets_below`, a folder, all the matches are counted by facet.

    The notes that pass `period` are favoured.
    """
    if not expanded.query.text:
        result = VaultResults(
            [], _count(connection, f"FROM files JOIN texts ON file = id WHERE {condition.clause}", condition)
        )
        ids = Condition(f"SELECT id FROM files JOIN texts ON file = id WHERE {condition.clause}", condition.values)
        return result if facets_below is None else _with_facets(connection, result, ids, facets_below)
    named = titles.named(connection, expanded, condition)
    files, scorer = set(named), Scorer(expanded)
    estimates, passing = _estimated(connection, scorer, expanded.stems, condition)
    if offered is None or expanded.goes_beyond_stems or len(offered.paths) < POOL:
        # An estimate cannot tell whether words are near each other, which matters the more, the more words there are.
        pool = POOL if len(expanded.terms) <= 2 else 3 * POOL // 2
        files.update(_likeliest(connection, estimates, pool, _MOST_TIED))
    elif offered.unseen:
        files.update(_best(connection, expanded.stems, condition.also(among(offered.unseen))))
    files.update(_best(connection, expanded.identifiers, condition))
    if paths := [*also, *(offered.paths if offered else ())]:
        listed = among(paths).also(condition)
        files.update(file for (file,) in connection.execute(f"SELECT id FROM files WHERE {listed.sql}", listed.values))
    timely = _of_period(connection, expanded, condition.also(period), files) if period else set()
    files |= timely
    unknown = [term.word for term in expanded.terms if not term.stems]
    mistyped = unknown and all(is_correctable(word) and word not in expanded.query.literal for word in unknown)
    guesses = [path for path in offered.guesses if path not in offered.unseen] if offered and mistyped else []
    leaders, wordless = [], []
    for file, path, length, *fields in connection.execute(
        f"""SELECT files.id, files.path, length, {FIELDS} FROM json_each(?) CROSS JOIN files ON files.id = value
        CROSS JOIN texts ON file = value CROSS JOIN words_content ON words_content.id = value""",
        (json.dumps(sorted(files)),),
    ):
        score, passage = scorer(fields, length, estimates.stems_in(file))
        if not score and (file in named or file in timely or path in also or path in guesses):
            wordless.append(file)
        elif not score:
            continue
        score = scorer.in_period(score) if file in timely else score
        score = score or (path in guesses and 0.1 / (1 + guesses.index(path)))
        leaders.append(Match(path, score, passage, named.get(file), file in timely))
    result = VaultResults(leaders, len(wordless) + len(estimates))
    if facets_below is None:
        return result
    ids = Condition("SELECT value FROM json_each(?)", (json.dumps(wordless + (passing or [])),))
    if passing is None and (stems := expanded.stems):
        sql = f"{ids.sql} UNION ALL SELECT rowid FROM words WHERE words MATCH ?"
        ids = Condition(sql, (*ids.values, any_of(stems)))
    return _with_facets(connection, result, ids, facets_below)


def followers(connection: sqlite3.Connection, expanded: ExpandedQuery, condition: Condition, limit: int) -> list[Match]:
    """The matches with the best estimates, to follow the leaders. Without words, the notes that pass, by path."""
    if not expanded.query.text:
        sql = f"SELECT path FROM files JOIN texts ON file = id WHERE {condition.clause} ORDER BY path LIMIT ?"
        return [Match(path, 0) for (path,) in connection.execute(sql, (*condition.values, limit))]
    estimates, _ = _estimated(connection, Scorer(expanded), expanded.stems, condition)
    total = len(estimates)
    files = _likeliest(connection, estimates, total if limit < 0 else limit, total)
    sql = "SELECT files.id, files.path FROM json_each(?) CROSS JOIN files ON files.id = value"
    return [Match(path, estimates.of(file)) for file, path in connection.execute(sql, (json.dumps(files),))]


def _estimated(
    connection: sqlite3.Connection, scorer: Scorer, stems: list[str], condition: Condition
) -> tuple[Estimates, list[int] | None]:
    """For the notes that have one of the stems and pass. They are also listed, if the condition had to be tried."""
    estimates = scorer.estimates(connection)
    if not (stems and condition.sql):
        return estimates, None
    sql = f"SELECT json_group_array(id) {_MATCHES} AND {condition.sql}"
    files = json.loads(connection.execute(sql, (any_of(stems), *condition.values)).fetchone()[0])
    estimates.keep_only(files)
    return estimates, files


def _likeliest(connection: sqlite3.Connection, estimates: Estimates, count: int, most_tied: int) -> list[int]:
    """The notes with the best estimates. Paths settle a tie."""
    files, tied = estimates.best(count, most_tied)
    if len(files) + len(tied) <= count:
        return files + tied
    sql = "SELECT files.id FROM json_each(?) CROSS JOIN files ON files.id = value ORDER BY files.path LIMIT ?"
    return files + [file for (file,) in connection.execute(sql, (json.dumps(tied), count - len(files)))]


def _of_period(
    connection: sqlite3.Connection, expanded: ExpandedQuery, condition: Condition, candidates: set[int]
) -> set[int]:
    """The candidates that pass, and the best others that do. For a query about the time alone, the latest."""
    listed = Condition("id IN (SELECT value FROM json_each(?))", (json.dumps(list(candidates)),)).also(condition)
    passing = {file for (file,) in connection.execute(f"SELECT id FROM files WHERE {listed.sql}", listed.values)}
    if expanded.subject:
        return passing.union(_best(connection, [each for term in expanded.subject for each in term.stems], condition))
    sql = f"SELECT id FROM files JOIN texts ON file = id WHERE {condition.sql} ORDER BY day DESC, path LIMIT {3 * POOL}"
    return passing.union(file for (file,) in connection.execute(sql, condition.values))


def _best(connection: sqlite3.Connection, stems: list[str], condition: Condition) -> list[int]:
    sql = f"SELECT id {_MATCHES} AND {condition.clause} ORDER BY {_BM25}, path LIMIT {POOL}"
    return [file for (file,) in connection.execute(sql, (any_of(stems), *condition.values))] if stems else []


def _count(connection: sqlite3.Connection, source: str, condition: Condition) -> int:
    count: int = connection.execute(f"SELECT count(*) {source}", condition.values).fetchone()[0]
    return count


def _with_facets(connection: sqlite3.Connection, result: VaultResults, ids: Condition, folder: str) -> VaultResults:
    result.tags.update(
        dict(connection.execute(f"SELECT tag, count(*) FROM tags WHERE file IN ({ids.sql}) GROUP BY tag", ids.values))
    )
    depth = folder.count("/") + 2 if folder else 1
    for (path,) in connection.execute(f"SELECT path FROM files WHERE id IN ({ids.sql})", ids.values):
        if len(parts := path.split("/", depth)) > depth:
            result.folders["/".join(parts[:depth])] += 1
    return result
