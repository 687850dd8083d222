"""Grades how densely a note uses each of its stems, so that notes can be ranked roughly without reading them.

BM25 orders the notes that have a word by its weighted uses over a measure of their length. A grade is that figure's
logarithm, in one byte. It depends on the note alone, so an updated index and a rebuilt one agree.
"""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

FIELD_WEIGHTS = (4.0, 2.5, 1.5)
"""What a word in a name, a tag or a property is worth beside one in the body."""
K1, B = 1.2, 0.75
"""BM25's constants, for a whole note."""

_STEPS, _ONE, _HIGHEST = 16, 144, 255
"""Grades to a doubling, and the grade of one use in a note of the usual length. A stem that is absent has 0."""
_USUAL_LENGTH = 300


class Grades(NamedTuple):
    """A note's, in a form that passes quickly between processes."""

    stems: str
    """With spaces between."""
    values: bytes

    def items(self) -> Iterator[tuple[str, int]]:
        return zip(self.stems.split(), self.values, strict=True)


def grades(columns: Sequence[list[str]]) -> Grades:
    """For each stem of a note's names, tags, properties and body."""
    *header, body = columns
    # Rounded, so that most edits change the grades of only the words that they touch.
    damping = 2 ** (round(_STEPS * math.log2(_damping(sum(map(len, columns))))) / _STEPS)
    uses = Counter(body)
    by_count = {count: _grade(count / damping) for count in set(uses.values())}
    extra: dict[str, float] = {}
    for stems, weight in zip(header, FIELD_WEIGHTS, strict=True):
        for stem in dict.fromkeys(stems):
            extra[stem] = extra.get(stem, 0) + weight
    values = [_grade(uses.pop(stem, 0) / damping + weight) for stem, weight in extra.items()]
    return Grades(" ".join([*extra, *uses]), bytes([*values, *map(by_count.__getitem__, uses.values())]))


def saturations(usual_length: float) -> tuple[float, ...]:
    """By grade, the share of a word's highest score that a note gets, in a vault whose notes are usually so long."""
    return _saturations(round(4 * math.log2(_damping(usual_length))))


@lru_cache(64)
def _saturations(quarter_doublings: int) -> tuple[float, ...]:
    densities = (2 ** ((grade - _ONE) / _STEPS + quarter_doublings / 4) for grade in range(1, _HIGHEST + 1))
    return 0, *(each / (each + K1) for each in densities)


def _damping(length: float) -> float:
    return 1 - B + B * length / _USUAL_LENGTH


@lru_cache(4096)
def _grade(density: float) -> int:
    return min(max(round(_STEPS * math.log2(density)) + _ONE, 1), _HIGHEST)
