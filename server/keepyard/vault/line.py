"""The line in which writes wait for a vault, so that one thread can land all that are there."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from keepyard.paths import fold
from keepyard.vault.lock import VaultBusy

Work = TypeVar("Work")

MOST_IN_GROUP = 32


@dataclass(eq=False, slots=True)
class _Place(Generic[Work]):
    path: str
    work: Work
    called: threading.Event = field(default_factory=threading.Event)
    """Set when it is first in line, or its work is done."""
    is_taken: bool = False


Serve = Callable[[float, Callable[[], list[Work]]], None]
"""Takes the vault's lock within so many seconds, calls the function for its group, and settles each work in that."""


class Line(Generic[Work]):
    """Only the first in line waits for the lock. Once it has that, it takes along those who have come meanwhile.

    So a lone write never waits for company.
    """

    def __init__(self, most_waiting: int) -> None:
        self._most_waiting = most_waiting
        self._guard = threading.Lock()
        self._places: list[_Place[Work]] = []

    def __len__(self) -> int:
        return len(self._places)

    def join(self, path: str, work: Work, timeout: float, serve: Serve[Work]) -> None:
        """Return once this thread's `serve`, or another's, has had the work. It writes `path` and nothing else."""
        place, deadline = _Place(path, work), time.monotonic() + timeout
        with self._guard:
            if len(self._places) > self._most_waiting:
                raise VaultBusy
            self._places.append(place)
            self._places[0].called.set()
        if not place.called.wait(timeout):
            with self._guard:
                if not (place.is_taken or place.called.is_set()):
                    self._places.remove(place)
                    raise VaultBusy
            place.called.wait()
        if not place.is_taken:
            try:
                serve(max(0, deadline - time.monotonic()), self._take)
            finally:
                self._leave(place)

    def _take(self) -> list[Work]:
        group: list[_Place[Work]] = []
        with self._guard:
            for place in self._places:
                if len(group) < MOST_IN_GROUP and all(are_apart(place.path, other.path) for other in group):
                    place.is_taken = True
                    group.append(place)
        return [place.work for place in group]

    def _leave(self, first: _Place[Work]) -> None:
        with self._guard:
            served = [place for place in self._places if place.is_taken or place is first]
            self._places = [place for place in self._places if place not in served]
            for place in (*self._places[:1], *served):
                place.called.set()


def are_apart(one: str, other: str) -> bool:
    """Whether a write to either path is as valid after a write to the other as before it, as far as names go."""
    for name, others in zip(one.split("/"), other.split("/"), strict=False):
        if name != others:
            return fold(name) != fold(others)
    return False
