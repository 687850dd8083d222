"""Brings an index file to the branch's commit by tree diff. Run as a program, it does so for a large change."""

import json
import sqlite3
import sys
from contextlib import closing
from dataclasses import astuple, dataclass
from pathlib import Path

from keepyard.errors import Invalid
from keepyard.formats.frontmatter import texts_in
from keepyard.formats.memory import topic_key
from keepyard.formats.note import Note, parse_note
from keepyard.formats.resolve import link_key
from keepyard.formats.safe_yaml import YamlLimits
from keepyard.formats.tasks import parse_task
from keepyard.formats.terms import searchable
from keepyard.formats.text import decode
from keepyard.git.repository import Repository
from keepyard.git.trees import Delta
from keepyard.index import schema
from keepyard.paths import fold, folder_of, is_note, is_reachable, is_task, stem_of

_BULK_FILES, _BULK_BYTES = 200, 1 << 20


@dataclass(frozen=True, slots=True)
class Recipe:
    """Everything besides the commit that decides what an index holds."""

    max_note_size: int
    yaml: YamlLimits

    def __str__(self) -> str:
        return json.dumps([schema.VERSION, self.max_note_size, *astuple(self.yaml)])

    @classmethod
    def parse(cls, text: str) -> "Recipe":
        _, size, *yaml = json.loads(text)
        return cls(size, YamlLimits(*yaml))


def catch_up(connection: sqlite3.Connection, repository: Repository, recipe: Recipe, *, bulk: bool) -> bool:
    """Update in one transaction. Without `bulk`, returns False rather than start on a large change."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        mark = schema.read_mark(connection)
        reflected = mark[0] if mark else None
        if mark is None or mark[1] != str(recipe) or (reflected and not repository.has(reflected)):
            schema.create_tables(connection, str(recipe))
            reflected = None
        head = repository.head()
        deltas = [delta for delta in repository.diff(reflected, head) if is_reachable(delta.path)]
        if not bulk and _is_large(repository, deltas):
            return False
        for delta in deltas:
            if delta.before:
                _remove(connection, delta.path)
            if delta.after and delta.after.is_file:
                _add(connection, repository, recipe, delta.path, delta.after.id)
        connection.execute("UPDATE mark SET head = ?", (head,))
    return True


def _is_large(repository: Repository, deltas: list[Delta]) -> bool:
    parsed = (delta.after for delta in deltas if is_note(delta.path) or is_task(delta.path))
    sizes = (repository.size(entry.id) for entry in parsed if entry and entry.is_file)
    return len(deltas) > _BULK_FILES or sum(sizes) > _BULK_BYTES


def _remove(connection: sqlite3.Connection, path: str) -> None:
    for (file,) in connection.execute("SELECT id FROM files WHERE path = ?", (path,)).fetchall():
        for table in ("names", "links", "tags"):
            connection.execute(f"DELETE FROM {table} WHERE file = ?", (file,))
        for table in ("words", "files"):
            connection.execute(f"DELETE FROM {table} WHERE rowid = ?", (file,))


def _add(connection: sqlite3.Connection, repository: Repository, recipe: Recipe, path: str, blob: str) -> None:
    note = topic = task = None
    readable = (is_note(path) or is_task(path)) and repository.size(blob) <= recipe.max_note_size
    if is_note(path):
        # An oversized note is still listed, linked to and found by its name.
        note = parse_note(path, decode(repository.read(blob)).text if readable else "", recipe.yaml)
        if fold(folder_of(path)) == "memory":
            declared = note.frontmatter.get("title")
            topic = topic_key(declared if isinstance(declared, str) else stem_of(path))
    elif readable:
        try:
            task = json.dumps(parse_task(repository.read(blob)), ensure_ascii=False)
        except Invalid:
            task = None
    row = (path, fold(path), link_key(path), blob, note is not None, note and note.title, topic, task)
    file = connection.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
    if note and file:
        _add_note(connection, file, path, note)


def _add_note(connection: sqlite3.Connection, file: int, path: str, note: Note) -> None:
    names = {(alias, False) for alias in note.aliases} | {(note.title, True)}
    links = {(link.target, link.kind) for link in note.links if link.target}
    connection.executemany("INSERT INTO names VALUES (?, ?, ?, ?)", [(file, *n, link_key(n[0])) for n in names])
    connection.executemany("INSERT INTO links VALUES (?, ?, ?, ?)", [(file, *k, link_key(k[0])) for k in links])
    connection.executemany("INSERT INTO tags VALUES (?, ?)", [(file, tag) for tag in note.tags])
    columns = (
        "\n".join(dict.fromkeys([stem_of(path), note.title, *note.aliases])),
        " ".join(note.tags),
        "\n".join(texts_in(note.frontmatter.properties)),
        note.body,
    )
    connection.execute(
        "INSERT INTO words (rowid, names, tags, properties, body) VALUES (?, ?, ?, ?, ?)",
        (file, *map(searchable, columns)),
    )


if __name__ == "__main__":
    with closing(schema.connect(Path(sys.argv[2]))) as opened:
        catch_up(opened, Repository(Path(sys.argv[1])), Recipe.parse(sys.argv[3]), bulk=True)
