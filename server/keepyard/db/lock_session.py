"""The one connection on which a process holds all its locks in Postgres.

It is outside the pool, and stays in one transaction for as long as it holds or awaits any. That keeps a pooler from
lending the server's end to anyone else, and lets Postgres end it, with its locks, once it falls silent. The
transaction writes nothing and keeps no snapshot, so it holds up no vacuum.
"""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import exc

from keepyard.db.engine import Database, not_answering
from keepyard.errors import Unavailable

_BEATS_A_LEASE = 5
# After a failover, the other processes take their locks on the new primary.
_IS_PRIMARY = "NOT pg_is_in_recovery() AND current_setting('default_transaction_read_only') = 'off'"


@dataclass(eq=False, slots=True)
class _Link:
    connection: Any
    heard: float
    """Postgres has heard from it since this moment."""
    claims: int = 0
    ended: threading.Event = field(default_factory=threading.Event)


@dataclass(eq=False, slots=True)
class Claim:
    """One thread's wait for a lock, and then its hold."""

    key: int
    queue_key: int
    link: _Link | None = None
    has: int | None = None
    """Which of the two keys it has locked."""


class LockSession:
    def __init__(self, database: Database, lease: float) -> None:
        self._pool = database.engine.pool.recreate()
        self._errors = (database.engine.dialect.loaded_dbapi.Error, exc.SQLAlchemyError)
        self._lease = lease
        self._guard = threading.Lock()
        self._link: _Link | None = None

    def take(self, claim: Claim) -> bool:
        """Try once, in one round trip. A claim that gets the queue but not the lock stays first in line."""
        if not self._guard.acquire(timeout=self._lease):
            raise not_answering()
        try:
            if self._link:
                # The connection may have been dropped since it was last used.
                with suppress(Unavailable):
                    return self._take(self._link, claim)
            return self._take(self._connect(), claim)
        finally:
            self._guard.release()

    def release(self, claim: Claim) -> None:
        """Never raises: a connection that fails is closed, which frees its locks too."""
        if (link := claim.link) is None or link.ended.is_set():
            return
        with self._guard, suppress(Unavailable):
            link.claims -= 1
            if not link.claims:
                self._ask(link, "COMMIT", first="SELECT pg_advisory_unlock_all();")
            elif claim.has is not None:
                self._ask(link, f"SELECT pg_advisory_unlock({_in_schema(claim.has)})")

    def holds(self, claim: Claim) -> bool:
        """As far as can be told without asking."""
        link = claim.link
        return bool(link and not link.ended.is_set() and time.monotonic() - link.heard < self._lease)

    def confirm(self, claim: Claim) -> bool:
        with self._guard:
            return bool(claim.link and self._beat(claim.link))

    def close(self) -> None:
        with self._guard:
            if self._link:
                self._end(self._link)

    def _take(self, link: _Link, claim: Claim) -> bool:
        begin = "" if link.claims else self._begin(link)
        if claim.link is not link:
            claim.link, claim.has = link, None
            link.claims += 1
        lock, queue = _in_schema(claim.key), _in_schema(claim.queue_key)
        is_first = "true" if claim.has else f"pg_try_advisory_lock({queue})"
        statement = (
            f"SELECT CASE WHEN NOT ({_IS_PRIMARY}) THEN 'demoted' WHEN NOT {is_first} THEN 'behind'"
            f" WHEN NOT pg_try_advisory_lock({lock}) THEN 'first' WHEN pg_advisory_unlock({queue}) THEN 'held' END"
        )
        answer = self._ask(link, statement, first=begin)
        if answer not in ("behind", "first", "held"):
            self._end(link)
            raise not_answering()
        claim.has = {"first": claim.queue_key, "held": claim.key}.get(answer)
        return bool(answer == "held")

    def _begin(self, link: _Link) -> str:
        settings = {"idle_in_transaction_session_timeout": round(self._lease * 1000)}
        if link.connection.info.server_version >= 170000:
            settings["transaction_timeout"] = 0
        changes = "".join(f"SET LOCAL {name} = {value};" for name, value in settings.items())
        return f"BEGIN ISOLATION LEVEL READ COMMITTED;{changes}"

    def _connect(self) -> _Link:
        try:
            lent = self._pool.connect()
        except self._errors as error:
            raise not_answering() from error
        link = self._link = _Link(lent.dbapi_connection, time.monotonic())
        lent.detach()
        threading.Thread(target=self._keep_alive, args=(link,), name="locks", daemon=True).start()
        return link

    def _keep_alive(self, link: _Link) -> None:
        while not link.ended.wait(self._lease / _BEATS_A_LEASE):
            with self._guard:
                if link.claims:
                    self._beat(link)

    def _beat(self, link: _Link) -> bool:
        with suppress(Unavailable):
            if self._ask(link, f"SELECT {_IS_PRIMARY}"):
                return True
        self._end(link)
        return False

    def _ask(self, link: _Link, statement: str, first: str = "") -> Any:
        """The statement's one value, if it has any. With no parameters it leaves no portal open, and so no snapshot."""
        sent = time.monotonic()
        try:
            cursor = link.connection.execute(first + statement, prepare=False)
            while cursor.nextset():
                pass
            link.heard = sent
            return cursor.fetchone()[0] if cursor.description else None
        except BaseException as error:
            # What it holds is now unknown.
            self._end(link)
            if isinstance(error, self._errors):
                raise not_answering() from error
            raise

    def _end(self, link: _Link) -> None:
        link.ended.set()
        link.connection.close()
        if self._link is link:
            self._link = None


def _in_schema(key: int) -> str:
    """Installations may share a database, each in a schema of its own."""
    return f"hashtextextended(current_schema(), {key})"
