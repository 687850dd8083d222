"""Commits outside edits, finishes interrupted writes, refreshes git's index and repacks, with no request needed.

Each worker watches the vaults that it has open, which are a bounded number. `sweeping` looks after the others.
"""

import threading
import time
from dataclasses import dataclass, field

from keepyard.errors import Unavailable
from keepyard.logs import log_failure
from keepyard.operations.common.services import Services
from keepyard.vault import upkeep
from keepyard.vault.lock import FolderMissing, VaultBusy
from keepyard.vault.storage import Storage
from keepyard.vault.watching import Watcher, fingerprint

_TICK_SECONDS = 0.25
_LONGEST_DELAY = 4
_RETRY_SECONDS, _OUTAGE_RETRY_SECONDS = 60, 1
PAUSE_SECONDS = 2
_BUSY_PATIENCE = 16


@dataclass(slots=True)
class _Watched:
    storage: Storage
    whole: bool
    """Whether the kernel reports all of its changes. If not, its branch is polled."""
    packs: int
    head: str | None = None
    first: float | None = None
    """When it was first known to need tidying."""
    last: float = 0

    def touch(self) -> None:
        self.last = time.monotonic()
        self.first = self.first or self.last


class _Watching:
    def __init__(self, services: Services) -> None:
        self.watcher = Watcher(services.settings.watched_folders)
        self.vaults: dict[str, _Watched] = {}

    def close(self) -> None:
        self.watcher.close()


@dataclass(slots=True)
class Requests:
    """What the jobs of one process ask of each other."""

    services: Services
    tidy: set[str] = field(default_factory=set)
    repack: dict[str, float] = field(default_factory=dict)
    """Vaults that may need it, each with when it last changed."""
    retry_at: dict[str, float] = field(default_factory=dict)
    quiet_until: float = 0
    """An outage is logged once a minute, however many vaults wait for it to end."""

    def is_backing_off(self, key: str) -> bool:
        return time.monotonic() < self.retry_at.get(key, 0)

    def back_off(self, vault_id: str, error: Exception) -> bool:
        """Leave a vault that is broken alone for a while. True if it only waits, for the database or its lock."""
        now, waits = time.monotonic(), isinstance(error, Unavailable) and not isinstance(error, FolderMissing)
        self.retry_at[vault_id] = now + (_OUTAGE_RETRY_SECONDS if waits else _RETRY_SECONDS)
        if not (isinstance(error, VaultBusy) or (waits and now < self.quiet_until)):
            log_failure("a vault could not be tidied", error, vault=vault_id)
            self.quiet_until = now + _RETRY_SECONDS
        return waits


def watch(services: Services, stop: threading.Event) -> None:
    watching, requests = services.part(_Watching), services.part(Requests)
    changed = watching.watcher.changed(_TICK_SECONDS)
    while requests.tidy:
        changed.add(requests.tidy.pop())
    stores = {storage.id: storage for storage in services.vaults.in_use()}
    for vault_id in [key for key, watched in watching.vaults.items() if stores.get(key) is not watched.storage]:
        watching.watcher.remove(vault_id)
        del watching.vaults[vault_id]
    for storage in stores.values():
        if stop.is_set() or requests.is_backing_off(storage.id):
            # The kernel reports a change only once.
            requests.tidy |= changed & {storage.id}
            continue
        try:
            _watch_vault(watching, requests, storage, storage.id in changed)
        except Exception as error:
            requests.back_off(storage.id, error)
            requests.tidy.add(storage.id)


def _watch_vault(watching: _Watching, requests: Requests, storage: Storage, changed: bool) -> None:
    repository = storage.repository
    if (watched := watching.vaults.get(storage.id)) is None:
        whole = watching.watcher.add(storage.id, repository.root, repository.git_dir)
        watched = watching.vaults[storage.id] = _Watched(storage, whole, packs=0)
        changed = changed or upkeep.is_behind(storage) or storage.mark("swept") != fingerprint(repository.root)
    elif not watched.whole and repository.head() != watched.head:
        watched.head, changed = repository.head(), True
    if changed:
        watched.touch()
    if (changed or not watched.whole) and (packs := upkeep.packs_stamp(storage)) != watched.packs:
        watched.packs = packs
        repository.reopen()
    now = time.monotonic()
    if watched.first and (now - watched.last >= upkeep.SETTLE_SECONDS or now - watched.first >= _LONGEST_DELAY):
        settled = upkeep.tidy(storage)
        requests.repack[storage.id] = watched.last
        watched.first = None
        # A commit whose audit row the database did not take is still in the journal.
        if not settled or storage.journal.pending():
            watched.touch()


def repack(services: Services, stop: threading.Event) -> None:
    requests = services.part(Requests)
    for vault_id, changed in list(requests.repack.items()):
        if stop.is_set() or requests.is_backing_off(f"repack {vault_id}"):
            continue
        paused = time.monotonic() - changed > _LONGEST_DELAY + PAUSE_SECONDS
        try:
            if paused:
                del requests.repack[vault_id]
            if services.vaults.root(vault_id).exists():
                upkeep.repack(services.vaults.open_aside(vault_id), stop, 1 if paused else _BUSY_PATIENCE)
        except TimeoutError:
            # It is being indexed, or another worker is repacking it and may have started before the latest writes.
            requests.repack.setdefault(vault_id, changed)
        except Exception as error:
            log_failure("a vault could not be repacked", error, vault=vault_id)
            requests.retry_at[f"repack {vault_id}"] = time.monotonic() + _RETRY_SECONDS
