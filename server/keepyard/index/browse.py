"""Questions for finding one's way around a vault: folders, names, tags and the graph of links."""

import sqlite3
from collections import Counter

from keepyard.formats.resolve import link_key
from keepyard.index.links import Resolver
from keepyard.index.listing import folder_range
from keepyard.paths import fold, is_note, stem_of


def children(connection: sqlite3.Connection, folder: str) -> tuple[dict[str, int], list[str]]:
    """A folder's folders, each with how many files it holds, and its own files."""
    depth = folder.count("/") + 1 if folder else 0
    folders: Counter[str] = Counter()
    files = []
    for (path,) in connection.execute("SELECT path FROM files WHERE folded >= ? AND folded < ?", folder_range(folder)):
        parts = path.split("/", depth + 1)
        if len(parts) > depth + 1:
            folders["/".join(parts[:-1])] += 1
        else:
            files.append(path)
    return dict(sorted(folders.items(), key=lambda item: fold(item[0]))), sorted(files, key=fold)


def named_like(connection: sqlite3.Connection, text: str, limit: int) -> list[tuple[str, str | None, str]]:
    """(path, title, shortest link) of the files whose path, title or alias holds every word, nearest first."""
    wanted = fold(text).strip()
    words = wanted.split()[:8] or [""]

    def holding(column: str) -> str:
        return " AND ".join(f"instr({column}, ?{number})" for number in range(3, len(words) + 3))

    rows = connection.execute(
        f"""SELECT path, coalesce(label, title) FROM files WHERE ({holding("folded")})
        OR id IN (SELECT file FROM names WHERE {holding("names.link_key")})
        ORDER BY link_key != ?1, instr(link_key, ?1) != 1, instr(link_key, ?1) = 0, NOT is_note, length(link_key), path
        LIMIT ?2""",
        (wanted, limit, *words),
    ).fetchall()
    resolver = Resolver(connection)

    def link(path: str) -> str:
        return stem_of(path) if len(resolver.candidates(path)[0]) == 1 else path[:-3] if is_note(path) else path

    return [(path, title, link(path)) for path, title in rows]


def titles(connection: sqlite3.Connection, paths: list[str]) -> dict[str, str]:
    query = "SELECT path, coalesce(label, title) FROM files WHERE path = ? AND is_note"
    return dict(row for path in paths for row in connection.execute(query, (path,)))


def labels(connection: sqlite3.Connection, paths: list[str]) -> dict[str, str]:
    """For those that are captures or tasks, the first words or the title."""
    query = "SELECT path, label FROM files WHERE path = ? AND label IS NOT NULL"
    return dict(row for path in paths for row in connection.execute(query, (path,)))


def targets(connection: sqlite3.Connection, source: str, links: list[tuple[str, str]]) -> list[str | None]:
    resolver = Resolver(connection)
    return [resolver(source, target, kind) for target, kind in links]


def edges(connection: sqlite3.Connection, source: str | None = None) -> set[tuple[str, str]]:
    """The links from one note, or from every note, to other notes."""
    resolver = Resolver(connection)
    query = "SELECT path, target, kind FROM links JOIN files ON id = file"
    rows = connection.execute(f"{query} WHERE path = ?", (source,)) if source else connection.execute(query)
    only: dict[str, str | None] = {}
    found = set()
    for path, target, kind in rows.fetchall():
        if target not in only:
            # Most links are a bare name that only one file has, and then it does not matter where they stand.
            named = resolver.candidates(target)[0]
            only[target] = named[0] if len(named) == 1 and link_key(target) == fold(target) else None
        end = only[target] or resolver(path, target, kind)
        if end and end != path and is_note(end):
            found.add((path, end))
    return found


def all_titles(connection: sqlite3.Connection) -> dict[str, str]:
    return dict(connection.execute("SELECT path, coalesce(label, title) FROM files WHERE is_note ORDER BY path"))
