"""Structured logs on standard error. They carry ids, never secrets or note text."""

import logging
import sys
import traceback
from typing import Any

import structlog

from keepyard.errors import KeepyardError, Unexpected, expected

log: structlog.typing.FilteringBoundLogger = structlog.get_logger("keepyard")


def configure(level: str) -> None:
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[structlog.processors.add_log_level, structlog.processors.TimeStamper(fmt="iso"), renderer],
        wrapper_class=structlog.make_filtering_bound_logger(logging.getLevelNamesMapping()[level.upper()]),
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )


def log_failure(event: str, error: BaseException, **fields: Any) -> None:
    """Log where `error` arose. A foreign exception's message is left out, because it may quote a note."""
    frames = [f"{frame.filename}:{frame.lineno} {frame.name}" for frame in traceback.extract_tb(error.__traceback__)]
    cause = str(error) if isinstance(error, KeepyardError) else getattr(error, "strerror", None)
    log.error(event, error=type(error).__name__, cause=cause, stack=frames, **fields)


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
