"""The connection to the records, on Postgres or SQLite."""

import os
import select
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from copy import copy
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, ExceptionContext, create_engine, event, exc, make_url

from keepyard.db import file_permissions
from keepyard.durable import private_folder
from keepyard.errors import Conflict, Invalid, KeepyardError, Unavailable, disk_full
from keepyard.fencing import Fence
from keepyard.settings import Settings

__all__ = ["Connection", "Database", "Duplicate"]

_URL_REMEDY = "Set KEEPYARD_DATABASE_URL to a URL such as postgresql://keepyard:password@host/keepyard, or unset it."
_OUTAGE_REMEDY = "Try again shortly. If this lasts, the operator should run `keepyard doctor`."
_POOLED: dict[str, Any] = {"pool_size": 8, "pool_use_lifo": True, "hide_parameters": True}
_TRUSTED_SECONDS = 1
_MOST_AT_HAND = 2
_IDLE_SECONDS, _FENCED_IDLE_SECONDS = 30, 600


class Duplicate(Conflict):
    """A row clashed with a constraint, usually because another request got there first."""


class Database:
    def __init__(self, url: URL) -> None:
        self.file = _file(url)
        """The SQLite file, or None on Postgres."""
        self.engine = _sqlite(url, self.file) if self.file else _postgres(url)
        self._before_write: Callable[[], None] = lambda: None
        self._at_hand: list[Connection] = []
        """A trip through the pool costs more than a lookup in SQLite, whose connections need no check before use."""

    def guarded(self, check: Callable[[], None]) -> "Database":
        """The same database, where `check` runs before each `write` and raises to stop it."""
        guarded = copy(self)
        guarded._before_write = check
        return guarded

    @classmethod
    def of(cls, settings: Settings) -> "Database":
        """Refuses a SQLite database that other users can open, unless the settings allow that one."""
        file = cls.file_of(settings)
        if (
            file
            and not file_permissions.is_exempt(file, settings.allow_unsafe_permissions)
            and (refusal := file_permissions.exposure(file))
        ):
            raise refusal
        return cls(_url(settings))

    @staticmethod
    def file_of(settings: Settings) -> Path | None:
        """Where the SQLite file is or would be, without creating it. None on Postgres."""
        return _file(_url(settings))

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """A connection on which each statement stands alone."""
        connection, is_clean = None, False
        try:
            try:
                connection = self._connection()
                yield connection
                # SQLAlchemy notes a transaction for any statement but a `Lookup`, which closing then clears up.
                is_clean = not connection.in_transaction()
            finally:
                if connection and is_clean and self.file and len(self._at_hand) < _MOST_AT_HAND:
                    self._at_hand.append(connection)
                elif connection:
                    connection.close()
        except exc.SQLAlchemyError as error:
            if known := _translated(error):
                raise known from error
            raise

    def _connection(self) -> Connection:
        try:
            return self._at_hand.pop()
        except IndexError:
            return self.engine.connect()

    def write(self, *fences: Fence) -> AbstractContextManager[Connection]:
        """One transaction, committed durably when the block ends. Never wait for a vault's lock inside it.

        With the `fences` of locks that are held, it commits before their next holders begin, or not at all.
        """
        self._before_write()
        if self.file:
            return self._transaction("BEGIN IMMEDIATE")
        return self._postgres_write(fences)

    @contextmanager
    def _postgres_write(self, fences: tuple[Fence, ...]) -> Iterator[Connection]:
        # A process that is paused must not keep rows locked for good. Work on a whole vault may rest for longer.
        idle = _FENCED_IDLE_SECONDS if fences else _IDLE_SECONDS
        marks = "".join(f"; SELECT pg_advisory_xact_lock_shared({fence.key})" for fence in fences)
        begin = f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{idle}s'{marks}"
        try:
            with self._transaction(begin) as connection:
                # The next holder revokes the fence and then ends the marked transactions, so it misses none.
                for fence in fences:
                    fence.check()
                yield connection
        except Unavailable:
            # Postgres may not know yet that this connection is gone.
            for fence in fences:
                fence.leave_unsettled()
            raise

    def snapshot(self) -> AbstractContextManager[Connection]:
        """A connection on which every read sees the same moment."""
        return self._transaction("BEGIN" if self.file else "BEGIN ISOLATION LEVEL REPEATABLE READ")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        # The drivers are in autocommit, which spares plain reads two round trips. Both still end an explicit BEGIN.
        with self.read() as connection, connection.begin():
            connection.exec_driver_sql(begin)
            yield connection

    def fault(self) -> str | None:
        """The driver's own words if the database is unreachable or damaged. They are for the operator alone."""
        try:
            with self.engine.connect() as connection:
                verdict = connection.exec_driver_sql("PRAGMA quick_check(1)" if self.file else "SELECT 'ok'").scalar()
        except exc.DBAPIError as error:
            verdict = error.orig
        return None if verdict == "ok" else " ".join(str(verdict).split())

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._at_hand.pop().close()
        self.engine.dispose()


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.data / "keepyard.db"))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (exc.ArgumentError, ValueError):
        raise Invalid("The database URL is malformed.", _URL_REMEDY) from None
    if url.get_backend_name() in ("postgres", "postgresql"):
        password = settings.database_password and settings.database_password.get_secret_value()
        return url.set(drivername="postgresql+psycopg", password=password or None)
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url.set(drivername="sqlite")
    raise Invalid("The database URL names neither Postgres nor a SQLite file.", _URL_REMEDY)


def _file(url: URL) -> Path | None:
    return Path(url.database or "") if url.get_backend_name() == "sqlite" else None


def _sqlite(url: URL, file: Path) -> Engine:
    private_folder(file.parent)
    # Closing any descriptor of a file drops this process's locks on it, so an existing one is left alone.
    if not file.exists():
        # SQLite gives its sidecar files the mode of this one.
        os.close(os.open(file, os.O_CREAT | os.O_RDWR, 0o600))
    arguments = {"timeout": 30, "isolation_level": None}
    engine = create_engine(url, connect_args=arguments, max_overflow=-1, **_POOLED)

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _: Any) -> None:
        for pragma in ("synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
            connection.execute(f"PRAGMA {pragma}")

    return engine


def _postgres(url: URL) -> Engine:
    # Without these, a database that vanishes from the network would hang its callers for many minutes.
    patience = {"connect_timeout": 5, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 20_000}
    usual = {**patience, "target_session_attrs": "read-write"}
    arguments: dict[str, Any] = {name: value for name, value in usual.items() if name not in url.query}
    if "prepare_threshold" in url.query:
        arguments["prepare_threshold"] = _prepare_threshold(str(url.query["prepare_threshold"]))
    engine = create_engine(url, connect_args={"autocommit": True, **arguments}, max_overflow=8, **_POOLED)

    @event.listens_for(engine, "connect")
    def prepare(connection: Any, _: Any) -> None:
        """A pooler greets with a process id of its own, and may send the next statement to another process."""
        if "prepare_threshold" not in url.query:
            (process,) = connection.execute("SELECT pg_backend_pid()").fetchone()
            if process != connection.info.backend_pid:
                connection.prepare_threshold = None

    @event.listens_for(engine, "checkout")
    def verify(connection: Any, record: Any, _: Any) -> None:
        """Postgres writes to a connection before it drops it, so one that is silent and in steady use needs no ping."""
        now, watch = time.monotonic(), select.poll()
        rested, record.info["used"] = now - record.info.get("used", now), now
        try:
            watch.register(connection.fileno(), select.POLLIN)
            doubtful = rested > _TRUSTED_SECONDS or watch.poll(0)
            if doubtful and connection.execute("SHOW transaction_read_only").fetchone() == ("on",):
                raise exc.InvalidatePoolError
        except engine.dialect.loaded_dbapi.Error as error:
            raise exc.InvalidatePoolError from error

    @event.listens_for(engine, "handle_error")
    def leave_old_primary(context: ExceptionContext) -> None:
        """After a failover, every connection in the pool leads to a server that no longer takes writes."""
        if _is_read_only(context.original_exception):
            context.is_disconnect = True

    return engine


def _prepare_threshold(text: str) -> int | None:
    """To psycopg 0 means always, but other drivers have taught operators that it means never."""
    if text.lower() in ("none", "off"):
        return None
    if not text.isdecimal():
        raise Invalid("The database URL's prepare_threshold is not understood.", "Give a whole number, or none.")
    return int(text) or None


def not_answering() -> Unavailable:
    return Unavailable("The database is not answering.", _OUTAGE_REMEDY, retryAfter=5)


def _is_read_only(cause: BaseException | None) -> bool:
    return getattr(cause, "sqlstate", "") == "25006"


def _translated(error: exc.SQLAlchemyError) -> KeepyardError | None:
    """None for a fault of our own."""
    if isinstance(error, exc.IntegrityError):
        return Duplicate("That clashes with a record that exists, or has just changed.", "Look again.")
    if isinstance(error, exc.InternalError):
        if _is_read_only(error.orig):
            return Unavailable("The database is not taking writes.", _OUTAGE_REMEDY, retryAfter=5)
        return not_answering() if error.connection_invalidated else None
    if isinstance(error, exc.OperationalError | exc.InterfaceError | exc.TimeoutError):
        cause = getattr(error, "orig", None)
        name = getattr(cause, "sqlite_errorname", "")
        if name in ("SQLITE_FULL", "SQLITE_IOERR_SHMSIZE") or getattr(cause, "sqlstate", "") == "53100":
            return disk_full()
        return None if name == "SQLITE_ERROR" else not_answering()
    return None
