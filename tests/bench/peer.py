"""Keepyard over HTTP beside Agentkeep over stdio, on copies of one vault."""

import json
import shlex
import shutil
import subprocess
from contextlib import closing

from bench.installation import await_meilisearch, connect, installation, report, resident_mb, seconds
from bench.wire import NEWEST, OLDER, Wire, percentile
from bench.workload import SEARCHES, interleaved

VAULT = "alice/bench"


class Stdio:
    """As small a client as `Wire`. It has started once its first search is answered."""

    def __init__(self, command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
        self._ask("initialize", hello)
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
            ours, older = connect(yard, server, VAULT), connect(yard, server, VAULT, OLDER)
            samples = interleaved({"ours": ours, "peer": peer}, options.vault, options.calls)
            old = interleaved({"ours": older, "peer": peer}, options.vault, options.calls, ["read"])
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
    report("import until searchable", our_import, their_import, "s", 1)
    report("restart to first search", our_restart, their_restart, "s", 1 / 3)
    report("resident memory, at the end", *memory, "MB", 1)
    report("resident memory, at its peak", *peak, "MB", 1)
