"""Brings an index file to a commit by tree diff. Run as a program, it does so for a large change."""

import gc
import pickle
import sqlite3
import sys
from contextlib import closing
from itertools import count
from pathlib import Path

from keepyard.background import AWAITED, detach
from keepyard.git.repository import Repository
from keepyard.git.trees import Delta
from keepyard.index import disposable, schema
from keepyard.index.analysis import IndexConfig, Rows, rows_in_bulk, rows_of
from keepyard.index.fulltext import Writer
from keepyard.paths import fold, is_reachable, is_task, is_under, is_unicode, name_of

_BULK_FILES, _BULK_BYTES = 200, 1 << 20

_LISTS = ("names", "links", "mentions", "html_links", "tags", "standings", "contents", "metadata")
"""The tables that hold a list for each file, named as in `Rows`."""


def catch_up(
    connection: sqlite3.Connection, repository: Repository, config: IndexConfig, head: str | None, *, bulk: bool
) -> bool:
    """Update in one transaction. Without `bulk`, returns False rather than start on a large change."""
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        mark = schema.read_mark(connection)
        reflected = mark[0] if mark else None
        if mark is None or mark[1] != str(config) or (reflected and not repository.has(reflected)):
            schema.create_tables(connection, str(config))
            reflected = None
        is_visible = is_unicode if config.all_text else is_reachable
        deltas = [delta for delta in repository.diff(reflected, head) if is_visible(delta.path)]
        moves = _plain_moves(deltas)
        deltas = [delta for delta in deltas if delta.path not in moves] if moves else deltas
        if not bulk and _is_large(repository, config, deltas):
            return False
        renames = [(to, fold(to), path) for path, to in moves.items() if to]
        connection.executemany("UPDATE files SET path = ?, folded = ? WHERE path = ?", renames)
        writer = Writer(connection, from_empty=reflected is None)
        ids = {delta.path: _remove(connection, writer, delta.path) for delta in deltas if delta.before}
        (highest,) = connection.execute("SELECT ifnull(max(id), 0) FROM files").fetchone()
        unused = count(1 + max([highest, *filter(None, ids.values())]))
        files = [(path, after.id) for path, _, after in deltas if after and after.is_file]
        analysed = rows_in_bulk(repository, config, files) if bulk else (rows_of(repository, config, *f) for f in files)
        for rows in analysed:
            # An edited file keeps its id, so that most of its postings stay as they are.
            _add(connection, writer, rows, ids.get(rows.file[0]) or next(unused))
        writer.finish()
        if reflected is None:
            schema.create_indexes(connection)
        connection.execute("UPDATE mark SET head = ?", (head,))
    return True


def _plain_moves(deltas: list[Delta]) -> dict[str, str | None]:
    """Files that only changed folder, on which nothing else in their rows depends.

    Each old path gives the new one, and each new path None.
    """

    def is_plain(path: str) -> bool:
        return not (is_task(path) or is_under(path, "memory"))

    left = {(was.id, name_of(path)): path for path, was, now in deltas if was and was.is_file and not now}
    moves: dict[str, str | None] = {}
    for to, was, now in deltas if left else ():
        if now and now.is_file and not was and (path := left.pop((now.id, name_of(to)), None)):
            moves |= {path: to, to: None} if is_plain(path) and is_plain(to) else {}
    return moves


def _is_large(repository: Repository, config: IndexConfig, deltas: list[Delta]) -> bool:
    parsed = (after for path, _, after in deltas if config.is_note(path) or is_task(path) or config.reader_for(path))
    sizes = (repository.size(entry.id) for entry in parsed if entry and entry.is_file)
    return len(deltas) > _BULK_FILES or sum(sizes) > _BULK_BYTES


def _remove(connection: sqlite3.Connection, writer: Writer, path: str) -> int | None:
    """Returns the id that the file had."""
    file: int | None = None
    for (file,) in connection.execute("SELECT id FROM files WHERE path = ?", (path,)).fetchall():
        for table in _LISTS:
            connection.execute(f"DELETE FROM {table} WHERE file = ?", (file,))
        writer.remove(file)
        connection.execute("DELETE FROM files WHERE id = ?", (file,))
    return file


def _add(connection: sqlite3.Connection, writer: Writer, rows: Rows, file: int) -> None:
    connection.execute("INSERT INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", (file, *rows.file))
    for table in _LISTS:
        if listed := getattr(rows, table):
            statement = f"INSERT INTO {table} VALUES (?{', ?' * len(listed[0])})"
            connection.executemany(statement, [(file, *row) for row in listed])
    if rows.searchable:
        writer.add(file, rows.searchable)


if __name__ == "__main__":
    detach(int(sys.argv[3]), AWAITED)
    # Parsing makes millions of short-lived containers and few cycles, so frequent collections find nothing.
    gc.freeze()
    gc.set_threshold(100_000)
    with closing(disposable.connect(Path(sys.argv[2]))) as opened:
        opened.execute("PRAGMA cache_size=-8192")
        # The parent sends the settings on standard input, since they hold secrets.
        config, commit = pickle.load(sys.stdin.buffer)
        catch_up(opened, Repository(Path(sys.argv[1])), config, commit, bulk=True)
