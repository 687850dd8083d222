"""Measures a real server: a large push, disk after many writes, and idling among many vaults. Linux only.

python tests/bench/syncing.py push|disk|idle
"""

import os
import random
import shutil
import statistics
import sys
import tempfile
import threading
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from keepyard.git import packing
from support.clones import Clone
from support.programs import eventually, git
from support.yard import Yard


def status(server, field):
    lines = Path(f"/proc/{server.process.pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) // 1024


def cpu_seconds(server):
    fields = Path(f"/proc/{server.process.pid}/stat").read_text().rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def reads_during(server, agent, work):
    http, times, thread = server.http(agent), [], threading.Thread(target=work)
    thread.start()
    while thread.is_alive():
        started = time.perf_counter()
        http.get("/api/v1/vaults/alice/personal/notes/a.md").raise_for_status()
        times.append((time.perf_counter() - started) * 1000)
        time.sleep(0.02)
    return f"median {statistics.median(times):.1f} ms, slowest {max(times):.0f} ms of {len(times)}"


def on_disk(folder):
    return sum(path.lstat().st_blocks for path in folder.rglob("*")) // 2


def push(yard):
    agent = yard.agent()
    agent.put("a.md", "one")
    server = yard.serve_process()
    clone = Clone(yard, server, yard.human())
    clone.commit({"warm.md": "one"})
    clone.push()
    clone.commit({"film.bin": random.Random(1).randbytes(100_000_000)})
    print("reads at rest:", reads_during(server, agent, lambda: time.sleep(3)))
    before, started = status(server, "VmHWM"), time.monotonic()
    print("reads during a 100 MB push:", reads_during(server, agent, clone.push))
    print(f"it took {time.monotonic() - started:.1f} s; peak memory {before} -> {status(server, 'VmHWM')} MiB")
    assert (yard.checkout() / "film.bin").stat().st_size == 100_000_000


def disk(yard):
    agent, server, chance = yard.agent(), yard.serve_process(), random.Random(1)
    http, root, peak = server.http(agent), yard.checkout(), 0
    words, hashes = [chance.randbytes(3).hex() for _ in range(2000)], {}
    for number in range(5000):
        path = f"notes/{chance.randrange(2500)}.md"
        body = {"content": " ".join(chance.choices(words, k=60)), "baseHash": hashes.get(path)}
        hashes[path] = http.put(f"/api/v1/vaults/alice/personal/notes/{path}", json=body).json()["hash"]
        if number % 100 == 0:
            peak = max(peak, packing.usage(root / ".git").loose_bytes)
    ended = time.monotonic()
    eventually(lambda: not packing.usage(root / ".git").is_wasteful(), 600)
    print(f"repacked {time.monotonic() - ended:.0f} s after the last write; at most {peak >> 20} MiB was loose")
    time.sleep(3)
    held = [os.path.realpath(link) for link in Path(f"/proc/{server.process.pid}/fd").iterdir()]
    print("deleted packs held open:", sum(".pack (deleted)" in name for name in held))
    copy = shutil.copytree(root / ".git", yard.folder / "copy.git")
    git(copy, "gc", "--aggressive", "--prune=now")
    ours, best = on_disk(root / ".git"), on_disk(copy)
    print(f".git is {ours} KiB, {ours / best:.2f} times the {best} KiB after git gc --aggressive")


def idle(yard):
    agent, count = yard.agent(), 1
    for wanted in (1, 1000):
        for number in range(count, wanted):
            yard.shell("create_vault", name=f"alice/v{number}")
        count, server = wanted, yard.serve_process()
        http = server.http(agent)
        for name in ["personal", *(f"v{number}" for number in range(1, min(count, 100)))]:
            http.get(f"/api/v1/vaults/alice/{name}/notes").raise_for_status()
        time.sleep(10)
        before = cpu_seconds(server)
        time.sleep(30)
        share, files = (cpu_seconds(server) - before) / 30, len(os.listdir(f"/proc/{server.process.pid}/fd"))
        print(f"{count} vaults: {share:.1%} of a core, {status(server, 'VmRSS')} MiB, {files} open files")
        root = yard.checkout("alice/personal" if count == 1 else f"alice/v{count // 2}")
        for name in ("first", "second"):
            started = time.monotonic()
            (root / f"{name}.md").write_text("by hand")
            eventually(lambda root=root, name=name: name in git(root, "ls-tree", "HEAD"), 600)
            print(f"  {name} outside edit committed after {time.monotonic() - started:.1f} s")
        server.stop()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        installation = Yard(Path(folder))
        try:
            {"push": push, "disk": disk, "idle": idle}[sys.argv[1]](installation)
        finally:
            installation.close()
