"""Keeps the history of the vaults in use up to date, so that no request pays for a long backlog."""

import threading

from keepyard.logs import log_failure
from keepyard.operations.history.commits import history_of
from keepyard.operations.services import Services
from keepyard.worker.job import Job


class _Seen:
    def __init__(self, _: Services) -> None:
        self.heads: dict[str, str | None] = {}


def follow_history(services: Services, stop: threading.Event) -> None:
    seen = services.part(_Seen)
    before, seen.heads = seen.heads, {}
    for store in services.stores.in_use():
        if stop.is_set():
            return
        try:
            head = seen.heads[store.id] = store.repository.head()
            if before.get(store.id) != head:
                history_of(store).refresh()
        except Exception as error:
            log_failure("a vault's history could not be brought up to date", error, vault=store.id)


JOBS = [Job("follow-history", follow_history, 5, everywhere=True)]
