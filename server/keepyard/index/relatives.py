"""The words of a vault that are not English, by their roots: a word's other forms, and the compounds that hold it."""

import json
import sqlite3
from collections import Counter
from collections.abc import Collection, Iterator

from keepyard.formats.languages import roots_in
from keepyard.formats.terms import bare, stem

SAME_ROOT = 1.0
_FLOOR, _SLOPE = 0.3, 0.6
"""What another form of a word is worth, and a word that only shares most of its letters."""

_MOST = 12
_SHORTEST_PART = 4
_SHORTEST_CONSONANTAL = 3
"""Hebrew and Arabic leave out vowels, so their words are shorter."""
_PREFIX_LETTERS = frozenset("והבלמשכ" + "وفبلك")
"""The prepositions, articles and conjunctions that Hebrew and Arabic write onto the next word."""


def record(connection: sqlite3.Connection, changes: Counter[str]) -> None:
    """Add these to the number of files that have each of `languages.forms`."""
    if moved := [(*form.split(":"), change) for form, change in sorted(changes.items()) if change]:
        run = connection.execute
        (last,) = run("SELECT ifnull(max(id), 0) FROM forms").fetchone()
        upsert = "INSERT INTO forms VALUES (NULL, ?1, ?2, ?3) ON CONFLICT DO UPDATE SET files = files + ?3"
        connection.executemany(upsert, moved)
        run(
            "INSERT INTO long_roots (rowid, root) SELECT id, root FROM forms WHERE id > ? AND length(root) > 6", (last,)
        )
        run("DELETE FROM long_roots WHERE rowid IN (SELECT id FROM forms WHERE files = 0)")
        run("DELETE FROM forms WHERE files = 0")


def of_words(connection: sqlite3.Connection, written: Collection[str]) -> dict[str, dict[str, float]]:
    """For each word, given with its accents, the stems that may stand for it and how fully.

    A query's language cannot be told, so each word is stemmed in every language that the vault has.
    """
    languages = tuple([language for (language,) in connection.execute("SELECT stem FROM forms WHERE root = ''")])
    return {word: dict(_of_word(connection, word, languages)) for word in written} if languages else {}


def _of_word(connection: sqlite3.Connection, word: str, languages: tuple[str, ...]) -> Iterator[tuple[str, float]]:
    """The closest come last."""

    def stems(source: str, *values: str) -> list[str]:
        """The commonest. There are seldom many, and SQLite takes longer to prepare a sort than to find them."""
        rows = sorted(connection.execute(f"SELECT -files, stem FROM {source}", values))
        return list(dict.fromkeys([each for _, each in rows]))[:_MOST] if rows else []

    def with_roots(roots: Collection[str]) -> list[str]:
        return stems("json_each(?) CROSS JOIN forms ON forms.root = value", json.dumps(list(roots)))

    plain = bare(word)
    own = stem(plain)
    is_consonantal = "\u0590" <= word[0] <= "\u06ff"
    shortest = _SHORTEST_CONSONANTAL if is_consonantal else _SHORTEST_PART
    # Stemmers that do not know the word cut too much, so a short root must come from the word itself.
    roots = {each for each in roots_in(languages, word) if len(each) >= 3 or each == own} | {plain}
    same = with_roots(roots)
    akin: list[str] = []
    core = min((each for each in roots if len(each) >= shortest), key=lambda each: (len(each), each), default="")
    if core:
        start = plain[: max(shortest + 1, len(plain) * 2 // 3)] if len(core) > shortest else core
        start = min(start, core, key=len)
        akin += stems("forms WHERE root >= ? AND root < ?", start, f"{start}\U0010ffff")
        akin += stems("long_roots(?) CROSS JOIN forms ON id = long_roots.rowid", f'"{core}"')
        akin += with_roots(_parts(plain, shortest))
    if is_consonantal:
        akin += with_roots(_with_other_prefixes(plain))
    yield from ((each, _FLOOR + _SLOPE * _overlap(plain, each)) for each in akin)
    yield from ((each, SAME_ROOT) for each in same)


def _overlap(word: str, other: str) -> float:
    """The share of their letter triples that two words have in common."""
    one, two = ({f" {each}"[at : at + 3] for at in range(len(each) - 1)} for each in (word, other))
    return 2 * len(one & two) / (len(one) + len(two) or 1)


def _parts(word: str, shortest: int) -> set[str]:
    """What may be the roots of a compound's first and last words, or the word with less of its ending."""
    starts = {word[:end] for end in range(shortest, len(word))}
    ends = {word[start : len(word) - cut] for start in range(3, len(word)) for cut in range(4)}
    return {part for part in starts | ends if len(part) >= max(shortest, len(word) // 3)}


def _with_other_prefixes(word: str) -> set[str]:
    cores = {word[cut:] for cut in range(4) if len(word) - cut >= 2 and _PREFIX_LETTERS.issuperset(word[:cut])}
    letters = [letter for letter in _PREFIX_LETTERS if (letter < "\u0600") == (word[0] < "\u0600")]
    conjunction, article = ("ו", "ה") if word[0] < "\u0600" else ("و", "ال")
    prefixes = {one + two + three for one in ("", conjunction) for two in ("", *letters) for three in ("", article)}
    return {stem(prefix + core) for core in cores if len(core) >= 3 or core == word for prefix in prefixes}
