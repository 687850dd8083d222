"""How bulk work behaves beside a server that is answering requests."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

BULK, AWAITED = 10, 5
"""Niceness. The first gets a tenth of a busy core. The second gets a quarter, for work that someone waits for."""


class Pace:
    """Lets work that can wait run freely for `burst` seconds, and after that for a `share` of the time."""

    def __init__(self, share: float = 0.1, burst: float = 5, longest_rest: float = 15) -> None:
        self._share, self._free, self._longest_rest = share, burst / share, longest_rest
        self._paid_at = 0.0
        """When the work done so far will have been no more than its share."""

    def rest_after(self, started: float, ended: float) -> float:
        paid_at = max(self._paid_at, started) + (ended - started) / self._share
        self._paid_at = min(paid_at, ended + self._free + self._longest_rest)
        return max(0, self._paid_at - self._free - ended)


def give_way(niceness: int = BULK) -> None:
    """Let requests have the processor before this process, and before whatever it starts."""
    # Niceness is inherited, and one that gave way twice would get next to nothing.
    os.nice(max(0, niceness - os.nice(0)))


def detach(parent: int, niceness: int = BULK) -> None:
    """For a child that does nothing but bulk work: give way to other sessions too, and end with `parent`.

    Linux may share the processor equally between sessions first, so that niceness counts only within one.
    """
    give_way(niceness)
    with suppress(OSError):
        os.setsid()
        Path("/proc/self/autogroup").write_text(str(niceness))
    end_with(parent)


def end_with(parent: int) -> None:
    """Exit once `parent` has, even if it was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
