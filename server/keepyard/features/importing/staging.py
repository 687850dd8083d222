"""The files of an import that waits, in its temporary file's folder, where every worker finds them."""

import json
import secrets
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from keepyard.db.locks import Locks
from keepyard.features.importing.plan import Planned
from keepyard.features.importing.shapes import Status

KIND = "imp"
_REPORT_SECONDS = 0.25


@dataclass(frozen=True, slots=True)
class Staged:
    folder: Path

    @property
    def upload(self) -> Path:
        return self.folder / "upload"

    @property
    def spool(self) -> Path:
        """The bytes of all the planned files, one after another."""
        return self.folder / "spool"

    def busy(self, locks: Locks, timeout: float | None = None) -> AbstractContextManager[object]:
        """Held while it is read or committed, so that work which died with its server is seen to have."""
        return locks.held(f"import {self.folder.name}", self.folder / "busy.flock", timeout)

    def status(self, locks: Locks) -> Status:
        status = self.stored()
        if status.state not in ("reading", "committing"):
            return status
        try:
            with self.busy(locks, 0):
                status = self.stored()
        except TimeoutError:
            return status
        if status.state == "reading":
            return Status(state="failed", error="The server restarted while it read this. Upload it again.")
        return Status(state="ready", preview=status.preview) if status.state == "committing" else status

    def stored(self) -> Status:
        return Status.model_validate_json((self.folder / "status").read_bytes())

    def report(self, status: Status) -> None:
        draft = self.folder / f"status-{secrets.token_hex(8)}"
        draft.write_text(status.model_dump_json(), "utf-8")
        draft.replace(self.folder / "status")

    def finish(self, status: Status) -> None:
        """Only the status is needed from here on."""
        for file in (self.upload, self.spool, self.folder / "plan"):
            file.unlink(missing_ok=True)
        self.report(status)

    def planned(self) -> list[Planned]:
        with open(self.folder / "plan") as file:
            return [Planned(*json.loads(line)) for line in file]

    def keep(self, planned: Iterable[Planned]) -> None:
        with open(self.folder / "plan", "w") as file:
            file.writelines(f"{json.dumps(each)}\n" for each in planned)


class Progress:
    """Called with each amount that is done. It stores the status a few times a second."""

    def __init__(self, staged: Staged, status: Status) -> None:
        self.status, self._staged, self._due = status, staged, 0.0

    def __call__(self, amount: int) -> None:
        self.status.done = min(self.status.done + amount, self.status.total)
        if time.monotonic() >= self._due:
            self._staged.report(self.status)
            self._due = time.monotonic() + _REPORT_SECONDS
