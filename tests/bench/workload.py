"""The calls that are timed, the same for every server."""

import random
import re
from collections import defaultdict
from pathlib import Path

from bench.wire import timed

SEARCHES = {"search, a name": 0, "search, one word": 1, "search, two words": 2, "search, six words": 6}
"""How many words in a row each kind of query takes from a note. With none it is the note's name, hyphens as spaces."""
READING = ("read", "backlinks", *SEARCHES)


def notes_in(folder):
    paths = (file.relative_to(folder).as_posix() for file in folder.rglob("*.md"))
    return sorted(path for path in paths if "/." not in f"/{path}")


def queries(folder, count, kind):
    """Queries of one kind from notes drawn at random. No two are the same."""
    chance, paths, found, size = random.Random(kind), notes_in(folder), {}, SEARCHES[kind]
    while len(found) < count:
        path = chance.choice(paths)
        words = re.findall(r"[^\W\d_]{3,}", (folder / path).read_text(errors="replace").lower())
        start = chance.randrange(max(1, len(words) - size))
        if query := " ".join(words[start : start + size]) if size else Path(path).stem.replace("-", " "):
            found[query] = None
    return list(found)


def interleaved(servers, folder, calls, kinds=(*READING, "write")):
    """Milliseconds by (server, kind). Each call goes to every server in turn, so that noise falls on all alike."""
    samples, paths = defaultdict(list), notes_in(folder)
    for kind in kinds:
        if kind in SEARCHES:
            chosen = queries(folder, calls, kind)
        else:
            chosen = random.Random(kind).sample(paths, min(calls, len(paths)))
        for number, each in enumerate(chosen):
            for name, tool in servers.items():
                timings = samples[name, kind]
                if kind == "write":
                    note = tool("read_note", path=each)
                    content = f"{note['content']}\nEdit {number}.\n"
                    timed(timings, tool, "write_note", path=each, content=content, baseHash=note["hash"])
                elif kind in SEARCHES:
                    timed(timings, tool, "search", query=each)
                else:
                    timed(timings, tool, "read_note" if kind == "read" else "get_backlinks", path=each)
    return samples
