"""Writes the tables that search reads."""

import math
import re
import sqlite3
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from keepyard.formats.frontmatter import texts_in
from keepyard.formats.languages import forms
from keepyard.formats.passages import Passage
from keepyard.formats.query import is_date, property_value
from keepyard.formats.standing import is_stamp
from keepyard.formats.terms import LONGEST_WORD, tokens, words
from keepyard.index import postings, relatives
from keepyard.index.density import Grades, grades
from keepyard.paths import fold, name_of

PASSAGE_BITS = 24
"""A passage's id is its file's id, shifted by this, plus its number."""

_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DATE_PROPERTIES = ("date", "created", "updated", "published")
_PENDING_TERMS = 25_000
_SUMMARY = 600


class Searchable(NamedTuple):
    """A file's rows, without its id."""

    title: str
    day: str | None
    columns: list[str]
    """Names, tags, properties and body. Every stem has a space on both sides, so a substring search finds it."""
    length: int
    """How many stems the columns have."""
    grades: Grades
    spellings: str
    forms: str
    """As `languages.forms` gives them, with spaces between."""
    passages: list[tuple[str, str]]
    titles: list[tuple[str, str, str, int]]
    properties: list[tuple[str, str, float | None]]
    summary: str
    """What to show of a note that has no body: its properties, as they were written."""


def analyse(
    path: str, names: Sequence[str], passages: Sequence[Passage], tags: Sequence[str], declared: Mapping[str, Any]
) -> Searchable:
    """The first name is the title."""
    properties = [(fold(key), list(texts_in(value))) for key, value in declared.items()]
    keys = [" ".join(words(name[:1000])) for name in names]
    fields: list[Sequence[str]] = [
        [name[:1000] for name in dict(zip(keys, names, strict=True)).values()],
        tags,
        [text for key, texts in properties for text in texts if not is_stamp(key, text)],
        [passage.text for passage in passages],
    ]
    lines = [[_line(text) for text in texts] for texts in fields]
    distinct = dict.fromkeys(chain.from_iterable([line.words for field in lines for line in field]))
    spellings = dict.fromkeys(" ".join(distinct).split())
    # Names, tags and properties are too short to show a language, so they are taken with the first passage.
    opening = set[str]().union(*(line.written for line in (*lines[0], *lines[1], *lines[2], *lines[3][:1])))
    foreign = forms(opening).union(*(forms(line.written) for line in lines[3][1:]))
    values = {(key, property_value(text)) for key, texts in properties for text in texts or [""]}
    columns = ["\n".join([line.stems for line in field]) for field in lines]
    stems = [column.split() for column in columns]
    return Searchable(
        names[0],
        _day(path, dict(properties)),
        columns,
        sum(map(len, stems)),
        grades(stems),
        " ".join([word for word in spellings if len(word) <= LONGEST_WORD]),
        " ".join(foreign),
        [(heading, text) for heading, text in passages],
        [(name, key, key[::-1], place) for place, (name, key) in enumerate(zip(names, keys, strict=True))],
        [(key, value, as_number(value)) for key, value in values],
        "" if passages else _summary(declared),
    )


class _Line(NamedTuple):
    words: Sequence[str]
    stems: str
    written: set[str]


def _line(text: str) -> _Line:
    """The extras follow the stems, so that they part no phrase."""
    spelled, stems, extras, written = zip(*found, strict=True) if (found := tokens(text)) else ((), (), (), ())
    # Only a token that is not ASCII can hold several words.
    distinct = set(filter(None, written) if text.isascii() else " ".join(written).split())
    return _Line(spelled, f" {' '.join(filter(None, stems + extras))} ", distinct)


def _summary(declared: Mapping[str, Any]) -> str:
    """Cut between two values where it can be, since half an address leads nowhere."""
    whole = "; ".join(f"{key}: {text}" for key, value in declared.items() for text in texts_in(value))
    return whole if len(whole) <= _SUMMARY else whole[: _SUMMARY + 2].rpartition("; ")[0] or whole[:_SUMMARY]


class Writer:
    """One transaction's changes. Counts are gathered, so that a term is written once and only if they moved."""

    def __init__(self, connection: sqlite3.Connection, *, from_empty: bool) -> None:
        """With `from_empty`, `finish` takes the stems' counts from FTS5, which is far quicker than counting them."""
        self._connection, self._from_empty = connection, from_empty
        self._spelled: Counter[str] = Counter()
        self._forms: Counter[str] = Counter()
        self._files: Counter[str] = Counter()
        self._uses: Counter[str] = Counter()
        self._totals = [0, 0, 0]
        self._postings = postings.Changes(connection)

    def add(self, file: int, item: Searchable) -> None:
        run, many = self._connection.execute, self._connection.executemany
        self._spelled.update(item.spellings.split())
        self._forms.update(item.forms.split())
        if not self._from_empty:
            uses = Counter(" ".join(item.columns).split())
            self._files.update(uses.keys())
            self._uses.update(uses)
        self._count(1, len(item.passages), item.length)
        run("INSERT INTO texts VALUES (?, ?, ?, ?, ?)", (file, item.day, item.length, len(item.passages), item.summary))
        run("INSERT INTO spellings VALUES (?, ?, ?)", (file, item.spellings, item.forms))
        run("INSERT INTO words (rowid, names, tags, properties, body) VALUES (?, ?, ?, ?, ?)", (file, *item.columns))
        run("INSERT INTO name_words (rowid, names) VALUES (?, ?)", (file, item.columns[0]))
        self._postings.add(file, item.grades)
        numbered = enumerate(item.passages, file << PASSAGE_BITS)
        many("INSERT INTO passages VALUES (?, ?, ?)", [(number, *passage) for number, passage in numbered])
        many("INSERT OR IGNORE INTO titles VALUES (?, ?, ?, ?, ?)", [(file, *row) for row in item.titles])
        many("INSERT INTO properties VALUES (?, ?, ?, ?)", [(file, *row) for row in item.properties])
        if len(self._spelled) > _PENDING_TERMS:
            self._flush()

    def remove(self, file: int) -> None:
        run = self._connection.execute
        for length, passages in run("SELECT length, passages FROM texts WHERE file = ?", (file,)).fetchall():
            stems = [column.split() for column in run("SELECT * FROM words WHERE rowid = ?", (file,)).fetchone()]
            uses = Counter(chain.from_iterable(stems))
            self._postings.remove(file, grades(stems))
            spelled, foreign = run("SELECT words, forms FROM spellings WHERE file = ?", (file,)).fetchone()
            self._spelled.subtract(spelled.split())
            self._forms.subtract(foreign.split())
            self._files.subtract(uses.keys())
            self._uses.subtract(uses)
            self._count(-1, -passages, -length)
            for table in ("texts", "spellings", "titles", "properties"):
                run(f"DELETE FROM {table} WHERE file = ?", (file,))
            for table in ("words", "name_words"):
                run(f"DELETE FROM {table} WHERE rowid = ?", (file,))
            run("DELETE FROM passages WHERE id >= ? AND id < ?", (file << PASSAGE_BITS, (file + 1) << PASSAGE_BITS))

    def finish(self) -> None:
        self._postings.finish()
        self._flush()
        if self._from_empty:
            run = self._connection.execute
            run("CREATE VIRTUAL TABLE temp.stems USING fts5vocab(main, words, row)")
            run("""INSERT INTO vocabulary SELECT term, 0, doc, cnt FROM temp.stems WHERE 1
                ON CONFLICT DO UPDATE SET files = excluded.files, uses = excluded.uses""")
            run("DROP TABLE temp.stems")

    def _flush(self) -> None:
        relatives.record(self._connection, self._forms)
        self._forms.clear()
        counters = spelled, files, uses = self._spelled, self._files, self._uses
        moved = {term for counter in counters for term, change in counter.items() if change}
        self._connection.executemany(
            """INSERT INTO vocabulary VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET spelled = spelled + ?2, files = files + ?3, uses = uses + ?4""",
            [(term, spelled.get(term, 0), files.get(term, 0), uses.get(term, 0)) for term in sorted(moved)],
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
