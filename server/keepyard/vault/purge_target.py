"""What a purge erases, what features are told of it, and the check that keeps it from coming back."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from keepyard.db import purges
from keepyard.db.audit import Event
from keepyard.db.engine import Connection
from keepyard.errors import Conflict
from keepyard.extensions import ExtensionPoint
from keepyard.formats.fingerprints import MARKER, Fingerprint
from keepyard.git import rewriting
from keepyard.git.objects import object_id
from keepyard.git.trees import Delta
from keepyard.vault.storage import Storage

TOMBSTONE = f"{MARKER}\n".encode()
"""What an erased version reads as."""
_EMPTY = object_id(b"blob", b"")


@dataclass(frozen=True, slots=True)
class Target:
    """It never holds the text itself, so it can be journalled."""

    blobs: frozenset[str] = frozenset()
    """Versions, by git id. Each becomes the tombstone, at every path that has it."""
    path: str | None = None
    """A file or folder, which is left out of every commit."""
    text: Fingerprint | None = None
    """It gives way to the marker in files, names and messages."""

    @property
    def kind(self) -> str:
        return "text" if self.text else "path" if self.path else "version"

    def covers(self, path: str) -> bool:
        return self.path is not None and f"{path}/".startswith(f"{self.path}/")

    def scrub(self, data: bytes) -> bytes:
        """A file's content, or a path, as the purge leaves it."""
        if self.blobs and object_id(b"blob", data) in self.blobs:
            return TOMBSTONE
        return self.text.scrub(data) if self.text else data

    def touches(self, path: str, content: bytes) -> bool:
        name = os.fsencode(path)
        return self.covers(path) or self.scrub(content) != content or bool(self.text and self.text.is_in(name))

    def dump(self) -> dict[str, Any]:
        return {"blobs": sorted(self.blobs), "path": self.path, "text": self.text and self.text.dump()}

    @classmethod
    def load(cls, stored: Mapping[str, Any]) -> "Target":
        return cls(frozenset(stored["blobs"]), stored["path"], stored["text"] and Fingerprint.load(stored["text"]))


@dataclass(frozen=True, slots=True)
class Purged:
    id: str
    target: Target
    event: Event
    commits: dict[str, str]
    """From old id to new, for those that changed."""
    blobs: dict[str, str]
    """Likewise. One that went with its path became `GONE`."""
    deltas: list[Delta]
    """How the files at the branch's tip changed."""


PURGE_RECORDERS = ExtensionPoint[Callable[[Connection, Storage, Purged], None]]()
"""Mend records exactly once for each purge, in the audit row's transaction."""


def refuse_return(storage: Storage, tips: list[str], env: Mapping[str, str] | None = None) -> None:
    """Raise if the commits `tips` would bring purged content back. `env` shows git where their objects wait."""
    with storage.database.read() as connection:
        refused = purges.refused(connection, storage.id)
        texts = [Fingerprint.load(each) for each in purges.fingerprints(connection, storage.id)]
    if not (tips and (refused or texts)):
        return
    objects = rewriting.arriving(storage.repository, tips, env)
    kinds = {refused[each] for each in objects if each in refused and each != _EMPTY}
    if "commit" in kinds:
        raise Conflict(
            "This vault's history was rewritten to purge something, and these commits are from before that.",
            "Clone it afresh, and copy your newer changes into the new clone.",
        )
    pieces = rewriting.contents(storage.repository, objects if texts else [], env)
    if kinds or any(text.is_in(piece) for piece in pieces for text in texts):
        raise Conflict(
            "These commits hold content that was purged from this vault.",
            "Take it out of every one of them, or ask an admin of the vault to lift the purge's block.",
        )
