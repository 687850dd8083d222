"""Finishes interrupted writes, and refreshes git's index once a vault's writes pause."""

import threading
import time

from keepyard.db import vaults
from keepyard.logs import log_failure
from keepyard.operations.services import Services
from keepyard.vault import upkeep
from keepyard.vault.store import Store
from keepyard.worker.job import Job

_LONGEST_DELAY = 10


class _Backlog:
    """For each vault that is behind: its commit at the last look, and since when it has been behind."""

    def __init__(self, _: Services) -> None:
        self.waiting: dict[str, tuple[str | None, float]] = {}


def after_writes(services: Services, stop: threading.Event) -> None:
    backlog = services.part(_Backlog)
    before, backlog.waiting = backlog.waiting, {}
    for store in services.stores.in_use():
        try:
            if not upkeep.is_behind(store):
                continue
            head = store.repository.head()
            earlier, since = before.get(store.id, ("", time.monotonic()))
            if head == earlier or time.monotonic() - since > _LONGEST_DELAY:
                upkeep.tidy(store)
            else:
                backlog.waiting[store.id] = head, since
        except Exception as error:
            log_failure("a vault could not be tidied", error, vault=store.id)
            services.stores.forget(store.id)


def after_crashes(services: Services, stop: threading.Event) -> None:
    """A worker that died may have left a write in a vault that no one has opened since."""
    with services.database.read() as connection:
        records = vaults.every(connection)
    for record in records:
        if stop.is_set():
            return
        if Store.has_unfinished_write(services.stores.root(record.id)):
            services.stores.get(record.id)


JOBS = [Job("after-writes", after_writes, 0.4, everywhere=True), Job("after-crashes", after_crashes, 30)]
