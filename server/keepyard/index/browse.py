"""Questions for finding one's way around a vault: folders, names, tags and the graph of links."""

import sqlite3
from collections import Counter

from keepyard.formats.resolve import link_key
from keepyard.formats.typos import nearly_holding, slips_between
from keepyard.index.links import Resolver
from keepyard.index.listing import folder_range
from keepyard.paths import fold, folder_of, is_note, name_of, stem_of

_FEW = 3


def children(connection: sqlite3.Connection, folder: str) -> tuple[dict[str, int], list[str]]:
    """A folder's folders, each with how many files it holds, and its own files."""
    depth = folder.count("/") + 1 if folder else 0
    folders: Counter[str] = Counter()
    files = []
    start, end = folder_range(folder)
    query = "SELECT path FROM files WHERE folded >= ? AND folded < ? ORDER BY folded"
    # Each subfolder is counted and stepped over, so that the cost follows what is listed and not what lies below it.
    while start < end:
        rows, start = connection.execute(query, (start, end)), end
        for (path,) in rows:
            if path.count("/") == depth:
                files.append(path)
                continue
            subfolder = "/".join(path.split("/")[: depth + 1])
            folders.update(_spellings(connection, subfolder))
            start = folder_range(subfolder)[1]
            break
    return dict(sorted(folders.items(), key=lambda item: fold(item[0]))), files


def _spellings(connection: sqlite3.Connection, folder: str) -> Counter[str]:
    """How many files the folder holds, and each of any others that differ from it only by case or Unicode form."""
    alike, bounds = "FROM files WHERE folded >= ? AND folded < ?", folder_range(folder)
    query = f"SELECT (SELECT count(*) {alike}), count(*) FROM files WHERE path >= ? AND path < ?"
    in_all, in_this = connection.execute(query, (*bounds, f"{folder}/", f"{folder}0")).fetchone()
    if in_all == in_this:
        return Counter({folder: in_all})
    parts = folder.count("/") + 1
    return Counter("/".join(path.split("/")[:parts]) for (path,) in connection.execute(f"SELECT path {alike}", bounds))


def folders_like(connection: sqlite3.Connection, text: str, limit: int) -> list[str]:
    """The folders whose path holds every word, or nearly. The one of that name is first, then the shallowest."""
    found: set[str] = set()
    for (path,) in connection.execute("SELECT path FROM files"):
        while (path := folder_of(path)) and path not in found:
            found.add(path)
    wanted, folders = fold(text), list(found)
    matching = [folders[place] for place in nearly_holding(wanted, [fold(each) for each in folders])]

    def distance(folder: str) -> tuple[bool, bool, bool, int, str]:
        path = fold(folder)
        return path != wanted, name_of(path) != wanted, wanted not in path, path.count("/"), path

    return sorted(matching, key=distance)[:limit]


def named_like(connection: sqlite3.Connection, text: str, limit: int) -> list[tuple[str, str | None, str]]:
    """(path, title, shortest link) of the files whose path, title or alias holds every word, nearest first.

    If few do, those follow that would but for a typo.
    """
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
    if wanted and len(rows) < _FEW:
        rows = list(dict.fromkeys([*rows, *_nearly_named(connection, wanted, limit)]))[:limit]
    resolver = Resolver(connection)

    def link(path: str) -> str:
        return stem_of(path) if len(resolver.candidates(path)[0]) == 1 else path[:-3] if is_note(path) else path

    return [(path, title, link(path)) for path, title in rows]


def _nearly_named(connection: sqlite3.Connection, wanted: str, limit: int) -> list[tuple[str, str | None]]:
    others = (
        "SELECT group_concat(names.link_key, char(10)) FROM names WHERE file = id AND names.link_key != files.link_key"
    )
    rows = connection.execute(f"SELECT path, coalesce(label, title), folded, link_key, ({others}), label FROM files")
    files = [
        (path, title, folded, [key, *(aliases.split("\n") if aliases else ()), *([fold(label)] if label else ())])
        for path, title, folded, key, aliases, label in rows
    ]
    places = nearly_holding(wanted, ["\n".join((folded, *names[1:])) for _, _, folded, names in files])
    places.sort(key=lambda place: (min(slips_between(wanted, name) for name in files[place][3]), files[place][0]))
    return [files[place][:2] for place in places[:limit]]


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
