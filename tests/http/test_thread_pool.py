import asyncio
import threading

import anyio
import pytest

from keepyard.http import thread_pool
from keepyard.http.thread_pool import ThreadPool
from support.programs import eventually

pytestmark = pytest.mark.anyio


async def test_jobs_past_the_size_of_the_pool_wait_and_all_are_done():
    pool, three = ThreadPool(3), threading.Barrier(3)

    def work():
        three.wait(60)
        return threading.current_thread()

    assert len(set(await asyncio.gather(*(pool.run(work) for _ in range(30))))) == 3


async def test_a_failure_reaches_the_caller_and_the_thread_serves_on():
    pool = ThreadPool(1)
    with pytest.raises(ZeroDivisionError):
        await pool.run(lambda: 1 / 0)
    with pytest.raises(RuntimeError):
        await pool.run(lambda: next(iter(())))
    assert await pool.run(lambda: 5) == 5


async def test_a_cancelled_caller_waits_for_the_end_of_its_work():
    pool, loop, cancelled, steps = ThreadPool(1), asyncio.get_running_loop(), threading.Event(), []

    def work():
        loop.call_soon_threadsafe(scope.cancel)
        loop.call_soon_threadsafe(loop.call_later, 0.05, cancelled.set)
        cancelled.wait(60)
        steps.append("work")

    with anyio.CancelScope() as scope:
        await pool.run(work)
    assert steps == ["work"]


async def test_an_idle_thread_ends_and_another_takes_its_place(monkeypatch):
    monkeypatch.setattr(thread_pool, "_IDLE_SECONDS", 0.01)
    pool = ThreadPool(1)
    first = await pool.run(threading.current_thread)
    eventually(lambda: not first.is_alive())
    assert await pool.run(threading.current_thread) is not first
