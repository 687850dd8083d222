"""Links are stored as written and resolved when asked, because a new file changes what old notes point to."""

import json
import sqlite3
from collections.abc import Collection

from keepyard.formats.mentions import EXCERPTS, Mention
from keepyard.formats.resolve import link_key, resolve
from keepyard.paths import fold, folder_of


class Resolver:
    """Resolves many links against one snapshot."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection
        self._candidates: dict[str, tuple[list[str], list[tuple[str, str, bool]]]] = {}
        self._answers: dict[tuple[str, str, str], str | None] = {}

    def candidates(self, target: str) -> tuple[list[str], list[tuple[str, str, bool]]]:
        """The files that `target` might mean: by name, and by alias or title."""
        key = link_key(target)
        if key not in self._candidates:
            run = self._connection.execute
            named = [path for (path,) in run("SELECT path FROM files WHERE link_key = ?", (key,))]
            query = "SELECT path, name, is_title FROM names JOIN files ON id = file WHERE names.link_key = ?"
            self._candidates[key] = named, run(query, (key,)).fetchall()
        return self._candidates[key]

    def __call__(self, source: str, target: str, kind: str = "wiki") -> str | None:
        if not target:
            return source
        question = folder_of(source), target, kind
        if question not in self._answers:
            self._answers[question] = resolve(source, target, kind, *self.candidates(target))
        return self._answers[question]


def stored_path(connection: sqlite3.Connection, path: str) -> str | None:
    """The file at `path`, or else one that differs from it only by case or Unicode form."""
    query = "SELECT path FROM files WHERE folded = ? ORDER BY path != ?, path LIMIT 1"
    row = connection.execute(query, (fold(path), path)).fetchone()
    return row[0] if row else None


def backlinks(connection: sqlite3.Connection, path: str) -> list[str]:
    """The other notes that link to the file at `path`, sorted."""
    return list(leading_to(connection, path))


def leading_to(connection: sqlite3.Connection, path: str) -> dict[str, list[tuple[str, str]]]:
    """For each of `backlinks`, the target and kind of its links that lead there."""
    target = stored_path(connection, path)
    if target is None:
        return {}
    names = connection.execute("SELECT names.link_key FROM names JOIN files ON id = file WHERE path = ?", (target,))
    query = "SELECT path, target, kind FROM links JOIN files ON id = file WHERE links.link_key = ?"
    rows = [row for key in {(link_key(target),), *names} for row in connection.execute(query, key)]
    resolver, found = Resolver(connection), dict[str, list[tuple[str, str]]]()
    for source, written, kind in sorted(rows):
        if source != target and resolver(source, written, kind) == target:
            found.setdefault(source, []).append((written, kind))
    return found


def mentions(connection: sqlite3.Connection, source: str, written: list[tuple[str, str]]) -> list[Mention]:
    """The first places at which the note `source` has one of these links."""
    query = f"""SELECT {", ".join(Mention._fields)} FROM files JOIN mentions ON file = id
        WHERE path = ? AND target = ? AND kind = ?"""
    found = (Mention(*row) for link in written for row in connection.execute(query, (source, *link)))
    return sorted(found, key=lambda mention: mention.place)[:EXCERPTS]


def leading_into(connection: sqlite3.Connection, paths: Collection[str]) -> list[tuple[str, str]]:
    """Each note outside `paths` that links to a file among them, with that file, sorted."""
    rows = connection.execute(
        """WITH inside AS (SELECT id, link_key FROM files WHERE path IN (SELECT value FROM json_each(?)))
        SELECT path, target, kind FROM links JOIN files ON id = file WHERE links.link_key IN (
            SELECT link_key FROM inside UNION SELECT names.link_key FROM inside JOIN names ON file = id)""",
        (json.dumps(list(paths)),),
    )
    resolver, inside = Resolver(connection), set(paths)
    found = {(row[0], resolver(*row) or "") for row in rows.fetchall() if row[0] not in inside}
    return sorted(each for each in found if each[1] in inside)


def awaiting(connection: sqlite3.Connection, name: str) -> list[str]:
    """The notes with a link that leads nowhere, and that would lead to a file of this name or path."""
    query = "SELECT path, target, kind FROM links JOIN files ON id = file WHERE links.link_key = ?"
    resolver, paths = Resolver(connection), [name, f"{name}.md"]
    return sorted(
        {
            source
            for source, target, kind in connection.execute(query, (link_key(name),)).fetchall()
            if not resolver(source, target, kind) and ("/" not in name or resolve(source, target, kind, paths, []))
        }
    )
