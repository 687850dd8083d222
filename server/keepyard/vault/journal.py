"""The durable note of a move of the branch that is under way, a line for each commit. If it is empty, none is."""

import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple

from keepyard.db.audit import Event
from keepyard.durable import sync_path
from keepyard.fencing import Fence


class Intent(NamedTuple):
    old: str | None
    new: str
    event: Event


class Journal:
    def __init__(self, state: Path) -> None:
        self.file = state / "journal"
        if not self.file.exists():
            self.file.touch(0o600)
        self._is_name_synced = False

    def pending(self) -> bool:
        return self.file.stat().st_size > 0

    def write(self, intents: Iterable[Intent], fence: Fence) -> None:
        lines = [
            json.dumps({"old": old, "new": new, "event": event.values() | {"at": event.at.isoformat()}})
            for old, new, event in intents
        ]
        with self._emptied(fence) as file:
            file.write("\n".join(lines).encode())
            file.flush()
            os.fsync(file.fileno())
        # Whoever made the file may have been a reader, or have died since, so each writer sees to this once.
        if not self._is_name_synced:
            sync_path(self.file.parent)
            sync_path(self.file.parent.parent)
            self._is_name_synced = True

    def read(self) -> list[Intent]:
        """A torn journal gives some or none. The branch is then at none of them: it moves once all are on disk."""
        try:
            lines = [json.loads(line) for line in self.file.read_bytes().splitlines()]
        except ValueError:
            return []
        events = (Event(**line["event"] | {"at": datetime.fromisoformat(line["event"]["at"])}) for line in lines)
        return [Intent(line["old"], line["new"], event) for line, event in zip(lines, events, strict=True)]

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
