"""A vault's index file, kept level with its branch."""

import os
import pickle
import sqlite3
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path

from keepyard.errors import Unavailable, disk_full
from keepyard.git.repository import Repository
from keepyard.index import disposable, schema, update
from keepyard.index.analysis import IndexConfig
from keepyard.index.disposable import DisposableFile, T
from keepyard.index.locking import locked

_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_READONLY_DBMOVED", "SQLITE_IOERR_SHORT_READ")


class IndexFile(DisposableFile):
    """Shared by a worker's threads. Other workers on the machine open the same file."""

    most_idle = 3
    """How many connections are kept between questions."""

    def __init__(self, repository: Repository, file: Path, config: IndexConfig) -> None:
        self.repository = repository
        self.file = file
        self.config = config
        self._stamp = str(self.config)
        self._guard = threading.Lock()
        self._idle: list[sqlite3.Connection] = []
        self._inode: int | None = None

    def close(self) -> None:
        with self._guard:
            idle, self._idle, self._inode = self._idle, [], None
        for connection in idle:
            connection.close()

    def wanted(self) -> str | None:
        """The commit that answers must reflect."""
        return self.repository.head()

    def is_outdated(self) -> bool:
        """Whether another version, or other settings, built the file."""
        with suppress(sqlite3.DatabaseError), closing(disposable.connect(self.file, mode="rw")) as connection:
            return (mark := schema.read_mark(connection)) is not None and mark[1] != self._stamp
        return False

    def _is_damage(self, error_name: str) -> bool:
        """A rebuild takes long, so a busy file or a faulty query does not cause one."""
        return error_name.startswith(_DAMAGE)

    def _ask(self, question: Callable[[sqlite3.Connection], T]) -> T:
        """The question sees one snapshot."""
        connection, inode = self._borrow()
        try:
            if schema.read_mark(connection) != (self.wanted(), self._stamp):
                self._catch_up(connection)
            with connection:
                connection.execute("BEGIN")
                answer = question(connection)
        except BaseException:
            connection.close()
            raise
        with self._guard:
            if inode == self._inode and len(self._idle) < self.most_idle:
                self._idle.append(connection)
                return answer
        connection.close()
        return answer

    def _borrow(self) -> tuple[sqlite3.Connection, int]:
        try:
            inode = self.file.stat().st_ino
        except FileNotFoundError:
            self.close()
            inode = self._create()
        if inode != self._inode:
            self.close()
        with self._guard:
            self._inode = inode
            if self._idle:
                return self._idle.pop(), inode
        return disposable.connect(self.file), inode

    def _create(self) -> int:
        with locked(self.file):
            if not self.file.exists():
                disposable.create(self.file, self._fill)
            return self.file.stat().st_ino

    def _fill(self, draft: sqlite3.Connection) -> None:
        draft.execute("PRAGMA journal_mode=WAL")

    def _catch_up(self, connection: sqlite3.Connection) -> None:
        with locked(self.file):
            commit = self.wanted()
            if update.catch_up(connection, self.repository, self.config, commit, bulk=False):
                return
            given = self.repository.root, self.file, os.getpid()
            command = [sys.executable, "-P", "-m", update.__name__, *map(str, given)]
            done = subprocess.run(command, input=pickle.dumps((self.config, commit)), capture_output=True)
        if b"database or disk is full" in done.stderr:
            raise disk_full()
        if b"sqlite3.DatabaseError" in done.stderr:
            self.discard()
        if done.returncode:
            raise Unavailable("This vault's index could not be built.", "Try again, then run `keepyard doctor`.")
