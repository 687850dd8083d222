"""Writes the tables that search reads."""

import math
import re
import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from keepyard.formats.frontmatter import texts_in
from keepyard.formats.passages import Passage
from keepyard.formats.query import is_date, property_value
from keepyard.formats.terms import LONGEST_WORD, stem, words
from keepyard.paths import fold, name_of

PASSAGE_BITS = 24
"""A passage's id is its file's id, shifted by this, plus its number."""

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DATE_PROPERTIES = ("date", "created", "updated", "published")
_PENDING_TERMS = 100_000


@dataclass(frozen=True, slots=True)
class Searchable:
    path: str
    names: Sequence[str]
    """The title first."""
    passages: Sequence[Passage]
    tags: Sequence[str] = ()
    properties: Mapping[str, Any] = field(default_factory=dict)


class Writer:
    """One transaction's changes. Counts are gathered, so that a term is written once and only if they moved."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._spelled: Counter[str] = Counter()
        self._files: Counter[str] = Counter()
        self._uses: Counter[str] = Counter()
        self._totals = [0, 0, 0]

    def add(self, file: int, item: Searchable) -> None:
        run, many = self._connection.execute, self._connection.executemany
        properties = [(fold(key), list(texts_in(value))) for key, value in item.properties.items()]
        names = [words(name[:1000]) for name in item.names]
        fields = [
            list({" ".join(name): name for name in names}.values()),
            [words(tag) for tag in item.tags],
            [words(text) for _, texts in properties for text in texts],
            [words(passage.text) for passage in item.passages],
        ]
        # Every stem has a space on both sides, so that ranking can find one by plain substring search.
        columns = ["\n".join([f" {' '.join(map(stem, line))} " for line in lines]) for lines in fields]
        spellings = dict.fromkeys(chain.from_iterable(chain.from_iterable(fields)))
        spelled = [word for word in spellings if len(word) <= LONGEST_WORD]
        stems = " ".join(columns).split()
        self._spelled.update(spelled)
        self._files.update(set(stems))
        self._uses.update(stems)
        self._count(1, len(item.passages), len(stems))
        row = file, _day(item.path, dict(properties)), len(stems), len(item.passages), " ".join(spelled)
        run("INSERT INTO texts VALUES (?, ?, ?, ?)", row[:4])
        run("INSERT INTO spellings VALUES (?, ?)", (file, row[4]))
        run("INSERT INTO words (rowid, names, tags, properties, body) VALUES (?, ?, ?, ?, ?)", (file, *columns))
        run("INSERT INTO name_words (rowid, names) VALUES (?, ?)", (file, columns[0]))
        numbered = enumerate(item.passages, file << PASSAGE_BITS)
        many("INSERT INTO passages VALUES (?, ?, ?)", [(number, *passage) for number, passage in numbered])
        keys = [(name, " ".join(found)) for name, found in zip(item.names, names, strict=True)]
        many(
            "INSERT OR IGNORE INTO titles VALUES (?, ?, ?, ?, ?)",
            [(file, name, key, key[::-1], place) for place, (name, key) in enumerate(keys)],
        )
        values = {(key, property_value(text)) for key, texts in properties for text in texts or [""]}
        many("INSERT INTO properties VALUES (?, ?, ?, ?)", [(file, *each, as_number(each[1])) for each in values])
        if len(self._uses) > _PENDING_TERMS:
            self.flush()

    def remove(self, file: int) -> None:
        run = self._connection.execute
        for length, passages in run("SELECT length, passages FROM texts WHERE file = ?", (file,)).fetchall():
            stems = " ".join(run("SELECT * FROM words WHERE rowid = ?", (file,)).fetchone()).split()
            self._spelled.subtract(run("SELECT words FROM spellings WHERE file = ?", (file,)).fetchone()[0].split())
            self._files.subtract(set(stems))
            self._uses.subtract(Counter(stems))
            self._count(-1, -passages, -length)
            for table in ("texts", "spellings", "titles", "properties"):
                run(f"DELETE FROM {table} WHERE file = ?", (file,))
            for table in ("words", "name_words"):
                run(f"DELETE FROM {table} WHERE rowid = ?", (file,))
            run("DELETE FROM passages WHERE id >= ? AND id < ?", (file << PASSAGE_BITS, (file + 1) << PASSAGE_BITS))

    def flush(self) -> None:
        counters = self._spelled, self._files, self._uses
        rows = [(term, *(each.get(term, 0) for each in counters)) for term in sorted({*self._spelled, *self._uses})]
        self._connection.executemany(
            """INSERT INTO vocabulary VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET spelled = spelled + ?2, files = files + ?3, uses = uses + ?4""",
            [row for row in rows if any(row[1:])],
        )
        self._connection.executemany(
            "DELETE FROM vocabulary WHERE term = ? AND spelled = 0 AND files = 0",
            [(term,) for counter in counters[:2] for term, change in counter.items() if change < 0],
        )
        update = "UPDATE totals SET files = files + ?, passages = passages + ?, words = words + ?"
        self._connection.execute(update, self._totals)
        self._totals = [0, 0, 0]
        for counter in counters:
            counter.clear()

    def _count(self, *changes: int) -> None:
        self._totals = [total + change for total, change in zip(self._totals, changes, strict=True)]


def as_number(text: str) -> float | None:
    try:
        return number if text[-1:].isdigit() and math.isfinite(number := float(text)) else None
    except ValueError:
        return None


def _day(path: str, properties: Mapping[str, list[str]]) -> str | None:
    """The date that a note gives itself."""
    declared = (text for key in _DATE_PROPERTIES for text in properties.get(key, ()))
    days = (found[0] for text in (*declared, name_of(path)) if (found := _DAY.search(text)))
    return next(filter(is_date, days), None)
