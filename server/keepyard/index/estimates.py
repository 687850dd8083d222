"""A rough score for every note that has one of a query's stems. It chooses the notes that are then scored closely.

A common stem's notes are not visited one by one. Its row has a byte for each, a table turns those grades into points,
and rows are added up as large integers. The points are scaled so that no byte's sum carries into the next.
"""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from heapq import nlargest
from typing import NamedTuple

from keepyard.index import postings
from keepyard.index.postings import BLOCK

_MOST_POINTS = 255
_MOST_SUMMED = 32
"""How many stems can share a byte's range and still tell notes apart."""
_NOWHERE = bytes(BLOCK)


class Weight(NamedTuple):
    """What a stem adds to the estimate of a note that has it."""

    least: float
    rise: float
    """The most that it adds beyond that, when the note is dense with it."""


class Estimates:
    def __init__(self, connection: sqlite3.Connection, weights: Mapping[str, Weight], shares: Sequence[float]) -> None:
        """`shares` says, by grade, how much of a weight's rise a note gets."""
        rows = postings.read(connection, weights)
        common = sorted(postings.common(rows), key=lambda s: (sum(weights[s]), s))
        summed = set(common[:_MOST_SUMMED])
        # Each stem also gets one point, so that the notes with none are exactly those that do not match.
        self._point = sum(sum(weights[stem]) for stem in common[:_MOST_SUMMED]) / (_MOST_POINTS - len(summed))
        self._rows: dict[int, list[tuple[str, bytes | dict[int, int]]]] = {}
        self._listed: dict[int, dict[int, float]] = {}
        """By block and offset, the whole estimate of each note that has a stem which is not summed."""
        sums: dict[int, int] = {}
        for stem, block, row in rows:
            least, rise = weights[stem]
            held: bytes | dict[int, int] = row
            if stem in summed:
                held = postings.in_full(row)
                table = _points(int(least / self._point), int(rise / self._point), shares)
                sums[block] = sums.get(block, 0) + int.from_bytes(held.translate(table))
            else:
                held = dict(filter(_grade, enumerate(row)) if postings.is_full(row) else postings.listed(row))
                scores = self._listed.setdefault(block, {})
                so_far = scores.get
                scores.update({at: so_far(at, 0) + least + rise * shares[grade] for at, grade in held.items()})
            self._rows.setdefault(block, []).append((stem, held))
        self._summed = {block: sums[block].to_bytes(BLOCK) for block in sorted(sums)}
        """By block, the points of each note that is not listed."""
        for block in self._summed.keys() & self._listed.keys():
            points, scores, point = bytearray(self._summed[block]), self._listed[block], self._point
            for at in scores:
                scores[at] += point * points[at]
                points[at] = 0
            self._summed[block] = bytes(points)

    def __len__(self) -> int:
        """How many notes match."""
        return sum(map(len, self._listed.values())) + sum(BLOCK - each.count(0) for each in self._summed.values())

    def keep_only(self, files: Sequence[int]) -> None:
        kept = bytearray((max([max(files, default=0) // BLOCK, *self._rows]) + 1) * BLOCK)
        for file in files:
            kept[file] = 0xFF
        for block in self._rows:
            mask = kept[block * BLOCK : (block + 1) * BLOCK]
            if scores := self._listed.get(block):
                self._listed[block] = {at: score for at, score in scores.items() if mask[at]}
            if points := self._summed.get(block):
                self._summed[block] = (int.from_bytes(points) & int.from_bytes(mask)).to_bytes(BLOCK)

    def of(self, file: int) -> float:
        block, at = divmod(file, BLOCK)
        return self._listed.get(block, {}).get(at) or self._point * self._summed.get(block, _NOWHERE)[at]

    def stems_in(self, file: int) -> frozenset[str]:
        """Those of the query that this note has."""
        block, at = divmod(file, BLOCK)
        rows = self._rows.get(block, ())
        return frozenset([stem for stem, row in rows if (row[at] if type(row) is bytes else at in row)])

    def best(self, count: int, most_tied: int) -> tuple[list[int], list[int]]:
        """The files that are surely among the best so many, and some that tie for the places that are left."""
        scored = self._leading(count, most_tied) if count else []
        if len(scored) <= count:
            return [file for _, file in scored], []
        last = sorted([score for score, _ in scored])[-count]
        tied = sorted([file for score, file in scored if score == last])
        return [file for score, file in scored if score > last], tied[:most_tied]

    def _leading(self, count: int, most_tied: int) -> list[tuple[float, int]]:
        """Estimates with their files, including all that `best` may return."""
        every = [score for scores in self._listed.values() for score in scores.values()]
        floor = nlargest(count, every)[-1] if len(every) >= count else 0
        scored = [
            (score, block * BLOCK + at)
            for block, scores in self._listed.items()
            for at, score in scores.items()
            if score >= floor
        ]
        blocks, points, found = list(self._summed), b"".join(self._summed.values()), 0
        for level in range(_MOST_POINTS if points else 0, 0, -1):
            if found >= count or (score := self._point * level) < floor:
                break
            if level in points:
                places = list(_places(points, level, max(count, most_tied)))
                scored += [(score, blocks[at // BLOCK] * BLOCK + at % BLOCK) for at in places]
                found += len(places)
        return scored


def _grade(entry: tuple[int, int]) -> int:
    return entry[1]


def _places(points: bytes, level: int, limit: int) -> Iterator[int]:
    at = -1
    for _ in range(limit):
        if (at := points.find(level, at + 1)) < 0:
            return
        yield at


@lru_cache(1024)
def _points(least: int, rise: int, shares: Sequence[float]) -> bytes:
    """A table from grades to points, for `bytes.translate`."""
    return bytes([0, *[1 + least + round(rise * share) for share in shares[1:]]])
