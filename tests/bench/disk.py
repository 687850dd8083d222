"""The size of a repository after 5,000 writes and no manual step, against a fully repacked copy."""

import os
import random
import shutil
import time
from pathlib import Path

from bench.installation import installation, report
from keepyard.git import packing
from support.programs import eventually, git


def on_disk(folder):
    return sum(path.lstat().st_blocks for path in folder.rglob("*")) // 2


def run(options):
    with installation(options.full) as yard:
        _measure(yard)


def _measure(yard):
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
    report(".git, against git gc --aggressive", on_disk(root / ".git"), on_disk(copy), "KiB", 3)
