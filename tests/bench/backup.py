"""Backup and restore against `git bundle` and `git clone` of the same vault, and how long a backup holds up a writer.

cd tests && python -m bench.backup [NOTES]
"""

import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path

from support.programs import git
from support.yard import Yard


def timed(work, *arguments, **options):
    started = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - started


def main(notes):
    chance = random.Random(1)
    words = [f"{chance.getrandbits(24):x}" for _ in range(5000)]
    files = {f"{n % 100}/{n}.md": " ".join(chance.choices(words, k=300)) for n in range(notes)}
    with tempfile.TemporaryDirectory() as folder, closing(Yard(Path(folder))) as yard:
        agent, archive, bundle = yard.imported(files), yard.folder / "backup.tar.gz", yard.folder / "vault.bundle"
        start_up = timed(yard.cli, "vault", "list")
        floor = timed(git, yard.checkout("alice/imported"), "bundle", "create", bundle, "--all")
        clone = timed(git, yard.folder, "clone", bundle, "clone")
        quiet, waits = timed(yard.cli, "backup", archive), []
        restore = timed(yard.cli, "restore", archive, "--data", yard.folder / "restored")
        with ThreadPoolExecutor() as pool:
            backup = pool.submit(yard.cli, "backup", archive)
            for number in count():
                waits.append(timed(agent, "write_note", path=f"load/{number}.md", content="Text."))
                if backup.done():
                    break
        backup.result()
        print(
            f"{notes} notes; archive {archive.stat().st_size / 1e6:.1f} MB; any command takes {start_up:.1f} s to start"
        )
        print(f"backup {quiet:.1f} s (git bundle {floor:.1f} s); restore {restore:.1f} s (git clone {clone:.1f} s)")
        median, longest = sorted(waits)[len(waits) // 2] * 1000, max(waits) * 1000
        print(f"{len(waits)} writes during a backup: median {median:.0f} ms, longest {longest:.0f} ms")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 10_000)
