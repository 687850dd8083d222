"""Which other files show on a note's page."""

import json
import sqlite3

from keepyard.formats.resolve import link_key
from keepyard.formats.standing import references
from keepyard.index.links import Resolver
from keepyard.index.schema import read_mark

_MOST_EMBEDDED = 200


def surroundings(connection: sqlite3.Connection, path: str) -> list[object]:
    """Values that stay the same while the note, what it embeds, where its links lead and its backlinks do."""
    run, resolver = connection.execute, Resolver(connection)
    cited = run("SELECT successor, source FROM standings JOIN files ON id = file WHERE path = ?", (path,)).fetchone()
    if cited and (cited[0] or references(cited[1] or "")):
        # Whether it is stale or superseded depends on the history of other notes.
        return [read_mark(connection)]
    found: list[object] = []
    shown = [path]
    for each in shown:
        row = run("SELECT blob, links FROM files LEFT JOIN metadata ON id = file WHERE path = ?", (each,)).fetchone()
        blob, links = row or (None, None)
        found.append(blob)
        for target, kind, is_embed in json.loads(links or "[]"):
            found.append(end := resolver(each, target, kind))
            if is_embed and end and end not in shown and len(shown) < _MOST_EMBEDDED:
                shown.append(end)
    linking = """SELECT DISTINCT path, blob FROM links JOIN files ON id = file WHERE links.link_key IN (
        SELECT ?1 UNION SELECT names.link_key FROM names JOIN files ON id = file WHERE path = ?2) ORDER BY path"""
    namesakes = """SELECT path FROM files WHERE link_key IN (SELECT ?1 UNION
        SELECT html_links.link_key FROM html_links JOIN files ON id = file WHERE path = ?2) ORDER BY path"""
    return [*found, *run(linking, (link_key(path), path)), *run(namesakes, (link_key(path), path))]
