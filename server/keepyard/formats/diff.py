"""Which lines differ between two texts, in time and memory that stay small for the largest note."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from keepyard.formats.text import lines_of

_EXACT_CELLS = 100_000_000
"""The exact comparison needs one bit for each pair of lines."""
_CONTEXT = 3


class Hunk(NamedTuple):
    """The old lines from `start` to `end` became the new lines from `new_start` to `new_end`."""

    start: int
    end: int
    new_start: int
    new_end: int


def hunks(old: Sequence[str], new: Sequence[str]) -> list[Hunk]:
    """In order, with at least one unchanged line between any two."""
    numbers: dict[str, int] = {}
    left, right = ([numbers.setdefault(line, len(numbers)) for line in side] for side in (old, new))
    found, position, new_position = [], 0, 0
    for start, new_start, size in [*_runs(left, right, 0, 0, split=True), (len(left), len(right), 0)]:
        if size or (start, new_start) == (len(left), len(right)):
            if (position, new_position) != (start, new_start):
                found.append(Hunk(position, start, new_position, new_start))
            position, new_position = start + size, new_start + size
    return found


def _runs(left: list[int], right: list[int], at: int, new_at: int, *, split: bool) -> Iterator[tuple[int, int, int]]:
    """Stretches that both sides share, as (old start, new start, length)."""
    from rapidfuzz.distance import LCSseq

    head = _shared_start(left, right)
    tail = _shared_start(left[head:][::-1], right[head:][::-1])
    yield at, new_at, head
    left, right = left[head : len(left) - tail], right[head : len(right) - tail]
    at, new_at = at + head, new_at + head
    if 0 < len(left) * len(right) <= _EXACT_CELLS:
        for block in LCSseq.editops(left, right).as_matching_blocks():
            yield at + block.a, new_at + block.b, block.size
    elif left and right and split:
        for (start, new_start), (end, new_end) in pairwise([(0, 0), *_anchors(left, right), (len(left), len(right))]):
            yield from _runs(left[start:end], right[new_start:new_end], at + start, new_at + new_start, split=False)
    yield at + len(left), new_at + len(right), tail


def _shared_start(left: list[int], right: list[int]) -> int:
    unequal = (number for number, pair in enumerate(zip(left, right, strict=False)) if pair[0] != pair[1])
    return next(unequal, min(len(left), len(right)))


def _anchors(left: list[int], right: list[int]) -> list[tuple[int, int]]:
    """The longest chain of lines that occur once on each side, in the same order."""
    counts, new_counts = Counter(left), Counter(right)
    places = {line: number for number, line in enumerate(right) if new_counts[line] == counts[line] == 1}
    pairs = [(number, places[line]) for number, line in enumerate(left) if line in places]
    tips: list[tuple[int, int]] = []
    earlier: dict[tuple[int, int], tuple[int, int] | None] = {}
    for pair in pairs:
        length = bisect_left(tips, pair[1], key=lambda tip: tip[1])
        earlier[pair] = tips[length - 1] if length else None
        tips[length : length + 1] = [pair]
    chain, link = [], tips[-1] if tips else None
    while link:
        chain.append(link)
        link = earlier[link]
    return chain[::-1]


def unified(old: str, new: str) -> str:
    """The `@@` hunks of a unified diff, without the file header."""
    before, after = lines_of(old), lines_of(new)
    groups: list[list[Hunk]] = []
    for hunk in hunks(before, after):
        if groups and hunk.start - groups[-1][-1].end <= 2 * _CONTEXT:
            groups[-1].append(hunk)
        else:
            groups.append([hunk])
    out = []
    for group in groups:
        first, last = group[0], group[-1]
        lead, trail = min(_CONTEXT, first.start), min(_CONTEXT, len(before) - last.end)
        position = first.start - lead
        ranges = _range(position, last.end + trail), _range(first.new_start - lead, last.new_end + trail)
        out.append(f"@@ -{ranges[0]} +{ranges[1]} @@\n")
        for hunk in group:
            out += _marked(" ", before[position : hunk.start]) + _marked("-", before[hunk.start : hunk.end])
            out += _marked("+", after[hunk.new_start : hunk.new_end])
            position = hunk.end
        out += _marked(" ", before[position : position + trail])
    return "".join(out)


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def _marked(mark: str, lines: list[str]) -> list[str]:
    endings = {"\n": "", "\r": "\n"}
    return [mark + line + endings.get(line[-1], "\n\\ No newline at end of file\n") for line in lines]
