"""The durable note of a write that is under way. An empty file means that none is."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO

from keepyard.db.audit import Event
from keepyard.durable import sync_path
from keepyard.fencing import Fence


@dataclass(frozen=True, slots=True)
class Intent:
    old: str | None
    new: str
    event: Event


class Journal:
    def __init__(self, state: Path) -> None:
        self.file = state / "journal"
        if not self.file.exists():
            self.file.touch(0o600)
            sync_path(state)
            sync_path(state.parent)

    def pending(self) -> bool:
        return self.file.stat().st_size > 0

    def write(self, intent: Intent, fence: Fence) -> None:
        event = intent.event.values() | {"at": intent.event.at.isoformat()}
        with self._emptied(fence) as file:
            file.write(json.dumps({"old": intent.old, "new": intent.new, "event": event}).encode())
            file.flush()
            os.fsync(file.fileno())

    def read(self) -> Intent | None:
        """None for a torn journal too: the branch moves only after the journal is whole on disk."""
        try:
            stored = json.loads(self.file.read_bytes())
        except ValueError:
            return None
        event = stored["event"] | {"at": datetime.fromisoformat(stored["event"]["at"])}
        return Intent(stored["old"], stored["new"], Event(**event))

    def clear(self, fence: Fence) -> None:
        with self._emptied(fence):
            pass

    @contextmanager
    def _emptied(self, fence: Fence) -> Iterator[IO[bytes]]:
        """It is written in place, since a rename would need a second flush. A takeover replaces the file instead."""
        with open(self.file, "r+b") as file:
            fence.check()
            file.truncate()
            yield file
