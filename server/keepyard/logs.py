"""Structured logs on standard error. They carry ids, never secrets or note text."""

import logging
import sys
import traceback
from contextlib import suppress
from typing import Any

import structlog

from keepyard.errors import KeepyardError, Unexpected, expected

log: structlog.typing.FilteringBoundLogger = structlog.get_logger("keepyard")


class _StandardError:
    """Drops what cannot be written, so that a full disk or a closed pipe under the log never fails a request."""

    def msg(self, line: str) -> None:
        with suppress(OSError, ValueError):
            sys.stderr.write(f"{line}\n")
            sys.stderr.flush()

    debug = info = warning = error = critical = msg


class _Libraries(logging.Handler):
    """Brings libraries' warnings into the same log, by their place of origin. Their words may quote a request."""

    def emit(self, record: logging.LogRecord) -> None:
        error = record.exc_info[1] if record.exc_info else None
        event = record.getMessage().strip() if record.name == "uvicorn.error" else "a library complained"
        origin = {"logger": record.name, "line": record.lineno}
        if error:
            log_failure(event.partition("\n")[0], error, **origin)
        else:
            (log.error if record.levelno >= logging.ERROR else log.warning)(event, **origin)


_LIBRARIES = _Libraries(logging.WARNING)


def configure(level: str) -> None:
    logging.getLogger().addHandler(_LIBRARIES)
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[
            structlog.contextvars.merge_contextvars,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(logging.getLevelNamesMapping()[level.upper()]),
        logger_factory=lambda *_: _StandardError(),
    )


def log_failure(event: str, error: BaseException, **fields: Any) -> None:
    """Log where `error` arose. A foreign exception's message is left out, because it may quote a note."""
    frames = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    cause = str(error) if isinstance(error, KeepyardError) else getattr(error, "strerror", None)
    log.error(event, error=type(error).__name__, cause=cause, frames=frames, **fields)


def for_caller(error: Exception, request_id: str) -> KeepyardError:
    """What to tell the caller about `error`. A fault of ours is logged, and shown as its request id."""
    if known := expected(error):
        return known
    log_failure("request failed", error, request_id=request_id)
    return Unexpected(
        f"Something went wrong on the server (request {request_id}).",
        "Try again, and give that id to the server's operator if it persists.",
        requestId=request_id,
    )
