"""One writer per vault, across threads, workers and machines that share the disk."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from keepyard.durable import file_lock
from keepyard.errors import Unavailable


class VaultBusy(Unavailable):
    def __init__(self) -> None:
        super().__init__("This vault is busy with other writes, and nothing was changed.", "Try again.", retryAfter=1)


class FolderMissing(Unavailable):
    def __init__(self) -> None:
        super().__init__("This vault's folder is missing from the server.", "Its operator should restore it.")


class VaultLock:
    def __init__(self, state: Path, max_waiters: int) -> None:
        self._state = state
        self._places = threading.BoundedSemaphore(max_waiters + 1)
        self._turn = threading.Lock()

    @contextmanager
    def held(self, timeout: float) -> Iterator[None]:
        deadline = time.monotonic() + timeout
        with ExitStack() as stack:
            if not self._places.acquire(blocking=False):
                raise VaultBusy
            stack.callback(self._places.release)
            if not self._turn.acquire(timeout=timeout):
                raise VaultBusy
            stack.callback(self._turn.release)
            try:
                # Whoever holds the queue goes next, so a busy worker cannot keep the vault among its own threads.
                with file_lock(self._state / "queue.flock", deadline - time.monotonic()):
                    stack.enter_context(file_lock(self._state / "write.flock", deadline - time.monotonic()))
            except TimeoutError:
                raise VaultBusy from None
            except FileNotFoundError:
                raise FolderMissing from None
            # The last holder may have deleted the vault, and a lock on a file that is gone keeps no one out.
            if not self._state.is_dir():
                raise FolderMissing
            yield
