"""Erases what is left of a deleted vault or memory store, on every machine."""

import os
import shutil
import threading
import time
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from keepyard.db import audit_names, deletions, vaults
from keepyard.operations.common.audit_trail import AuditBuffer
from keepyard.operations.common.services import Services
from keepyard.operations.purging.sweep import erase_cache, erase_copies

_STRAGGLING_SECONDS = 300
"""How long work that began before a deletion may go on writing to the cache."""


def finish_deletions(services: Services, stop: threading.Event) -> None:
    for marker in deletion_markers(services).glob("*"):
        finish_deletion(services, marker.name)


def finish_deletion(services: Services, vault_id: str) -> None:
    """Erase the shared copies, such as Meilisearch's. If one is out of reach, this raises and the marker stays."""
    with services.database.read() as connection:
        if vaults.with_id(connection, vault_id, deleted_too=True):
            return
    marker, root = deletion_markers(services) / vault_id, services.vaults.root(vault_id)
    with suppress(TimeoutError), deleting(services, vault_id, 0):
        for folder in (root, root.with_name(f".{vault_id}")):
            with suppress(FileNotFoundError):
                shutil.rmtree(folder)
        _forget_contents(services, vault_id)
        erase_copies(services, vault_id)
        marker.unlink(missing_ok=True)


def deleting(services: Services, vault_id: str, timeout: float | None = None) -> AbstractContextManager[object]:
    """The lock on a vault's deletion. Once its records are gone, each step may be taken by anyone, at any time."""
    return services.locks.held(f"delete {vault_id}", deletion_markers(services) / vault_id, timeout)


def deletion_markers(services: Services) -> Path:
    """A file for each deleted vault whose shared copies, such as Meilisearch's, are yet to be erased."""
    return services.settings.data / "deleting"


class LocalCopies:
    """This process's open indexes and this machine's cache folder, which a deletion elsewhere cannot reach."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._state, self._changed, self._looked = 0, time.monotonic(), 0.0

    def clear_deleted(self) -> None:
        """It looks after a start, or when a vault has come or gone, and then less and less often for a while."""
        services, folder = self._services, self._services.settings.data / "vaults"
        if not folder.exists():
            return
        if (state := folder.stat().st_mtime_ns) != self._state:
            self._state, self._changed = state, time.monotonic()
        now, last = time.monotonic(), self._looked - self._changed
        if last > _STRAGGLING_SECONDS or now - self._changed < min(4 * last, _STRAGGLING_SECONDS):
            return
        cached = services.settings.cache_folder.glob("*/*_*")
        held = {_vault_of(place) for place in cached} | {storage.id for storage in services.vaults.in_use()}
        with services.database.read() as connection:
            # Only the audit trail can tell a deleted vault from one of another installation that shares the cache.
            deleted = deletions.among(connection, held - set(os.listdir(folder)))
        for vault_id in deleted:
            # This process may have recorded reads of it after the trail was cleared.
            _forget_contents(services, vault_id)
            erase_cache(services, vault_id, keep_locks=False)
        self._looked = now


def _forget_contents(services: Services, vault_id: str) -> None:
    services.part(AuditBuffer).flush()
    with services.database.write() as connection:
        audit_names.forget_contents(connection, vault_id)


def _vault_of(place: Path) -> str:
    return place.name.partition(".")[0].partition("-")[0]
