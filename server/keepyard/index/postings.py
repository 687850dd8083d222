"""For each stem, the notes that have it and their grades, in a form that is read without a step for each note.

A row covers one block of file ids. For a stem that few of the block's notes have, it lists each one's offset and grade.
For any other it has a byte for every id, which is the grade or 0.
"""

import json
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from struct import Struct

from keepyard.index.density import Grades

BLOCK = 4000
"""A full row fits one of SQLite's pages."""

_ENTRY = Struct("<HB")
_FEW = 200
_LONGEST_LIST = _FEW * _ENTRY.size
_MOST_HELD = 200
"""How many removed notes are remembered, in case they come back with a few words changed."""


def read(connection: sqlite3.Connection, stems: Collection[str]) -> list[tuple[str, int, bytes]]:
    """Each of these stems' rows, with the number of its block."""
    query = "SELECT stem, block, grades FROM json_each(?) CROSS JOIN postings ON stem = value"
    return connection.execute(query, (json.dumps(list(stems)),)).fetchall()


def common(rows: Iterable[tuple[str, int, bytes]]) -> list[str]:
    """The stems that more than a few notes have. Unlike which rows are full, that is the same in a rebuilt index."""
    notes: Counter[str] = Counter()
    for stem, _, row in rows:
        if notes[stem] <= _FEW:
            notes[stem] += BLOCK - row.count(0) if is_full(row) else len(row) // _ENTRY.size
    return [stem for stem, count in notes.items() if count > _FEW]


def is_full(row: bytes) -> bool:
    return len(row) == BLOCK


def in_full(row: bytes) -> bytes:
    return row if is_full(row) else _filled(bytearray(BLOCK), listed(row))


def listed(row: bytes) -> Iterator[tuple[int, int]]:
    """The offsets and grades in a row that is not full."""
    return _ENTRY.iter_unpack(row)


class Changes:
    """One transaction's. A row is written once for many notes, and only if a grade in it has moved."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._removed: dict[int, Grades] = {}
        self._block = 0
        self._pending: defaultdict[str, bytearray] = defaultdict(bytearray)

    def remove(self, file: int, grades: Grades) -> None:
        self._removed[file] = grades
        if len(self._removed) > _MOST_HELD:
            self._drop_removed()

    def add(self, file: int, grades: Grades) -> None:
        if removed := self._removed.pop(file, None):
            before, after = dict(removed.items()), dict(grades.items())
            moved = dict.fromkeys(before.keys() - after.keys(), 0) | dict(after.items() - before.items())
            grades = Grades(" ".join(moved), bytes(moved.values()))
        self._set(file, grades)

    def finish(self) -> None:
        self._drop_removed()
        self._write()

    def _drop_removed(self) -> None:
        for file in sorted(self._removed):
            stems, values = self._removed.pop(file)
            self._set(file, Grades(stems, bytes(len(values))))

    def _set(self, file: int, grades: Grades) -> None:
        block, offset = divmod(file, BLOCK)
        if block != self._block:
            self._write()
            self._block = block
        entries, pending = {grade: _ENTRY.pack(offset, grade) for grade in set(grades.values)}, self._pending
        for stem, grade in grades.items():
            pending[stem] += entries[grade]

    def _write(self) -> None:
        if not self._pending:
            return
        many, block, stems = self._connection.executemany, self._block, sorted(self._pending)
        query = "SELECT stem, grades FROM json_each(?) CROSS JOIN postings ON stem = value AND block = ?"
        stored = dict(self._connection.execute(query, (json.dumps(stems), block)))
        rows = [(stem, block, _merged(stored.get(stem, b""), self._pending[stem])) for stem in stems]
        upsert = "INSERT INTO postings VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET grades = ?3"
        many(upsert, [row for row in rows if row[2]])
        many("DELETE FROM postings WHERE stem = ? AND block = ?", [row[:2] for row in rows if not row[2]])
        self._pending.clear()


def _merged(row: bytes, changes: bytearray) -> bytes:
    """A later entry overrides an earlier one, and a grade of 0 removes it. Empty if no note is left."""
    if is_full(row):
        return _filled(bytearray(row), listed(bytes(changes)))
    if row or 0 in changes[2::3]:
        kept = dict(listed(row + changes)).items()
        row = b"".join([_ENTRY.pack(offset, grade) for offset, grade in kept if grade])
    else:
        row = bytes(changes)
    return row if len(row) <= _LONGEST_LIST else in_full(row)


def _filled(row: bytearray, entries: Iterable[tuple[int, int]]) -> bytes:
    for offset, grade in entries:
        row[offset] = grade
    return bytes(row) if row.count(0) < BLOCK else b""
