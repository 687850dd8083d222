"""Bounds the memory that uploads and downloads take.

Git stores and gives a file whole, so it must be in memory for a moment. While it crosses the network, at whatever speed
the client likes, it is on disk.
"""

import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from keepyard.durable import private_folder
from keepyard.errors import Unavailable
from keepyard.operations.services import Services
from keepyard.settings import Settings

SMALL = 1 << 20
"""A file up to this size stays in memory, and never waits."""
MOST_WAITING = 32
"""Each one that waits holds a thread."""
LONGEST_WAIT = 120
"""In seconds. There is no queue, so a stream of smaller files could otherwise keep a large one waiting for ever."""


class Room:
    """One worker's room for large files: enough for the largest that is allowed, and for smaller ones beside it."""

    def __init__(self, services: Services) -> None:
        self._whole = services.settings.max_attachment_size * 3 // 2
        self._changed = threading.Condition()
        self.taken = 0
        self.waiting = 0

    def take(self, size: int) -> None:
        """It blocks."""
        if size <= SMALL:
            return
        with self._changed:
            patience = LONGEST_WAIT if self.waiting < MOST_WAITING else 0
            self.waiting += 1
            fits = self._changed.wait_for(lambda: self._fits(size), patience)
            self.waiting -= 1
            if not fits:
                raise Unavailable("The server is busy with other large files.", "Try again shortly.", retryAfter=10)
            self.taken += size

    def give_back(self, size: int) -> None:
        if size > SMALL:
            with self._changed:
                self.taken -= size
                self._changed.notify_all()

    @contextmanager
    def held(self, size: int) -> Iterator[None]:
        self.take(size)
        try:
            yield
        finally:
            self.give_back(size)

    def _fits(self, size: int) -> bool:
        return not self.taken or self.taken + size <= self._whole


def spool(settings: Settings) -> IO[bytes]:
    """A file with no name, so that a crash leaves nothing. The system's temporary folder is often in memory."""
    return tempfile.TemporaryFile(dir=private_folder(settings.cache_folder))
