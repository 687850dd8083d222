"""Kills, pauses and cuts off replicas under writes, then checks every reply against git and the checkout.

cd tests && python -m faults.replicas --seconds 300

It runs in a network namespace of its own, with Postgres and Caddy, and each replica in a further one.
"""

import argparse
import itertools
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import httpx2

from faults.agreement import assert_agreement, files_in_git
from faults.machines import NETWORK, enter_empty_network, machine, private_network
from keepyard.db.locks import key_of
from keepyard.vault import transaction
from support.deployment import caddy
from support.postgres import Postgres
from support.programs import eventually, git
from support.servers import ProcessServer
from support.yard import Yard

LEASE = 2
APPENDED = ("shared.md", "deep/er/one.md")
FAULTS = ("pause", "partition", "kill")
_IN_FLIGHT, _A_SECOND = 96, 8
_BURST = 8
"""Writes come so many at once, so that a fault often meets a group."""
_PROXY_PORT = 8400
_LOCKS_TWICE = (
    "import os, pathlib; from keepyard.durable import file_lock; file = pathlib.Path(os.environ['KEEPYARD_DATA'], 'x')"
    "\nwith file_lock(file, 0), file_lock(file, 0): file.unlink()"
)


class Replica:
    def __init__(self, yard, number):
        self.yard, self.machine, self.servers = yard, yard.cleanup.enter_context(machine(number)), []
        url = yard.variables["KEEPYARD_DATABASE_URL"].partition("?")[0]
        self.environment = yard.environment | {
            "KEEPYARD_DATABASE_URL": f"{url}?host={self.machine.database_host}",
            "KEEPYARD_CACHE": str(yard.folder / f"cache-{number}"),
            "KEEPYARD_LOCK_LEASE": str(LEASE),
            "KEEPYARD_HOST": self.machine.address,
            "KEEPYARD_PUBLIC_URL": f"http://127.0.0.1:{_PROXY_PORT}",
            "PYTHONPATH": os.pathsep.join([str(Path(__file__).with_name("no_flock")), *sys.path]),
        }
        self.url = f"http://{self.machine.address}:8420"
        subprocess.run([sys.executable, "-c", _LOCKS_TWICE], env=self.environment, check=True)

    def start(self):
        program = (*self.machine.inside, sys.executable, "-m", "keepyard")
        self.servers.append(ProcessServer(self.environment, self.yard.folder, "--port", 8420, program=program))
        self.yard.cleanup.callback(self.servers[-1].kill)

    def suffer(self, fault, seconds):
        server = self.servers[-1]
        if fault == "kill":
            server.kill()
            self.start()
        elif fault == "pause":
            os.killpg(server.process.pid, signal.SIGSTOP)
            time.sleep(seconds)
            os.killpg(server.process.pid, signal.SIGCONT)
        else:
            self.machine.reach_database(False)
            time.sleep(seconds)
            self.machine.reach_database(True)


class Writers:
    """They do not wait for each other, so those that a paused replica holds keep none from the other replicas."""

    def __init__(self, url, secret, seed):
        headers = {"Authorization": f"Bearer {secret}", "Accept": "application/json, text/event-stream"}
        self.http = httpx2.Client(base_url=url, headers=headers, timeout=120, trust_env=False, verify=False)
        self.chance, self.done = random.Random(seed), threading.Event()
        self.acknowledged, self.refused, self.unanswered, self.failures = {}, set(), set(), []

    def run(self):
        places = threading.Semaphore(_IN_FLIGHT)
        with ThreadPoolExecutor(_IN_FLIGHT) as pool:
            for number in itertools.count():
                if self.done.wait(0 if number % _BURST else _BURST / _A_SECOND):
                    return
                places.acquire()
                path = self.chance.choice([*APPENDED, "rewritten.md", f"new/{number % 20}/{number}.md"])
                pool.submit(self._write, path, f"line-{number}-end").add_done_callback(lambda _: places.release())

    def _write(self, path, line):
        try:
            if path in APPENDED:
                reply = self._tool("edit_note", path=path, op="append", text=line)
            elif path.startswith("new/"):
                reply = self._tool("write_note", path=path, content=f"{line}\n")
            elif (reply := self._tool("read_note", path=path)) and "hash" in reply:
                reply = self._tool(
                    "write_note", path=path, content=f"{reply['content']}{line}\n", baseHash=reply["hash"]
                )
            if reply is None:
                self.unanswered.add((path, line))
            elif "commit" in reply:
                self.acknowledged[path, line] = reply["commit"]
            else:
                assert reply["code"] in (409, 503), reply
                self.refused.add((path, line))
        except Exception as error:
            self.failures.append(repr(error))

    def _tool(self, name, **arguments):
        """The result or the error's body. None if the replica died before it answered."""
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
        reply = self.http.post("/mcp", json=call, headers={"MCP-Protocol-Version": "2025-11-25"})
        if reply.status_code in (502, 503):
            return {"code": 503} if reply.status_code == 503 else None
        assert reply.is_success and "result" in reply.json(), reply.text
        return json.loads(reply.json()["result"]["content"][0]["text"])


def holder(yard, replicas):
    """The replica that has the vault's lock at this moment, if one has."""
    key = f"hashtextextended(current_schema(), {key_of(f'write {yard.storage().id}')})"
    found = yard.sql(
        "SELECT host(client_addr) FROM pg_locks JOIN pg_stat_activity USING (pid)"
        f" WHERE locktype = 'advisory' AND (classid::bigint << 32 | objid::bigint) = {key}"
    )
    return next((each for each in replicas if (each.machine.database_client,) in found), None)


def soak(yard, count, seconds, seed):
    chance, agent, faults = random.Random(seed), yard.agent(), Counter()
    for path in (*APPENDED, "rewritten.md"):
        agent.put(path, "start\n")
    replicas = [Replica(yard, number) for number in range(1, count + 1)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(Replica.start, replicas))
    with caddy(yard.folder, *replicas, port=_PROXY_PORT) as url, ThreadPoolExecutor() as pool:
        writers, end = Writers(url, agent.secret, seed), time.monotonic() + seconds
        writing = pool.submit(writers.run)
        try:
            while time.monotonic() < end or len(faults) < len(FAULTS):
                for fault in chance.sample(FAULTS, len(FAULTS)):
                    so_far, delay, length = len(writers.acknowledged), chance.uniform(0, 0.02), chance.uniform(0.5, 3)
                    eventually(lambda: writers.failures or len(writers.acknowledged) > so_far + 5, 120)  # noqa: B023
                    assert writers.failures == []
                    while not (victim := holder(yard, replicas)):
                        time.sleep(0.002)
                    time.sleep(delay)
                    victim.suffer(fault, length * LEASE)
                    faults[fault] += 1
        finally:
            writers.done.set()
        writing.result()
    for replica in replicas:
        replica.servers[-1].stop()
    _verify(yard, agent, writers)
    logs = "".join(server.output for replica in replicas for server in replica.servers)
    # A group's audit rows are written in one transaction.
    groups = yard.sql("SELECT 1 FROM audit WHERE commit_id IS NOT NULL GROUP BY xmin::text HAVING count(*) > 1")
    assert groups, "no writes landed together"
    return (
        f"{faults['kill']} kills, {faults['pause']} pauses and {faults['partition']} partitions of {count} replicas "
        f"led to {logs.count('a lock is taken over')} takeovers, among {len(groups)} groups of writes. "
        f"All {len(writers.acknowledged)} acknowledged writes are there, once each, "
        f"and none of the {len(writers.refused)} refused ones. {len(writers.unanswered)} got no answer."
    )


def _verify(yard, agent, writers):
    assert writers.failures == []
    root = yard.checkout()
    with transaction.locked(yard.storage()):
        files = files_in_git(root)
    assert_agreement(yard, agent, files)
    stored = [(path, line) for path, text in files.items() for line in text.split() if line != "start"]
    assert len(stored) == len(set(stored)), "a write landed twice"
    assert writers.acknowledged.keys() <= set(stored), "an acknowledged write was lost"
    assert set(stored) <= writers.acknowledged.keys() | writers.unanswered, "a refused write landed"
    added = {}
    for entry in git(root, "log", "--patch", "--unified=0", "--format=%x00%H").split("\0")[1:]:
        added[entry[:40]] = [line[1:] for line in entry.splitlines() if line.startswith("+line-")]
    for (_, line), commit in writers.acknowledged.items():
        assert line in added.get(commit, ()), "a reply named a commit that is not its write's"
    assert yard.sql("SELECT count(*) FROM audit WHERE action = 'outside_edit'") == [(0,)], "the checkout was spoiled"
    assert git(root, "status", "--porcelain") == ""
    git(root, "fsck", "--strict")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--replicas", type=int, default=3)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.inside:
        command = [*private_network(), sys.executable, "-m", "faults.replicas", "--inside", *sys.argv[1:]]
        os.execv(command[0], command)
    enter_empty_network()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(Postgres(durable=True, clients=NETWORK)) as postgres,
        closing(Yard(Path(folder), postgres.new_database())) as installation,
    ):
        installation.configure(loop_guard="off", semantic="never")
        print(soak(installation, options.replicas, options.seconds, options.seed))
