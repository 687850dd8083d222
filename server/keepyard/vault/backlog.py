"""The vaults that this process has written to and not yet indexed. No reply waits for that: a question catches up."""

import threading
import time

_PAUSE_SECONDS, _LONGEST_SECONDS = 0.25, 2.0


class Backlog:
    """A vault is due once its writes pause, or have gone on for a while, so that a burst is indexed in one go."""

    def __init__(self) -> None:
        self._grown = threading.Condition()
        self._writes: dict[str, tuple[float, float]] = {}
        """The times of each vault's first and last."""

    def add(self, vault_id: str) -> None:
        now = time.monotonic()
        with self._grown:
            if vault_id not in self._writes:
                self._grown.notify()
            self._writes[vault_id] = self._writes.get(vault_id, (now, now))[0], now

    def take_due(self, patience: float) -> set[str]:
        """Wait a little, or with nothing to do up to `patience` seconds. It may give none."""
        with self._grown:
            self._grown.wait(_PAUSE_SECONDS if self._writes else patience)
            now = time.monotonic()
            due = {
                vault_id
                for vault_id, (first, last) in self._writes.items()
                if now - last >= _PAUSE_SECONDS or now - first >= _LONGEST_SECONDS
            }
            self._writes = {vault_id: times for vault_id, times in self._writes.items() if vault_id not in due}
        return due
