"""Finds outside edits in the vaults that no worker is watching, at a fixed share of a core.

The sweep compares file times, which is cheap. Asking git is not, so it does that at once only for a vault that changed
since its last round. One that had changed before, as a command does while no server runs, joins a backlog.
"""

import resource
import threading
import time
from collections import OrderedDict
from contextlib import suppress

from keepyard.background import Pace
from keepyard.db import vaults
from keepyard.errors import Unavailable
from keepyard.operations.common.services import Services
from keepyard.vault import upkeep
from keepyard.vault.storage import Storage
from keepyard.vault.watching import fingerprint, is_edited_since_write
from keepyard.worker.jobs.upkeep import Requests

_SHORTEST_REST, _LONGEST_REST = 0.25, 60
_BACKLOG_PART = 0.5
"""What the backlog may take beside the sweep, as a part of `sweep_share`."""
_BACKLOG_BURST_SECONDS = 0.5


class _Sweep:
    def __init__(self, services: Services) -> None:
        self.seen: dict[str, str] = {}
        """Each vault's fingerprint in the last round."""
        self.backlog: OrderedDict[str, None] = OrderedDict()
        self.guard = threading.Lock()
        self.pace = Pace(services.settings.sweep_share * _BACKLOG_PART, _BACKLOG_BURST_SECONDS, _LONGEST_REST)

    def defer(self, vault_id: str, *, first: bool) -> None:
        with self.guard:
            self.backlog[vault_id] = None
            self.backlog.move_to_end(vault_id, last=not first)

    def take(self, requests: Requests) -> str | None:
        with self.guard:
            if vault_id := next((each for each in self.backlog if not requests.is_backing_off(each)), None):
                del self.backlog[vault_id]
            return vault_id


def sweep(services: Services, stop: threading.Event) -> None:
    state, share = services.part(_Sweep), services.settings.sweep_share
    started = time.thread_time()
    with services.database.read() as connection:
        identifiers = vaults.live_ids(connection)
    for vault_id in identifiers:
        _look_at(services, state, vault_id)
        rest = (time.thread_time() - started) * (1 / share - 1)
        if rest > _SHORTEST_REST or vault_id == identifiers[-1]:
            stop.wait(min(rest, _LONGEST_REST))
            started = time.thread_time()
        if stop.is_set():
            return


def clear_backlog(services: Services, stop: threading.Event) -> None:
    state, requests = services.part(_Sweep), services.part(Requests)
    while not stop.is_set() and (vault_id := state.take(requests)):
        started, own, children = time.monotonic(), time.thread_time(), _children_time()
        if not (_is_deleted(services, vault_id) or _tidy(services, state, vault_id, repack_until=stop)):
            now = time.monotonic()
            # The count takes in other threads' children too, however long they ran.
            spent = min(now - started, time.thread_time() - own + _children_time() - children)
            stop.wait(state.pace.rest_after(now - spent, now))


def _look_at(services: Services, state: _Sweep, vault_id: str) -> None:
    root = services.vaults.root(vault_id)
    before, seen = state.seen.get(vault_id), fingerprint(root)
    state.seen[vault_id] = seen
    try:
        # A worker that died may have left a write in a vault that no one has opened since.
        unfinished, is_swept = Storage.has_unfinished_write(root), seen == Storage.mark_at(root, "swept")
    except OSError:
        unfinished, is_swept = False, False
    if (is_swept and not unfinished) or (vault_id in state.backlog and seen == before and not unfinished):
        return
    if (unfinished or before not in (None, seen)) and not services.part(Requests).is_backing_off(vault_id):
        _tidy(services, state, vault_id)
    else:
        state.defer(vault_id, first=before not in (None, seen) or is_edited_since_write(root))


def _tidy(services: Services, state: _Sweep, vault_id: str, repack_until: threading.Event | None = None) -> bool:
    """Whether it found an edit. The backlog repacks here, so that this counts towards its share."""
    requests = services.part(Requests)
    try:
        seen, storage = fingerprint(services.vaults.root(vault_id)), services.vaults.open_aside(vault_id)
        try:
            before = storage.repository.head()
            if settled := upkeep.tidy(storage):
                storage.set_mark("swept", seen)
            if not settled or storage.repository.head() != before:
                # Someone is at work in this checkout, so their next edit should be noticed at once.
                services.vaults.get(vault_id)
                requests.tidy.add(vault_id)
                return True
            if repack_until is None:
                requests.repack.setdefault(vault_id, time.monotonic())
            else:
                with suppress(TimeoutError):
                    upkeep.repack(storage, repack_until)
        finally:
            storage.index.close()
    except Exception as error:
        if not _is_deleted(services, vault_id) and requests.back_off(vault_id, error):
            state.defer(vault_id, first=True)
    return False


def _is_deleted(services: Services, vault_id: str) -> bool:
    with suppress(Unavailable), services.database.read() as connection:
        return vaults.with_id(connection, vault_id) is None
    return False


def _children_time() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
