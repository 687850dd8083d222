"""Runs work in a process that is stopped by SIGSTOP at a chosen step, and woken when another has taken over."""

import itertools
import os
import signal
import sys
import threading
from contextlib import contextmanager, nullcontext
from pathlib import Path

from keepyard.db import locks
from keepyard.errors import KeepyardError
from keepyard.fencing import Fence, RevocableFence
from keepyard.git import packing
from keepyard.operations.purging import sweep
from keepyard.vault import failpoints, upkeep
from support.crashing import processes
from support.programs import eventually
from support.purging import SECRET, purge
from support.yard import Client, Yard

_CHANGES = {"os.rename", "os.link", "os.symlink", "os.remove", "os.mkdir", "os.rmdir"}


class Paused:
    def __init__(self, yard, process, pipe):
        self.yard, self.process, self.pipe = yard, process, pipe
        kind, said = self._hear()
        self.step = said if kind == "pausing" else None
        """What it is about to do. None if it ended without coming to its step."""
        self.outcome = None if self.step else said
        if self.step:
            eventually(lambda: Path(f"/proc/{process.pid}/stat").read_text().rpartition(") ")[2][0] == "T")

    def expire(self):
        """End its locks' connection now, as Postgres would when the lease ran out."""
        self.yard.sql(
            "SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE datname = current_database()"
            " AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND mode = 'ExclusiveLock')"
        )

    def wake(self):
        """Returns the work's result, or its error's body."""
        if self.step:
            os.kill(self.process.pid, signal.SIGCONT)
            self.outcome = self._hear()[1]
        return self.outcome

    def _hear(self):
        assert self.pipe.poll(120)
        return self.pipe.recv()


@contextmanager
def paused(client, step, work, /, *, fenced=True, **arguments):
    """`work` is an operation's name, or a function of the client.

    `step` is a failpoint's name, or a number that counts these too: each change to a vault's folder that is about to
    be made, each program that is about to run, and each check of a fence that has just passed. A pair counts from a
    failpoint.
    """
    yard, (ours, theirs) = client.yard, processes.Pipe()
    variables = yard.variables | {"KEEPYARD_CACHE": str(yard.folder / "other-cache"), "KEEPYARD_LOCK_TIMEOUT": "0.2"}
    given = yard.folder, variables, client.secret, step, work, arguments, fenced, theirs
    process = processes.Process(target=_run, args=given)
    process.start()
    theirs.close()
    try:
        yield Paused(yard, process, ours)
    finally:
        process.kill()
        process.join()


def no_fence(holders, key, *_):
    """In the place of `revocable`, it leaves the lock in Postgres on its own."""
    fence = Fence(holders.parent)
    fence.key = key
    return nullcontext(fence)


def purge_secret(admin):
    return purge(admin, text=SECRET)


def drop_objects(client):
    sweep.repeat(client.yard.services, client.yard.storage().id)


def repack(client):
    packing.Usage.is_wasteful = lambda *_: True
    return upkeep.repack(client.yard.storage(), threading.Event())


def _run(folder, variables, secret, step, work, arguments, fenced, pipe):
    yard, numbers = Yard(folder), itertools.count()
    yard.variables = variables
    client, vaults, check = Client(yard, secret), str(yard.data / "vaults"), RevocableFence.check
    assert yard.services

    def reached(name):
        nonlocal step, numbers
        if isinstance(step, tuple) and step[0] == name:
            step, numbers = step[1], itertools.count()
        if step in (next(numbers), name):
            step = None
            pipe.send(("pausing", name))
            # A signal to the whole process may go to another thread, while this one runs on past its step.
            signal.raise_signal(signal.SIGSTOP)

    def watch(event, given):
        is_change = event in _CHANGES or (event == "open" and given[2] & (os.O_WRONLY | os.O_RDWR))
        if (is_change or event == "subprocess.Popen") and (vaults in str(given) or "/" not in str(given)):
            reached(f"{event} {given[:2]}")

    failpoints.passed = reached
    RevocableFence.check = lambda fence: (check(fence), reached("checked"))
    if not fenced:
        locks.revocable = no_fence
    sys.addaudithook(watch)
    try:
        outcome = client(work, **arguments) if isinstance(work, str) else work(client, **arguments)
    except KeepyardError as error:
        outcome = error.body()
    pipe.send(("done", outcome))
