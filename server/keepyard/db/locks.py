"""Locks among all the processes that share the data folder: `flock` with SQLite, and advisory locks with Postgres."""

import hashlib
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from sqlalchemy import text

from keepyard.db.engine import Database
from keepyard.db.lock_session import Claim, LockSession
from keepyard.durable import attempts, file_lock
from keepyard.fencing import Fence, revocable
from keepyard.logs import log

HOLDERS_SUFFIX = ".holders"
_END_TRANSACTIONS = text(
    "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1"
    " AND (classid::bigint << 32 | objid::bigint) = :key"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


class Locks:
    """With SQLite, all processes are on one machine, and a lock lasts until its holder lets go or dies.

    A lock has a `name`, which is the same on every machine, and a `file`. Taking one raises TimeoutError after
    `timeout` seconds, and None waits for ever.
    """

    @contextmanager
    def held(self, name: str, file: Path, timeout: float | None = None) -> Iterator[Callable[[], bool]]:
        """Yields a function that says if it is still held. What the block does after losing it must be harmless."""
        with file_lock(file, timeout):
            yield lambda: True

    @contextmanager
    def fenced(
        self,
        name: str,
        file: Path,
        timeout: float | None = None,
        *,
        queue: Path | None = None,
        in_place: Iterable[Path] = (),
    ) -> Iterator[Fence]:
        """For work that must not go on beside the next holder's. See `keepyard.fencing`, also for `in_place`.

        Whoever holds `queue` goes next, so that a busy process cannot keep the lock among its own threads.
        """
        with ExitStack() as stack:
            if queue and timeout is not None:
                deadline = time.monotonic() + timeout
                with file_lock(queue, timeout):
                    stack.enter_context(file_lock(file, deadline - time.monotonic()))
            else:
                stack.enter_context(file_lock(file, timeout))
            yield Fence(file.parent)

    def close(self) -> None:
        pass


class PostgresLocks(Locks):
    """A lock is also lost when its holder is silent for `lease` seconds, or the database restarts. Each has a queue."""

    def __init__(self, database: Database, lease: float) -> None:
        self._database = database
        self._session = LockSession(database, lease)
        self._taken: set[str] = set()
        self._freed = threading.Condition()

    @contextmanager
    def held(self, name: str, file: Path, timeout: float | None = None) -> Iterator[Callable[[], bool]]:
        with self._claimed(name, timeout) as claim:
            yield partial(self._session.holds, claim)

    @contextmanager
    def fenced(
        self,
        name: str,
        file: Path,
        timeout: float | None = None,
        *,
        queue: Path | None = None,
        in_place: Iterable[Path] = (),
    ) -> Iterator[Fence]:
        key, holders = key_of(f"transactions of {name}"), file.with_suffix(HOLDERS_SUFFIX)
        with self._claimed(name, timeout) as claim:
            confirm, end_others = partial(self._session.confirm, claim), partial(self._take_over, name, key)
            with revocable(holders, key, confirm, end_others, in_place) as fence:
                yield fence

    def close(self) -> None:
        self._session.close()

    @contextmanager
    def _claimed(self, name: str, timeout: float | None) -> Iterator[Claim]:
        started, claim = time.monotonic(), Claim(key_of(name), key_of(f"queue for {name}"))
        # Postgres would give a lock to this process a second time, so its own threads take turns here.
        with self._freed:
            if not self._freed.wait_for(lambda: name not in self._taken, timeout):
                raise TimeoutError
            self._taken.add(name)
        try:
            for _ in attempts(None if timeout is None else started + timeout - time.monotonic()):
                if self._session.take(claim):
                    break
            yield claim
        finally:
            self._session.release(claim)
            with self._freed:
                self._taken.remove(name)
                self._freed.notify_all()

    def _take_over(self, name: str, key: int) -> None:
        """Return when each transaction that an earlier holder began has committed or never will."""
        log.warning("a lock is taken over from a holder that did not let go", lock=name)
        with self._database.read() as connection:
            for _ in attempts(None):
                if not connection.execute(_END_TRANSACTIONS, {"key": key}).all():
                    return


def locks_of(database: Database, lease: float) -> Locks:
    return Locks() if database.file else PostgresLocks(database, lease)


def key_of(name: str) -> int:
    return int.from_bytes(hashlib.sha256(name.encode()).digest()[:8]) >> 1
