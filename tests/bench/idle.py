"""What a server costs at rest with one vault, and with a thousand."""

import os
import statistics
import time
from contextlib import suppress
from pathlib import Path

from bench.installation import installation, resident_mb, seconds
from keepyard.index.meili import MeiliDown
from keepyard.operations.search.meili_sync import indexer_of
from support.programs import eventually, git

VAULTS = 1000
_SECONDS = 30


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def run(options):
    with installation(options.full) as yard:
        agent, names = yard.agent(), ["personal"]
        agent.put("a.md", "One note.")
        _measure(yard, agent, names)
        names += [f"v{number}" for number in range(1, VAULTS)]
        for name in names[1:]:
            yard.shell("create_vault", name=f"alice/{name}")
            agent.put("a.md", "One note.", vault=f"alice/{name}")
        _measure(yard, agent, names)


def _measure(yard, agent, names):
    starts = []
    for _ in range(3):
        took, server = seconds(yard.serve_process)
        starts.append(took)
        server.stop()
    print(f"{len(names)} vaults: start-up takes {statistics.median(starts):.2f} s")
    server = yard.serve_process()
    http = server.http(agent)
    if feed := indexer_of(yard.services):
        # The server is not at rest until Meilisearch has every vault.
        eventually(lambda: _has_all(feed, names), 900)
    for used in sorted({1, min(100, len(names)), len(names)}):
        for name in names[:used]:
            http.get(f"/api/v1/vaults/alice/{name}/notes").raise_for_status()
        print(f"  after {used} of them were used: {_at_rest(server)}")
    # How long an edit waits depends on where the sweep is in its round.
    roots = [yard.checkout(f"alice/{name}") for name in names[:: max(1, len(names) // 10)]]
    for root in roots:
        (root / "outside.md").write_text("By hand.")
    took, _ = seconds(eventually, lambda: all("outside.md" in git(root, "ls-tree", "HEAD") for root in roots), 600)
    print(f"  edits on disk in {len(roots)} of them were all committed after {took:.1f} s")
    server.stop()


def _has_all(feed, names):
    with suppress(MeiliDown):
        return feed.meili.cursor_count() == len(names)


def _at_rest(server):
    pid = server.process.pid
    time.sleep(10)
    before = cpu_seconds(server)
    time.sleep(_SECONDS)
    share, files = (cpu_seconds(server) - before) / _SECONDS, len(os.listdir(f"/proc/{pid}/fd"))
    return f"{share:.2%} of a core, {resident_mb(pid):.0f} MB, {files} open files"
