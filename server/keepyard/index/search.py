"""Ranked search in the embedded index."""

import sqlite3
from typing import NamedTuple

from keepyard.formats.terms import query_terms
from keepyard.index.listing import folder_range

_SNIPPET_CHARACTERS = 300


class Found(NamedTuple):
    path: str
    title: str
    score: float
    snippet: str


def search(connection: sqlite3.Connection, query: str, folder: str, offset: int, limit: int) -> tuple[list[Found], int]:
    """A page of the notes that hold any of the query's words, best first, and how many there are."""
    terms = query_terms(query)
    if not terms:
        return [], 0
    # The last word may still be being typed.
    match = " OR ".join([*(f'"{term}"' for term in terms), f'"{terms[-1]}"*'])
    ranked = connection.execute(
        """SELECT id, path, title, -bm25(words, 8, 3, 1.5, 1) AS score FROM words JOIN files ON id = words.rowid
        WHERE words MATCH ? AND folded >= ? AND folded < ? ORDER BY score DESC, path""",
        (match, *folder_range(folder)),
    ).fetchall()
    page = []
    for file, path, title, score in ranked[offset : offset + limit]:
        excerpt = "SELECT snippet(words, 3, '', '', '…', 24) FROM words WHERE words MATCH ? AND rowid = ?"
        (snippet,) = connection.execute(excerpt, (match, file)).fetchone()
        page.append(Found(path, title, float(f"{score:.6g}"), " ".join(snippet.split())[:_SNIPPET_CHARACTERS]))
    return page, len(ranked)
