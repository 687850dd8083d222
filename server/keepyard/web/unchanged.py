"""For a form that changes part of a file: it lands unless someone has changed that same part."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from keepyard.errors import Conflict
from keepyard.formats.text import content_hash

T = TypeVar("T")
_ATTEMPTS = 5


def fingerprint(value: Any) -> str:
    """Stands in a form for a value as it was shown."""
    return content_hash(json.dumps(value).encode())[:16]


def retried(attempt: Callable[[], T]) -> T:
    """`attempt` reads a file, compares its part, and writes with the hash that it read, which can go stale."""
    for _ in range(_ATTEMPTS - 1):
        try:
            return attempt()
        except Conflict as conflict:
            if conflict.reason != "stale_hash":
                raise
    return attempt()
