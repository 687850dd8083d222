"""Keeps the embedded and history indexes up to date, and Meilisearch and the semantic index if they are in use."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from keepyard.index import past
from keepyard.logs import log_failure
from keepyard.operations.common.commits import history_of
from keepyard.operations.common.services import Services
from keepyard.operations.search.meili_sync import indexer_of
from keepyard.operations.search.reranking import reranker_of
from keepyard.operations.search.semantic import semantic_index_of
from keepyard.vault.storage import Storage

_IDLE_SECONDS = 0.5


def feed_meilisearch(services: Services, stop: threading.Event) -> None:
    if indexer := indexer_of(services):
        indexer.round(stop.is_set, stop.wait)
    else:
        stop.wait()


def embed_passages(services: Services, stop: threading.Event) -> None:
    if semantic := semantic_index_of(services):
        if reranker := reranker_of(services):
            reranker.model.if_ready(download=True)
        semantic.round(stop.is_set)
    else:
        stop.wait()


def forget_past_indexes(services: Services, stop: threading.Event) -> None:
    past.forget_unused(services.settings)


def index_writes(services: Services, stop: threading.Event) -> None:
    """So that the next question seldom has to."""
    due = services.vaults.backlog.take_due(_IDLE_SECONDS)
    for storage in services.vaults.in_use():
        if storage.id in due and not stop.is_set():
            with _logged(storage):
                storage.index.refresh()


@contextmanager
def _logged(storage: Storage) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log_failure("a vault's indexes could not be brought up to date", error, vault=storage.id)


class _Seen:
    def __init__(self, _: Services) -> None:
        self.heads: dict[str, str | None] = {}


def follow_history(services: Services, stop: threading.Event) -> None:
    """For the vaults in use, so that no request pays for a long backlog."""
    seen = services.part(_Seen)
    before, seen.heads = seen.heads, {}
    for storage in services.vaults.in_use():
        if stop.is_set():
            return
        with _logged(storage):
            head = seen.heads[storage.id] = storage.repository.head()
            if before.get(storage.id) != head:
                storage.index.refresh()
                history_of(storage).refresh()
