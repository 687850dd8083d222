"""What a note's and a vault's history cost over MCP at 10,000 imported commits, against 100.

cd tests && python -m bench.history
"""

import argparse
import random
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

from bench.wire import Wire, percentile, timed
from support.programs import git
from support.yard import Yard

QUESTIONS = {
    "the vault": {},
    "one note": {"path": "watched.md"},
    "one note, with diffs": {"path": "watched.md", "diff": True},
    "people's commits": {"kind": "human"},
    "one user's": {"user": "alice"},
    "since a date": {"since": "2020-01-01"},
}


def repository(folder, commits):
    """A history in which `watched.md` has its 20 versions at the very start, the worst place for `git log`."""
    chance, stream = random.Random(0), []
    for number in range(commits):
        path = "watched.md" if number < 20 else f"{chance.randrange(25)}/{chance.randrange(40)}.md"
        text = f"Version {number}.\n"
        stream.append(
            f"commit refs/heads/main\ncommitter Someone <someone@example.org> {1_500_000_000 + number} +0000\n"
            f"data 4\nedit\nM 100644 inline {path}\ndata {len(text)}\n{text}\n"
        )
    folder.mkdir()
    git(folder, "init", "--bare", "-b", "main")
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input="".join(stream).encode(), check=True)
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=100)
    calls, sizes = parser.parse_args().calls, (100, 10_000)
    with tempfile.TemporaryDirectory() as folder, closing(Yard(Path(folder))) as yard:
        yard.configure(loop_guard=False, rate_limit=0)
        yard.user("alice")
        for size in sizes:
            yard.shell("create_vault", name=f"alice/v{size}", source=str(repository(Path(folder) / str(size), size)))
        tool, first = Wire(yard.serve_process().url, yard.agent().secret), []
        timed(first, tool, "history", vault="alice/v10000")
        print(f"first call at 10,000 commits, which builds the file: {first[0]:.0f} ms")
        for name, arguments in QUESTIONS.items():
            samples = {size: [] for size in sizes}
            for size in sizes * calls:
                timed(samples[size], tool, "history", vault=f"alice/v{size}", **arguments)
            small, large = (percentile(samples[size], 50) for size in sizes)
            print(f"{name:22} p50 {small:5.1f} ms at 100, {large:5.1f} ms at 10,000: ratio {large / small:.2f}")


if __name__ == "__main__":
    main()
