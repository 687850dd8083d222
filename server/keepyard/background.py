"""How bulk work behaves beside a server that is answering requests."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

_NICENESS = 10
"""It still gets a tenth of a busy core, since someone may be waiting for its result."""
_SHARE, _BURST_SECONDS, _LONGEST_REST = 0.1, 5, 15


class Pace:
    """Lets work that can wait run freely for a few seconds, and after that for a tenth of the time."""

    def __init__(self) -> None:
        self._paid_at = 0.0
        """When the work done so far will have been no more than its share."""

    def rest_after(self, started: float, ended: float) -> float:
        free = _BURST_SECONDS / _SHARE
        self._paid_at = min(max(self._paid_at, started) + (ended - started) / _SHARE, ended + free + _LONGEST_REST)
        return max(0, self._paid_at - free - ended)


def give_way() -> None:
    """Let requests have the processor before this process, and before whatever it starts."""
    os.nice(_NICENESS)


def detach(parent: int) -> None:
    """For a child that does nothing but bulk work: give way to other sessions too, and end with `parent`.

    Linux may share the processor equally between sessions first, so that niceness counts only within one.
    """
    give_way()
    with suppress(OSError):
        os.setsid()
        Path("/proc/self/autogroup").write_text(str(_NICENESS))
    end_with(parent)


def end_with(parent: int) -> None:
    """Exit once `parent` has, even if it was killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
