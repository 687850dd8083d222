"""The threads in which requests are served.

A trip through anyio's pool, or the standard library's, takes three times as long, which is a tenth of a read.
"""

import asyncio
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from contextvars import copy_context
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from anyio import CancelScope
from anyio.lowlevel import checkpoint_if_cancelled

T = TypeVar("T")
_Job = tuple[Callable[[], Any], asyncio.Future[Any]]

_IDLE_SECONDS = 10


class ThreadPool:
    """The thread that finished last gets the next job, so that those which a burst started fall idle and end."""

    def __init__(self, size: int) -> None:
        self._unstarted = size
        self._idle: list[SimpleQueue[_Job]] = []
        self._backlog: deque[_Job] = deque()
        self._guard = threading.Lock()

    async def run(self, work: Callable[[], T]) -> T:
        """A cancel scope around the caller keeps the work from starting, but waits for work that has started."""
        # A loop of these calls may await nothing else, and could then never be cancelled.
        await checkpoint_if_cancelled()
        future: asyncio.Future[T] = asyncio.get_running_loop().create_future()
        with CancelScope(shield=True):
            # The log's request id is in the context.
            self._submit((partial(copy_context().run, work), future))
            await future
        return future.result()

    def _submit(self, job: _Job) -> None:
        with self._guard:
            if self._idle:
                self._idle.pop().put(job)
            elif self._unstarted:
                (inbox := SimpleQueue[_Job]()).put(job)
                threading.Thread(target=self._serve, args=(inbox,), name="request", daemon=True).start()
                self._unstarted -= 1
            else:
                self._backlog.append(job)

    def _serve(self, inbox: SimpleQueue[_Job]) -> None:
        while True:
            try:
                self._do(*inbox.get(timeout=_IDLE_SECONDS), inbox)
            except Empty:
                with self._guard:
                    if inbox in self._idle:
                        self._idle.remove(inbox)
                        self._unstarted += 1
                        return

    def _do(self, work: Callable[[], Any], future: asyncio.Future[Any], inbox: SimpleQueue[_Job]) -> None:
        result, error = None, None
        try:
            result = work()
        except BaseException as failure:
            error = failure
        # Before the answer, or the caller's next job could start a second thread.
        with self._guard:
            if self._backlog:
                inbox.put(self._backlog.popleft())
            else:
                self._idle.append(inbox)
        # The loop may have closed meanwhile.
        with suppress(RuntimeError):
            future.get_loop().call_soon_threadsafe(_settle, future, result, error)
        # The error's traceback holds this frame, so without this its request's body would await the collector.
        del error, future


def _settle(future: asyncio.Future[Any], result: Any, error: BaseException | None) -> None:
    if future.cancelled():
        return
    if error is None:
        future.set_result(result)
    else:
        # A future refuses StopIteration, and would then never end.
        future.set_exception(RuntimeError("StopIteration") if isinstance(error, StopIteration) else error)
