"""The durable note of a write that is under way. An empty file means that none is."""

import json
import os
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from keepyard.db.audit import Event
from keepyard.durable import sync_path


@dataclass(frozen=True, slots=True)
class Intent:
    old: str | None
    new: str
    event: Event


class Journal:
    def __init__(self, state: Path) -> None:
        self._file = state / "journal"
        if not self._file.exists():
            self._file.touch(0o600)
            sync_path(state)
            sync_path(state.parent)

    def pending(self) -> bool:
        return self._file.stat().st_size > 0

    def write(self, intent: Intent) -> None:
        event = intent.event.values() | {"at": intent.event.at.isoformat()}
        with open(self._file, "w") as file:
            file.write(json.dumps({"old": intent.old, "new": intent.new, "event": event}))
            file.flush()
            os.fsync(file.fileno())

    def read(self) -> Intent | None:
        """None for a torn journal too: the branch moves only after the journal is whole on disk."""
        try:
            stored = json.loads(self._file.read_bytes())
        except ValueError:
            return None
        event = stored["event"] | {"at": datetime.fromisoformat(stored["event"]["at"])}
        return Intent(stored["old"], stored["new"], Event(**event))

    def clear(self) -> None:
        os.truncate(self._file, 0)
