"""Who has which note open, shared between workers and machines through the vault's own folder.

Each worker keeps one small file there while it has tabs on the vault's notes. The file lapses unless it is renewed, so
a worker that dies takes its people with it. It names notes by keyed digests, not by paths, and no backup has it.
"""

import hmac
import json
import secrets
import time
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from keepyard.operations.common.services import Services

_RENEW_SECONDS, _LAPSE_SECONDS = 3, 10


class Present(NamedTuple):
    note: str
    user_id: str
    is_editing: bool


class Presence:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._key = services.secret("sessions")
        self._name = secrets.token_hex(8)
        self._written: dict[str, tuple[Collection[Present], float]] = {}

    def note_key(self, path: str) -> str:
        return hmac.new(self._key, f"presence:{path}".encode(errors="replace"), "sha256").hexdigest()[:16]

    def publish(self, by_vault: Mapping[str, Collection[Present]]) -> None:
        """Replace all that this worker has said. A full disk costs only the presence."""
        for vault_id in self._written.keys() - by_vault.keys():
            del self._written[vault_id]
            with suppress(OSError):
                (self._folder(vault_id) / self._name).unlink()
        now = time.time()
        for vault_id, present in by_vault.items():
            before, at = self._written.get(vault_id, ((), 0))
            if present != before or abs(now - at) > _RENEW_SECONDS:
                self._written[vault_id] = present, now
                with suppress(OSError):
                    self._write(vault_id, json.dumps([now, list(present)]))

    def in_vault(self, vault_id: str) -> list[Present]:
        found: list[Present] = []
        with suppress(OSError):
            for file in self._folder(vault_id).iterdir():
                with suppress(OSError, ValueError):
                    at, present = json.loads(file.read_bytes())
                    if time.time() - at > _LAPSE_SECONDS:
                        file.unlink()
                    else:
                        found += map(Present._make, present)
        return found

    def _write(self, vault_id: str, text: str) -> None:
        folder = self._folder(vault_id)
        # Without its parents, so that a vault that has just been deleted does not come back as a folder.
        folder.mkdir(exist_ok=True)
        draft = folder / f"{self._name}.new"
        draft.write_text(text)
        draft.replace(folder / self._name)

    def _folder(self, vault_id: str) -> Path:
        return self._services.vaults.root(vault_id) / ".git" / "keepyard" / "presence"


def others(present: Iterable[Present], note: str, user_id: str | None) -> list[tuple[str, bool]]:
    """The id of each other user who has the note open, and whether they are editing it."""
    there = sorted((each.user_id, each.is_editing) for each in present if each.note == note)
    return [each for each in dict(there).items() if each[0] != user_id]
