"""The text to show for a match, and the notes around it."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Literal, NamedTuple

from keepyard.formats.passages import Passage
from keepyard.index import links
from keepyard.index.fulltext import PASSAGE_BITS
from keepyard.index.query_expansion import ExpandedQuery
from keepyard.index.ranking import FIELDS, Scorer
from keepyard.index.search import Match

Direction = Literal["outgoing", "incoming", "both"]


class Excerpt(NamedTuple):
    title: str
    passages: list[Passage]
    """The best one, unless the file has no text."""


class Outline(NamedTuple):
    title: str
    blob: str
    length: int
    """How many passages the file has."""
    opening: dict[int, Passage]
    """Its first passages, by number."""


def shown(connection: sqlite3.Connection, matches: Sequence[Match], expanded: ExpandedQuery) -> dict[str, Excerpt]:
    """The best passage of each match that still exists."""
    numbers = {match.path: match.passage for match in matches}
    if unscored := [path for path, number in numbers.items() if number is None]:
        scorer = Scorer(expanded)
        sql = f"""SELECT files.path, length, {FIELDS} FROM json_each(?) CROSS JOIN files ON files.path = value
            CROSS JOIN texts ON file = files.id CROSS JOIN words_content ON words_content.id = file"""
        for path, length, *fields in connection.execute(sql, (json.dumps(unscored),)):
            _, numbers[path] = scorer(fields, length)
    sql = f"""SELECT files.path, title, ifnull(heading, ''), ifnull(text, summary) FROM json_each(?)
        CROSS JOIN files ON files.path = key CROSS JOIN texts ON file = files.id
        LEFT JOIN passages ON passages.id = (file << {PASSAGE_BITS}) + max(min(value, passages - 1), 0)"""
    return {
        path: Excerpt(title, [Passage(heading, text)] if text else [])
        for path, title, heading, text in connection.execute(sql, (json.dumps(numbers),))
    }


def outlines(connection: sqlite3.Connection, paths: Iterable[str], depth: int) -> dict[str, Outline]:
    """For each of these that is searchable, with up to `depth` passages."""
    sql = "SELECT id, title, blob, passages FROM files JOIN texts ON file = id WHERE path = ?"
    return {
        path: Outline(title, blob, max(count, 1), passages_at(connection, file, range(depth)))
        for path in paths
        for file, title, blob, count in connection.execute(sql, (path,)).fetchall()
    }


def passages_of_file(connection: sqlite3.Connection, path: str, numbers: Iterable[int]) -> dict[int, Passage]:
    row = connection.execute("SELECT id FROM files WHERE path = ?", (path,)).fetchone()
    return passages_at(connection, row[0], numbers) if row else {}


def passages_at(connection: sqlite3.Connection, file: int, numbers: Iterable[int]) -> dict[int, Passage]:
    """Those that exist, in order. A note without a body has its properties for a passage."""
    sql = "SELECT value, heading, text FROM json_each(?) CROSS JOIN passages ON passages.id = ? + value"
    wanted = json.dumps(sorted(number for number in numbers if number >= 0))
    rows = connection.execute(sql, (wanted, file << PASSAGE_BITS)).fetchall()
    sql = "SELECT 0, '', summary FROM texts WHERE file = ? AND summary != ''"
    return {number: Passage(heading, text) for number, heading, text in rows or connection.execute(sql, (file,))}


def linked_in(connection: sqlite3.Connection, path: str, text: str) -> list[str]:
    """The other files that this part of a note links to, in the order of the links."""
    resolve = links.Resolver(connection)
    sql = """SELECT target, kind FROM links JOIN files ON id = file
        WHERE path = ?1 AND (instr(?2, '[[' || target) OR instr(?2, '](' || target)) ORDER BY instr(?2, target)"""
    targets = (resolve(path, *link) for link in connection.execute(sql, (path, text)).fetchall())
    return [target for target in dict.fromkeys(targets) if target and target != path]


def neighbours(connection: sqlite3.Connection, path: str, limit: int) -> list[tuple[str, str, Direction]]:
    """The path and title of searchable files one link away: mutual links first, then outgoing, then incoming."""
    resolve = links.Resolver(connection)
    written = "SELECT target, kind FROM links JOIN files ON id = file WHERE path = ? LIMIT 500"
    targets = (resolve(path, *link) for link in connection.execute(written, (path,)).fetchall())
    outgoing, incoming = (
        {target for target in targets if target and target != path},
        set(links.backlinks(connection, path)),
    )
    groups: list[tuple[set[str], Direction]] = [
        (outgoing & incoming, "both"),
        (outgoing - incoming, "outgoing"),
        (incoming - outgoing, "incoming"),
    ]
    found: list[tuple[str, str, Direction]] = []
    for other, direction in ((other, direction) for paths, direction in groups for other in sorted(paths)):
        (title,) = connection.execute("SELECT title FROM files WHERE path = ?", (other,)).fetchone()
        if title is not None:
            found.append((other, title, direction))
        if len(found) == limit:
            break
    return found


def whole_text(connection: sqlite3.Connection, path: str) -> tuple[str, str | None] | None:
    """A searchable file's title and, unless it is a note, the text that its reader gave, under its headings."""
    sql = "SELECT id, title, is_note FROM files JOIN texts ON file = id WHERE path = ?"
    for file, title, is_note in connection.execute(sql, (path,)).fetchall():
        if is_note:
            return title, None
        sql = "SELECT heading, text FROM passages WHERE id >= ? AND id < ? ORDER BY id"
        parts = groupby(connection.execute(sql, (file << PASSAGE_BITS, (file + 1) << PASSAGE_BITS)), itemgetter(0))
        texts = ((name, "".join(map(itemgetter(1), rows)).strip()) for name, rows in parts)
        # A heading that is the document's own words already opens its text.
        return title, "\n\n".join(
            text if not name or text.startswith(f"## {name}") else f"## {name}\n\n{text}" for name, text in texts
        )
    return None
