"""Keepyard over HTTP beside Agentkeep over stdio, on copies of one vault."""

import json
import random
import shlex
import shutil
import subprocess
from collections import defaultdict
from contextlib import closing

from bench.installation import await_meilisearch, connect, installation, report, resident_mb, seconds
from bench.wire import HELLO, NEWEST, OLDER, Wire, percentile, timed
from bench.workload import READING, SEARCHES, interleaved, notes_in

VAULT = "alice/bench"
SMALL_BYTES, IN_A_ROW = 2000, 50


class Stdio:
    """As small a client as `Wire`. It has started once its first search is answered."""

    def __init__(self, command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self._ask("initialize", HELLO)
        self._send({"method": "notifications/initialized"})
        self("search", query="note")

    def __call__(self, tool, /, **arguments):
        result = self._ask("tools/call", {"name": tool, "arguments": arguments})
        assert not result.get("isError"), result
        return json.loads(result["content"][0]["text"])

    def _send(self, message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def _ask(self, method, params):
        self._send({"id": 1, "method": method, "params": params})
        return json.loads(self.process.stdout.readline())["result"]

    def close(self):
        self.process.terminate()
        self.process.wait()


def reads_in_a_row(url, secret, peer, folder, calls):
    """Milliseconds by reader. Each reads many small notes with no pause, which keeps it warm."""
    newest, older = Wire(url, secret), Wire(f"{url}/mcp/alice", secret, OLDER)
    readers = {NEWEST: newest, OLDER: older, "REST": lambda _, path: newest.get(f"/vaults/{VAULT}/notes/{path}")}
    small = [path for path in notes_in(folder) if (folder / path).stat().st_size <= SMALL_BYTES]
    chance, samples = random.Random("in a row"), defaultdict(list)
    for _ in range(0, calls, IN_A_ROW):
        for name, tool in readers.items():
            paths = chance.sample(small, min(IN_A_ROW, len(small)))
            for reader, each in ((name, tool), ("peer", peer)):
                for path in paths:
                    timed(samples[reader], each, "read_note", path=path)
    return samples


def run(options):
    if not options.peer:
        return print("Skipped: give the peer's command with --peer.")
    with installation(options.full) as yard:
        command = [*shlex.split(options.peer), shutil.copytree(options.vault, yard.folder / "peer")]
        their_import, peer = seconds(Stdio, command)
        peer.close()
        our_import, _ = seconds(yard.cli, "vault", "create", VAULT, "--from", options.vault)
        secret = yard.agent(vaults=[VAULT]).secret

        def start():
            server = yard.serve_process()
            Wire(server.url, secret)("search", query="note")
            return server

        first = start()
        await_meilisearch(yard, first, VAULT)
        first.stop()
        their_restart, peer = seconds(Stdio, command)
        our_restart, server = seconds(start)
        with closing(peer):
            ours = connect(yard, server, VAULT)
            samples = interleaved({"ours": ours, "peer": peer}, options.vault, options.calls, READING)
            older = connect(yard, server, VAULT, OLDER)
            old = interleaved({"ours": older, "peer": peer}, options.vault, options.calls, ["read"])
            rows = reads_in_a_row(server.url, secret, peer, options.vault, options.calls)
            # Writes come last, since both servers go on working after them.
            samples |= interleaved({"ours": ours, "peer": peer}, options.vault, options.calls, ["write"])
            memory = resident_mb(server.process.pid), resident_mb(peer.process.pid)
            peak = resident_mb(server.process.pid, "VmHWM"), resident_mb(peer.process.pid, "VmHWM")

    def compare(name, among, kind, rank, target):
        report(name, percentile(among["ours", kind], rank), percentile(among["peer", kind], rank), "ms", target)

    print(f"{'':44} {'Keepyard':>8} {'peer':>8}")
    compare("durable write, p50", samples, "write", 50, 0.08)
    compare("backlinks, p50", samples, "backlinks", 50, 0.10)
    for kind, words in SEARCHES.items():
        compare(f"{kind}, p50", samples, kind, 50, 1 if words else 0.8)
        compare(f"{kind}, p95", samples, kind, 95, None)
    compare(f"read, p50, {NEWEST}", samples, "read", 50, 2.5)
    compare(f"read, p50, {OLDER}", old, "read", 50, 2.5)
    for name, target in ((NEWEST, 2.5), (OLDER, 2.5), ("REST", None)):
        report(
            f"small reads in a row, p50, {name}", *(percentile(rows[each], 50) for each in (name, "peer")), "ms", target
        )
    report("import until searchable", our_import, their_import, "s", 1)
    report("restart to first search", our_restart, their_restart, "s", 1 / 3)
    report("resident memory, at the end", *memory, "MB", 1)
    report("resident memory, at its peak", *peak, "MB", 1)
