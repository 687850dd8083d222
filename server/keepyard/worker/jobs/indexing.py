"""Feeds Meilisearch and builds the semantic index, when they are configured."""

import threading

from keepyard.operations.finding.feeding import feed_of
from keepyard.operations.finding.meaning import meaning_of
from keepyard.operations.services import Services
from keepyard.worker.job import Job


def feed_meilisearch(services: Services, stop: threading.Event) -> None:
    if feed := feed_of(services):
        feed.round(stop.is_set, stop.wait)
    else:
        stop.wait()


def embed_passages(services: Services, stop: threading.Event) -> None:
    if meaning := meaning_of(services):
        meaning.round(stop.is_set)
    else:
        stop.wait()


# Vectors live in each machine's own cache folder, so every worker looks after them, taking turns by a lock.
JOBS = [Job("feed-meilisearch", feed_meilisearch, 0.5), Job("embed-passages", embed_passages, 0.5, everywhere=True)]
