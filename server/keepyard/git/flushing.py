"""Flushes many files at once. A file system commits its journal once for all the flushes that are waiting."""

import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

TOGETHER = 32
"""How many files to hold open for one flush."""
_SLOW_SECONDS = 0.001

_Item = TypeVar("_Item")


def in_parallel(flush: Callable[[_Item], object], items: Collection[_Item]) -> None:
    """Flush every item, and return or raise only when all have ended. Threads pay only once a flush has been slow."""
    waiting = list(items)
    while waiting:
        started = time.monotonic()
        flush(waiting.pop())
        if len(waiting) > 1 and time.monotonic() - started > _SLOW_SECONDS:
            with ThreadPoolExecutor(TOGETHER, "flush") as pool:
                list(pool.map(flush, waiting))
            return
