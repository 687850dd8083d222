"""Brings an index file to the branch's commit by tree diff. Run as a program, it does so for a large change."""

import json
import pickle
import sqlite3
import sys
from contextlib import closing, suppress
from dataclasses import astuple, dataclass
from functools import cached_property, partial
from pathlib import Path

from keepyard.errors import Invalid, KeepyardError
from keepyard.formats.memory import topic_key
from keepyard.formats.note import Note, parse_note
from keepyard.formats.passages import Passage, cut, passages_of
from keepyard.formats.resolve import link_key
from keepyard.formats.safe_yaml import YamlLimits
from keepyard.formats.tasks import parse_task
from keepyard.formats.terms import STEMMER_VERSION
from keepyard.formats.text import decode
from keepyard.git.repository import Repository
from keepyard.git.trees import Delta
from keepyard.index import parts, schema
from keepyard.index.fulltext import Searchable, Writer
from keepyard.paths import fold, folder_of, is_note, is_reachable, is_task, is_unicode, name_of, stem_of
from keepyard.settings import Settings

_BULK_FILES, _BULK_BYTES = 200, 1 << 20


@dataclass(frozen=True)
class Recipe:
    """Everything besides the commit that decides what an index holds."""

    settings: Settings
    vault_id: str
    all_text: bool

    @cached_property
    def yaml(self) -> YamlLimits:
        return YamlLimits.of(self.settings)

    def __str__(self) -> str:
        versions = [schema.VERSION, STEMMER_VERSION, parts.versions()]
        return json.dumps([*versions, self.all_text, int(self.settings.max_note_size), *astuple(self.yaml)])

    def is_note(self, path: str) -> bool:
        return self.all_text or is_note(path)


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
        is_visible = is_unicode if recipe.all_text else is_reachable
        deltas = [delta for delta in repository.diff(reflected, head) if is_visible(delta.path)]
        if not bulk and _is_large(repository, recipe, deltas):
            return False
        writer = Writer(connection)
        for delta in deltas:
            if delta.before:
                _remove(connection, writer, delta.path)
            if delta.after and delta.after.is_file:
                _add(connection, writer, repository, recipe, delta.path, delta.after.id)
        writer.flush()
        connection.execute("UPDATE mark SET head = ?", (head,))
    return True


def _is_large(repository: Repository, recipe: Recipe, deltas: list[Delta]) -> bool:
    parsed = (after for path, _, after in deltas if recipe.is_note(path) or is_task(path) or parts.reader_for(path))
    sizes = (repository.size(entry.id) for entry in parsed if entry and entry.is_file)
    return len(deltas) > _BULK_FILES or sum(sizes) > _BULK_BYTES


def _remove(connection: sqlite3.Connection, writer: Writer, path: str) -> None:
    for (file,) in connection.execute("SELECT id FROM files WHERE path = ?", (path,)).fetchall():
        for table in ("names", "links", "tags"):
            connection.execute(f"DELETE FROM {table} WHERE file = ?", (file,))
        writer.remove(file)
        connection.execute("DELETE FROM files WHERE id = ?", (file,))


def _add(
    connection: sqlite3.Connection, writer: Writer, repository: Repository, recipe: Recipe, path: str, blob: str
) -> None:
    note = topic = task = item = None
    readable = (recipe.is_note(path) or is_task(path)) and repository.size(blob) <= recipe.settings.max_note_size
    if recipe.is_note(path):
        # An oversized note is still listed, linked to and found by its name.
        note = parse_note(path, decode(repository.read(blob)).text if readable else "", recipe.yaml)
        names = list(dict.fromkeys([note.title, stem_of(path), *note.aliases]))
        item = Searchable(path, names, passages_of(note), note.tags, note.frontmatter.properties)
        if fold(folder_of(path)) == "memory":
            declared = note.frontmatter.get("title")
            topic = topic_key(declared if isinstance(declared, str) else stem_of(path))
    elif readable:
        with suppress(Invalid):
            task = json.dumps(parse_task(repository.read(blob)), ensure_ascii=False)
    elif read := parts.reader_for(path):
        source = parts.Blob(path, blob, recipe.vault_id, recipe.settings, partial(repository.read, blob))
        item = Searchable(path, [name_of(path), name_of(path).rpartition(".")[0]], _parts(read, source))
    row = (path, fold(path), link_key(path), blob, note is not None, item and item.names[0], topic, task)
    file = connection.execute("INSERT INTO files VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", row).lastrowid
    if note and file:
        _add_note(connection, file, note)
    if item and file:
        writer.add(file, item)


def _parts(read: parts.Reader, source: parts.Blob) -> list[Passage]:
    """A document gets as much room as a note."""
    passages: list[Passage] = []
    room = int(source.settings.max_note_size)
    with suppress(KeepyardError):
        for part in read(source):
            heading, text = (each.encode(errors="replace").decode() for each in part)
            passages += cut(heading, text[:room])
            if (room := room - len(text)) <= 0:
                break
    return passages


def _add_note(connection: sqlite3.Connection, file: int, note: Note) -> None:
    names = {(alias, False) for alias in note.aliases} | {(note.title, True)}
    links = {(link.target, link.kind) for link in note.links if link.target}
    connection.executemany("INSERT INTO names VALUES (?, ?, ?, ?)", [(file, *n, link_key(n[0])) for n in names])
    connection.executemany("INSERT INTO links VALUES (?, ?, ?, ?)", [(file, *k, link_key(k[0])) for k in links])
    connection.executemany("INSERT INTO tags VALUES (?, ?)", [(file, tag) for tag in note.tags])


if __name__ == "__main__":
    with closing(schema.connect(Path(sys.argv[2]))) as opened:
        # The parent sends the settings on standard input, since they hold secrets.
        catch_up(opened, Repository(Path(sys.argv[1])), Recipe(*pickle.load(sys.stdin.buffer)), bulk=True)
