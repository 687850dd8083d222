"""Kills the server again and again under concurrent writes, then checks that nothing acknowledged was lost.

cd tests && python -m faults.soak --kills 1000
"""

import argparse
import itertools
import os
import random
import signal
import sys
import tempfile
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from bench.wire import Wire
from faults.agreement import assert_agreement, files_in_git
from keepyard.cli import main
from support.crashing import processes
from support.postgres import Postgres
from support.programs import free_port, git
from support.yard import Yard

PATHS = ("shared.md", "shared.md", "deep/er/one.md", "two.md", "deep/three.md", "four.md")
"""One for each writer. They are enough to form groups, and two of them contend."""


def _serve(environment, port):
    os.setsid()
    os.environ.update(environment)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    sys.argv[1:] = ["serve", "--port", str(port)]
    main()


def _write(url, secret, path, lines, acknowledged, flowing, killed, failures):
    while not killed.is_set():
        line = f"line-{next(lines)}-end"
        try:
            with closing(Wire(url, secret)) as tool:
                tool("edit_note", path=path, op="append", text=line)
        except OSError:
            time.sleep(0.01)
            continue
        except Exception as error:
            failures.append(error)
        else:
            acknowledged.append((path, line))
        flowing.set()


def soak(yard, kills, seed=0):
    """Returns how many writes were acknowledged, and how many kills interrupted one."""
    chance, agent, port = random.Random(seed), yard.agent(), free_port()
    for path in set(PATHS):
        agent.put(path, "start\n")
    lines, acknowledged, failures, interrupted = itertools.count(), [], [], 0
    for _ in range(kills):
        server = processes.Process(target=_serve, args=(yard.variables, port))
        server.start()
        flowing, killed = threading.Event(), threading.Event()
        shared = lines, acknowledged, flowing, killed, failures
        writers = [
            threading.Thread(target=_write, args=(f"http://127.0.0.1:{port}", agent.secret, path, *shared))
            for path in PATHS
        ]
        for writer in writers:
            writer.start()
        try:
            assert flowing.wait(120), "the server did not come back by itself"
            time.sleep(chance.uniform(0, 0.15))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)
            killed.set()
            for each in (server, *writers):
                each.join()
        assert failures == [], failures
        interrupted += yard.storage().journal.pending()
    root = yard.checkout()
    files = files_in_git(root)
    assert_agreement(yard, agent, files)
    stored = [(path, line) for path, text in files.items() for line in text.split() if line != "start"]
    assert all(line.startswith("line-") and line.endswith("-end") for _, line in stored), "a write was torn"
    assert len(stored) == len(set(stored)), "a write landed twice"
    assert set(acknowledged) <= set(stored), "an acknowledged write was lost"
    assert yard.sql("SELECT count(*) FROM audit WHERE action = 'outside_edit'") == [(0,)]
    git(root, "fsck", "--strict")
    return len(acknowledged), interrupted


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=1000)
    parser.add_argument("--postgres", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, closing(Yard(Path(folder))) as installation:
        if options.postgres:
            postgres = installation.cleanup.enter_context(closing(Postgres(durable=True)))
            installation.configure(database_url=postgres.new_database())
            # The installation must let go of Postgres before that stops.
            installation.cleanup.callback(installation.configure)
        writes, caught = soak(installation, options.kills)
    print(
        f"{options.kills} kills, {caught} of them in mid-write. All {writes} acknowledged writes are there, once each."
    )
