"""Decides which stems each of a query's words stands for, from the vocabulary of the vaults being searched."""

import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, pairwise
from typing import Concatenate, NamedTuple

from keepyard.formats.languages import function_words, with_other_particles
from keepyard.formats.query import Query
from keepyard.formats.terms import (
    LONGEST_WORD,
    STOP_WORDS,
    bare,
    humps,
    is_run_end,
    is_unspaced,
    spaced,
    stem,
    tokens,
    words,
)
from keepyard.index import relatives, vocabulary
from keepyard.index.disposable import P, T
from keepyard.index.file import IndexFile
from keepyard.index.vocabulary import Statistics

TYPED_WORDS = 4
"""A query of up to this many keywords is taken as typed by someone who may be after a note's name."""
SHORTEST_CORRECTED = 4

_MOST_CORRECTED = 6
_GUESS, _LONGER = 0.8, 0.3
"""What another word is worth: in place of one that no note has, and beside one that some note has."""
_DOUBTFUL = 0.5
"""The certainty of a name's part, and of a correction in a question, where a new word is likelier than a typo."""
_FUNCTION_WORD = 0.3
"""Other languages' lists of such words also hold some that matter, so they still count a little."""
_IDENTIFIER, _EXTRA = 3.0, 0.25
"""What is added by a whole identifier, and by a word's accents or characters."""
_MOST_RELATIVES, _MOST_IDENTIFIERS = 20, 4
_JOINED = re.compile(r"[A-Za-z\d]+(?:[-_.#][A-Za-z\d]+)+")
_MOST_READ = 2000
"""Characters of a query in which accents and identifiers are looked for."""


@dataclass(frozen=True, slots=True)
class Term:
    word: str
    stems: dict[str, float]
    """Each stem that counts as this word, with how fully."""
    known: bool
    """Whether some note has the word as it was given."""
    weight: float = 1
    certainty: float = 1
    """How surely a text with one of these stems speaks of what the word does."""

    @property
    def likeliest(self) -> list[str]:
        """The word's own forms or, if no note has one, the better guesses."""
        own = [each for each, share in self.stems.items() if share == 1]
        return own or [each for each, share in self.stems.items() if share > 0.5]


@dataclass(frozen=True, slots=True)
class ExpandedQuery:
    query: Query
    terms: list[Term]
    pairs: list[tuple[str, str]]
    """Stems that are next to each other in the query."""
    statistics: Statistics
    bonuses: dict[str, float] = field(default_factory=dict)
    """Text of the index that adds to a matching note's score, with its weight. Each is in `statistics`."""
    identifiers: list[str] = field(default_factory=list)
    """The bonuses that are several stems in a row, such as those of ADR-12."""
    goes_beyond_stems: bool = False
    """Whether a word has relatives or names a time, which Meilisearch does not know of."""

    @property
    def stems(self) -> list[str]:
        return list(dict.fromkeys(each for term in self.terms for each in term.stems))

    @property
    def subject(self) -> list[Term]:
        """The terms but for those that name a time."""
        return [term for term in self.terms if not (self.query.period and term.word in self.query.period.words)]

    @property
    def is_typed(self) -> bool:
        return len(self.terms) <= TYPED_WORDS


class _Snapshot(NamedTuple):
    """An index that is already open and up to date."""

    connection: sqlite3.Connection

    def ask(self, question: Callable[Concatenate[sqlite3.Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        return question(self.connection, *args, **kwargs)


_Index = IndexFile | _Snapshot


def expand(query: Query, indexes: Sequence[IndexFile]) -> ExpandedQuery:
    if len(indexes) == 1:
        # Checking that an index is up to date costs more than most of the questions below.
        return indexes[0].ask(lambda connection: _expand(query, [_Snapshot(connection)]))
    return _expand(query, indexes)


def _expand(query: Query, indexes: Sequence[_Index]) -> ExpandedQuery:
    found = tokens(query.text[:_MOST_READ])
    written = " ".join(each.written for each in found).split()
    minor = function_words(query.text[:_MOST_READ], written) if len(query.sequence) > TYPED_WORDS else set()
    fixed = query.literal | minor | (query.period.words if query.period else set())
    spellings = {word: each for each in written if (word := bare(each)) in query.keywords and word not in fixed}
    related = {bare(word): stems for word, stems in _relatives(indexes, list(spellings.values())).items()}
    extras = [extra for each in found for extra in each.extras.split() if bare(extra) not in minor]
    nouns = {
        pair: others for pair, others in with_other_particles(query.text[:_MOST_READ]).items() if pair not in fixed
    }
    counts = _statistics(indexes, list({*map(stem, query.keywords), *extras, *chain(*nouns.values())}))
    related |= {pair: {each: _GUESS for each in others if each in counts.files_with} for pair, others in nouns.items()}
    light = minor | (query.period.words if query.period and query.period.is_relative else set())
    terms, corrected = [], 0
    for word in query.keywords:
        own, others = stem(word), Counter[str]()
        akin = related.get(word, {})
        stems = akin | {own: 1.0} if own in counts.files_with else dict(akin)
        known, is_character = 1 in stems.values(), len(word) == 1 and is_unspaced(word)
        free = word not in fixed and len(word) <= LONGEST_WORD and not is_unspaced(word)
        growing = free and query.unfinished and [word] == query.sequence[-1:]
        is_question = len(query.keywords) > TYPED_WORDS
        if is_character or (growing and not (known and is_question)):
            # A lone character is indexed with whichever follows it, so all those pairs are the character itself.
            limit = 300 if is_character else 4 if known and len(word) > 2 else 12
            others = _pooled((index.ask(vocabulary.completions, word, limit) for index in indexes), limit)
        if free and not known and is_correctable(word) and (corrected := corrected + 1) <= _MOST_CORRECTED:
            others += _pooled((index.ask(vocabulary.corrections, word) for index in indexes), 5)
        # In a language of many endings, a question's word that no note has is more often a new form than a typo.
        guess = 1 if is_character else _LONGER if known or (is_question and (akin or minor)) else _GUESS
        # C is not the start of C# or C++, though they are spelled out so.
        for other in map(stem, [each for each in others if len(word) > 1 or each[1:] not in ("sharp", "pp")]):
            stems[other] = max(stems.get(other, 0), guess)
        certainty = _DOUBTFUL if is_question and not (known or is_character or akin) else 1
        terms.append(Term(word, stems, known or is_character, _FUNCTION_WORD if word in light else 1, certainty))
    terms += _parts_of_names(query, counts)
    if guessed := {each for term in terms for each in term.stems} - counts.files_with.keys():
        counts = _statistics(indexes, [*guessed, *counts.files_with])
    bonuses = {each: _EXTRA for each in extras if _is_bonus(each, query) and each in counts.files_with}
    identifiers = _identifiers(query, indexes, counts)
    bonuses |= dict.fromkeys(identifiers, _IDENTIFIER)
    adjacent = [word for at, word in enumerate(query.sequence[:200]) if not is_run_end(query.sequence, at)]
    pairs = [(stem(one), stem(two)) for one, two in pairwise(adjacent) if not {one, two} & STOP_WORDS]
    pairs = [pair for pair in dict.fromkeys(pairs) if {*pair} <= counts.files_with.keys()]
    has_relatives = any(stems.keys() - {stem(word)} for word, stems in related.items())
    return ExpandedQuery(query, terms, pairs, counts, bonuses, identifiers, has_relatives or bool(query.period))


def _is_bonus(extra: str, query: Query) -> bool:
    """An accented spelling or a lone character. The other extras are an emoji, which is a keyword, or a name's part."""
    return not extra.isascii() and extra not in query.keywords


def _parts_of_names(query: Query, counts: Statistics) -> list[Term]:
    """A name that no note has in camelCase may be there in snake_case, or as plain words."""
    names = [name for name in spaced(query.text[:_MOST_READ]).split() if name.lower() not in query.literal]
    parts = [part for name in names if stem(name.lower()) not in counts.files_with for part in humps(name)]
    new = [part for part in dict.fromkeys(parts) if part not in query.keywords and part not in STOP_WORDS]
    known = [part for part in new[: 2 * TYPED_WORDS] if stem(part) in counts.files_with]
    return [Term(part, {stem(part): 1}, True, certainty=_DOUBTFUL) for part in known]


def _relatives(indexes: Sequence[_Index], written: list[str]) -> dict[str, dict[str, float]]:
    pooled: dict[str, dict[str, float]] = {}
    for index in indexes:
        for word, stems in index.ask(
            relatives.of_words, [each for each in written if each.isalpha() or not each.isascii()]
        ).items():
            best = pooled.setdefault(word, {})
            best.update({each: max(weight, best.get(each, 0)) for each, weight in stems.items()})
    return {
        word: dict(sorted(stems.items(), key=lambda item: (-item[1], len(item[0]), item[0]))[:_MOST_RELATIVES])
        for word, stems in pooled.items()
    }


def _identifiers(query: Query, indexes: Sequence[_Index], counts: Statistics) -> list[str]:
    """Those like ADR-12, v1.2.3 or max_size that some note has. They are counted into `counts`."""
    joined = [each for each in _JOINED.findall(query.text[:_MOST_READ]) if not each.replace("-", "").isalpha()]
    phrases = list(dict.fromkeys(" ".join(map(stem, words(each))) for each in joined))[:_MOST_IDENTIFIERS]
    for phrase in (phrases := [each for each in phrases if " " in each]):
        if files := sum(index.ask(vocabulary.files_with_phrase, phrase) for index in indexes):
            counts.files_with[phrase] = counts.uses_of[phrase] = files
    return [phrase for phrase in phrases if phrase in counts.files_with]


def is_correctable(word: str) -> bool:
    """A word with a digit is an identifier, and the one next to it is another thing."""
    return SHORTEST_CORRECTED <= len(word) <= LONGEST_WORD and word.isalpha() and not is_unspaced(word)


def any_of(stems: Iterable[str]) -> str:
    """An FTS5 expression. Stems hold no punctuation, so none can act as syntax."""
    return "(" + " OR ".join(f'"{each}"' for each in stems) + ")"


def _statistics(indexes: Sequence[_Index], stems: list[str]) -> Statistics:
    total = Statistics()
    for index in indexes:
        total.add(index.ask(vocabulary.statistics, stems))
    return total


def _pooled(counts: Iterable[Counter[str]], limit: int) -> Counter[str]:
    total = Counter[str]()
    for each in counts:
        total.update(each)
    return Counter(dict(sorted(total.items(), key=lambda item: (-item[1], item[0]))[:limit]))
