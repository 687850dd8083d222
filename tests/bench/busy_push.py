"""How many pushes land while agents commit 15 times a second. Each is a pull and then a push of one new file."""

import statistics
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

from bench.installation import connect, installation, seconds
from support.clones import Clone
from support.phones import NEWEST, PLUGINS, Phone
from support.programs import git

VAULT, RATE, AGENTS, MOST_ATTEMPTS = "alice/personal", 15, 3, 30
CLIENTS = {
    "git": lambda yard, server: Laptop(yard, server, yard.human()),
    "isomorphic-git 1.40": lambda yard, server: Phone(yard, server, yard.human(), PLUGINS),
    "isomorphic-git, newest": lambda yard, server: Phone(yard, server, yard.human(), NEWEST),
}


class Laptop(Clone):
    def pull(self):
        self.git("pull", "--no-rebase", "--no-edit")


def write_steadily(wire, name, stop):
    started = time.monotonic()
    with closing(wire):
        for number in count():
            if stop.wait(started + number * AGENTS / RATE - time.monotonic()):
                return number
            wire("write_note", path=f"agents/{name}/{number % 50}/{number}.md", content=f"Note {number} of {name}.\n")


def attempt(clone, number):
    """How long the push took, or None if it did not land."""
    clone.commit({f"mine/{number}.md": "Mine.\n"})
    try:
        clone.pull()
        return seconds(clone.push)[0]
    except AssertionError as refusal:
        print(refusal)
        return None


def run(options):
    attempts = min(options.calls, MOST_ATTEMPTS)
    for name, client in CLIENTS.items():
        with installation(options.full) as yard, ThreadPoolExecutor(AGENTS) as pool:
            server, stop = yard.serve_process(), threading.Event()
            clone, started = client(yard, server), time.monotonic()
            agents = [pool.submit(write_steadily, connect(yard, server, VAULT), n, stop) for n in range(AGENTS)]
            try:
                times = [took for number in range(attempts) if (took := attempt(clone, number))]
            finally:
                stop.set()
            written = sum(agent.result() for agent in agents)
            rate, files = written / (time.monotonic() - started), git(yard.checkout(), "ls-tree", "-r", "main")
            assert files.count("\tagents/") == written and files.count("\tmine/") >= len(times)
            merged = git(yard.checkout(), "log", "--format=%s").count("merge a push")
            print(
                f"{name:24} {len(times)} of {attempts} landed, {merged} of them merged by the server, "
                f"in a median of {statistics.median(times or [0]):.2f} s; agents made {rate:.1f} commits a second",
                flush=True,
            )
