"""Scores a note for a query: BM25 over the whole note, plus BM25 over its best passage. Both engines end here."""

import math
import sqlite3
from collections.abc import Callable, Sequence
from typing import NamedTuple

from keepyard.formats.terms import is_unspaced, stem
from keepyard.index.density import FIELD_WEIGHTS, K1, B, saturations
from keepyard.index.estimates import Estimates, Weight
from keepyard.index.query_expansion import ExpandedQuery
from keepyard.index.substrings import finder

_NAME, _TAG, _PROPERTY = FIELD_WEIGHTS
_LINE_FEED, _SPACE = b"\n "
_PASSAGE_K1, _PASSAGE_B = 0.8, 0.3
_PAIR = 0.3
"""What two of the query's words add by being next to each other."""
_LETTER_PAIRS = 0.8
"""The same in scripts such as Thai, where a character is only a letter, so that three say much more than two."""
_SPILL = 0.5
"""What a word in the next or previous passage is worth, since a thought may run across the cut."""
_SURELY, _AT_BEST = 0.3, 1.4
"""What a word is expected to add to the best passage of a note that has it, and what more if the note is full of it."""
IN_PERIOD = 2
_PLACES = 24
"""How many of a word's uses in one note are looked at for the best passage."""


class Stems(NamedTuple):
    """A note's fields. Each line is one name, tag, value or passage."""

    names: str
    tags: str
    properties: str
    body: str


FIELDS = ", ".join(f"CAST(c{column} AS BLOB)" for column in range(len(Stems._fields)))
"""The same from the table `words_content`, as bytes. Decoding a long note would take longer than scoring it."""


class _Needle(NamedTuple):
    text: bytes
    in_note: float
    in_passage: float


class _Sought(NamedTuple):
    """The needles of which the best one counts."""

    needles: list[_Needle]
    full: float | None = None
    """For a word with several needles, the weight of those that are its own forms."""


class Scorer:
    def __init__(self, expanded: ExpandedQuery) -> None:
        counts = expanded.statistics
        self._usual_note = max(counts.words / max(counts.files, 1), 1)
        self._usual_passage = max(counts.words / max(counts.passages, 1), 20)
        passages = max(counts.passages, counts.files)

        def needle(text: str, weight: float, as_common_as: list[str]) -> _Needle:
            files = max(counts.files_with[each] for each in as_common_as)
            uses = min(max(counts.uses_of[each] for each in as_common_as), passages)
            return _Needle(f" {text} ".encode(), weight * rarity(files, counts.files), weight * rarity(uses, passages))

        # A guess at a word never counts as rarer than the word itself, or than a commoner guess.
        self._words = [
            {
                each: needle(each, weight * term.weight, [each, *_rivals(term.stems, weight)])
                for each, weight in sorted(term.stems.items(), key=lambda item: -item[1])
            }
            for term in expanded.terms
        ]
        self._pairs = [({*pair}, needle(" ".join(pair), _pair_weight(pair[0]), [*pair])) for pair in expanded.pairs]
        self._bonuses = [needle(text, weight, [text]) for text, weight in expanded.bonuses.items()]
        self._stems = set(expanded.stems)
        self._sought: dict[frozenset[str] | None, list[_Sought]] = {}

        named = [term for term in expanded.terms if term not in expanded.subject] if expanded.query.period else []
        self._naming_the_time = sum(
            term.weight * rarity(max(counts.files_with[stem(term.word)], 1), counts.files) for term in named
        )

    def estimates(self, connection: sqlite3.Connection) -> Estimates:
        """Roughly what each note of a vault would score."""
        weights: dict[str, Weight] = {}
        for needles in self._words:
            for each, (_, in_note, in_passage) in needles.items():
                weight = Weight(_SURELY * in_passage, (K1 + 1) * in_note + _AT_BEST * in_passage)
                weights[each] = max(weight, weights.get(each, weight))
        return Estimates(connection, weights, saturations(self._usual_note))

    def in_period(self, score: float) -> float:
        """The score of a note that is of the query's time. It counts as naming that time, in itself and a passage."""
        return IN_PERIOD * (score + 2 * self._naming_the_time)

    def __call__(self, fields: Sequence[bytes], length: int, has: frozenset[str] | None = None) -> tuple[float, int]:
        """The score of a note's `FIELDS`, and the number of the best passage.

        `has` are the query's stems that the note has, if that is known. It spares looking for the others.
        """
        names, tags, properties, body = fields
        header, find = names + tags + properties, finder(body)
        damping = 1 - B + B * length / self._usual_note
        whole = 0.0
        found: list[tuple[float, dict[int, int], bool]] = []
        for needles, full in self._sought.get(has) or self._sought.setdefault(has, self._among(has)):
            best = same = 0.0
            in_same: dict[int, int] = {}
            for text, in_note, in_passage in needles:
                uses, places = _places(body, find, text)
                if uses and in_note == full:
                    # The uses of a word's equal forms add up.
                    if same:
                        places = {at: in_same.get(at, 0) + places.get(at, 0) for at in in_same.keys() | places}
                    uses = same = same + uses
                    in_same = places
                weighted = uses / damping
                if in_header := text in header:
                    weighted += _NAME * (text in names) + _TAG * (text in tags) + _PROPERTY * (text in properties)
                if (score := in_note * weighted * (K1 + 1) / (weighted + K1)) > best:
                    best, chosen = score, (in_passage, places, in_header)
            if best:
                whole += best
                found.append(chosen)
        passage, start = self._best_passage(body, found)
        # For a byte that is seldom there, this is several times as fast as `count`.
        return whole + passage, start and start - len(body[:start].replace(b"\n", b""))

    def _among(self, has: frozenset[str] | None) -> list[_Sought]:
        words = [
            _Sought(needles, next(iter(word.values())).in_note if len(word) > 1 else None)
            for word in self._words
            if (needles := [needle for each, needle in word.items() if has is None or each in has])
        ]
        pairs = [needle for both, needle in self._pairs if has is None or both & self._stems <= has]
        return words + [_Sought([needle]) for needle in pairs + self._bonuses]

    def _best_passage(self, body: bytes, found: list[tuple[float, dict[int, int], bool]]) -> tuple[float, int]:
        """A word of the name, tags or properties is taken as said once in every passage."""
        best, chosen = 0.0, 0
        starts: set[int] = set()
        for weight, places, in_header in found:
            best += weight * in_header
            starts.update(places)
        for start in sorted(starts):
            end = body.find(_LINE_FEED, start) + 1 or len(body)
            before = body.rfind(_LINE_FEED, 0, start - 1) + 1 if start else -1
            length = body.count(_SPACE, start, end)
            damping = _PASSAGE_K1 * (1 - _PASSAGE_B + _PASSAGE_B * length / self._usual_passage)
            score = 0.0
            for weight, places, in_header in found:
                if start in places or in_header:
                    uses = places.get(start, 0) + in_header
                    share = uses * (_PASSAGE_K1 + 1) / (uses + damping)
                    score += weight if in_header and share < 1 else weight * share
                elif before in places or end in places:
                    score += weight * _SPILL
            if score > best:
                best, chosen = score, start
        return best, chosen


def _pair_weight(first: str) -> float:
    return _LETTER_PAIRS if first < "\u3000" and is_unspaced(first) else _PAIR


def _rivals(stems: dict[str, float], weight: float) -> list[str]:
    return [each for each, other in stems.items() if other == 1 or other == weight > 0.5][:20]


def rarity(having: int, among: int) -> float:
    return math.log(1 + (max(among - having, 0) + 0.5) / (having + 0.5))


def _places(body: bytes, find: Callable[[bytes, int], int], needle: bytes) -> tuple[float, dict[int, int]]:
    """How often the needle is in the body, and in each passage that has it, by the passage's offset.

    Past the first uses, the count is estimated from how much is left, which spares reading a long body.
    """
    places: dict[int, int] = {}
    at = -1
    for uses in range(_PLACES):
        if (at := find(needle, at + 1)) < 0:
            return uses, places
        start = body.rfind(_LINE_FEED, 0, at) + 1
        places[start] = places.get(start, 0) + 1
    return _PLACES * math.sqrt(len(body) / (at + len(needle))), places
