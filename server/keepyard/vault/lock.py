"""One writer per vault, across threads, workers and machines."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from keepyard.db.locks import Locks
from keepyard.errors import Unavailable
from keepyard.fencing import Fence


class VaultBusy(Unavailable):
    def __init__(self) -> None:
        super().__init__("This vault is busy with other writes, and nothing was changed.", "Try again.", retryAfter=1)


class FolderMissing(Unavailable):
    def __init__(self) -> None:
        super().__init__("This vault's folder is missing from the server.", "Its operator should restore it.")


class VaultLock:
    def __init__(self, locks: Locks, vault_id: str, state: Path, journal: Path, max_waiters: int) -> None:
        self._state = state
        self._fenced = partial(
            locks.fenced, f"write {vault_id}", state / "write.flock", queue=state / "queue.flock", in_place=[journal]
        )
        self._places = threading.BoundedSemaphore(max_waiters + 1)
        self._turn = threading.Lock()
        self._fence: Fence | None = None

    @property
    def fence(self) -> Fence:
        """Through which the holder changes the vault. Only the holder may ask."""
        assert self._fence, "the vault's lock is not held"
        return self._fence

    @contextmanager
    def held(self, timeout: float) -> Iterator[Fence]:
        deadline = time.monotonic() + timeout
        with ExitStack() as stack:
            if not self._places.acquire(blocking=False):
                raise VaultBusy
            stack.callback(self._places.release)
            if not self._turn.acquire(timeout=timeout):
                raise VaultBusy
            stack.callback(self._turn.release)
            try:
                fence = stack.enter_context(self._fenced(deadline - time.monotonic()))
            except TimeoutError:
                raise VaultBusy from None
            except FileNotFoundError:
                raise FolderMissing from None
            # The last holder may have deleted the vault, and a lock on a file that is gone keeps no one out.
            if not self._state.is_dir():
                raise FolderMissing
            self._fence = fence
            try:
                yield fence
            except FileNotFoundError:
                # This one lost the lock, and the next holder deleted the vault.
                if not self._state.is_dir():
                    raise FolderMissing from None
                raise
            finally:
                self._fence = None
