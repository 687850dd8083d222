"""Finishes the deletion of a memory store that a crash or an outage cut short."""

from keepyard.operations.stores.deletion import finish_deletions
from keepyard.worker.job import Job

JOBS = [Job("deleted stores", lambda services, _stop: finish_deletions(services), every=60)]
