"""Runs the background jobs, each in a thread of its own."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from keepyard.durable import private_folder
from keepyard.logs import log_failure
from keepyard.operations.common.services import Services
from keepyard.operations.hosting.metrics import metrics_of
from keepyard.worker.job import JOBS, Job

_TAKEOVER_SECONDS = 2
_LOOK_SECONDS = 0.5
_RETRY_SECONDS = 5
_SHUTDOWN_SECONDS = 10


@contextmanager
def running(services: Services) -> Iterator[None]:
    stop = threading.Event()
    threads = _start((job for job in services.wiring[JOBS] if job.everywhere), services, stop)
    threads.append(threading.Thread(target=_stand_for_leader, args=(services, stop), name="leader", daemon=True))
    threads[-1].start()
    try:
        yield
    finally:
        stop.set()
        deadline = time.monotonic() + _SHUTDOWN_SECONDS
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))


def _start(jobs: Iterable[Job], services: Services, stop: threading.Event) -> list[threading.Thread]:
    threads = [
        threading.Thread(target=_supervise, args=(job, services, stop), name=job.name, daemon=True) for job in jobs
    ]
    for thread in threads:
        thread.start()
    return threads


def _stand_for_leader(services: Services, stop: threading.Event) -> None:
    """Whoever holds the lock runs the jobs that need only one runner. When it dies or loses it, another takes over."""
    while not stop.is_set():
        try:
            with services.locks.held("leader", private_folder(services.settings.data / "locks") / "leader", 0) as leads:
                term = threading.Event()
                threads = _start((job for job in services.wiring[JOBS] if not job.everywhere), services, term)
                while leads() and not stop.wait(_LOOK_SECONDS):
                    pass
                term.set()
                for thread in threads:
                    thread.join()
        except TimeoutError:
            stop.wait(_TAKEOVER_SECONDS)
        except Exception as error:
            log_failure("the lead of the background jobs could not be sought", error)
            stop.wait(_RETRY_SECONDS)


def _supervise(job: Job, services: Services, stop: threading.Event) -> None:
    while not stop.is_set():
        try:
            job.run(services, stop)
            stop.wait(job.every)
        except TimeoutError:
            stop.wait(_TAKEOVER_SECONDS)
        except Exception as error:
            log_failure("a background job failed", error, job=job.name)
            if metrics := metrics_of(services):
                metrics.job_failures.labels(job.name).inc()
            stop.wait(_RETRY_SECONDS)
