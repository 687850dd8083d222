"""The calls that are timed, the same for every server."""

import random
import re
from collections import defaultdict

from bench.wire import timed


def notes_in(folder):
    paths = (file.relative_to(folder).as_posix() for file in folder.rglob("*.md"))
    return sorted(path for path in paths if "/." not in f"/{path}")


def queries(folder, count, seed=0):
    """In turn: a note's name, one or two words of a note, and a run of six. No two are the same."""
    chance, paths, found = random.Random(seed), notes_in(folder), {}
    while len(found) < count:
        path = chance.choice(paths)
        words = re.findall(r"[^\W\d_]{3,}", (folder / path).read_text(errors="replace"))
        size = (0, 1, 2, 6)[len(found) % 4]
        start = chance.randrange(max(1, len(words) - size))
        picked = words[start : start + size] if size else re.findall(r"\w+", path.rpartition("/")[2][:-3])
        if picked:
            found[" ".join(picked).lower()] = None
    return list(found)


def interleaved(servers, folder, calls, kinds=("read", "backlinks", "search", "write")):
    """Milliseconds by (server, kind). Each call goes to every server in turn, so that noise falls on all alike."""
    samples, paths = defaultdict(list), notes_in(folder)
    for kind in kinds:
        chosen = (
            queries(folder, calls) if kind == "search" else random.Random(kind).sample(paths, min(calls, len(paths)))
        )
        for number, each in enumerate(chosen):
            for name, tool in servers.items():
                timings = samples[name, kind]
                if kind == "write":
                    note = tool("read_note", path=each)
                    content = f"{note['content']}\nEdit {number}.\n"
                    timed(timings, tool, "write_note", path=each, content=content, baseHash=note["hash"])
                elif kind == "search":
                    timed(timings, tool, "search", query=each)
                else:
                    timed(timings, tool, "read_note" if kind == "read" else "get_backlinks", path=each)
    return samples
