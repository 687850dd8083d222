"""Grades how densely each note uses its stems, so that a common word's best notes are found without ranking them all.

BM25 orders the notes that have a word by its weighted uses over a measure of their length. A grade is that figure on
a coarse scale. It depends on the note alone, so an updated index and a rebuilt one agree.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

FIELD_WEIGHTS = (4.0, 2.5, 1.5)
"""What a word in a name, a tag or a property is worth beside one in the body."""
COLUMN_WEIGHTS = (*(int(2 * weight) for weight in FIELD_WEIGHTS), 1)
"""For choosing candidates, where those fields count double."""

GRADES = range(9, -1, -1)
"""Densest first. Each is about 1.4 times as dense as the next."""

_LEAST_USES, _USUAL_LENGTH = 2, 300
"""The lowest grade is that of this many uses in a note of this many words. Sparser stems get none."""


def graded(columns: Sequence[list[str]]) -> str:
    """The stems that have a grade in a note, each behind its digit."""
    *header, body = columns
    uses = Counter(body)
    for stems, weight in zip(header, COLUMN_WEIGHTS, strict=False):
        uses.update(stems * weight)
    least = _LEAST_USES * (0.25 + 0.75 * (len(body) + sum(map(len, header))) / _USUAL_LENGTH)
    counts = {count for count in set(uses.values()) if count >= least}
    digits = {count: str(min(int(2 * math.log2(count / least)), GRADES[0])) for count in counts}
    return " ".join([digits[count] + stem for stem, count in uses.items() if count in digits])


def at_grade(stems: Iterable[str], grade: int) -> list[str]:
    return [f"{grade}{stem}" for stem in stems]
