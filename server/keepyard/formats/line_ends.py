"""A browser's editor, like a JSON writer, knows one line end and no byte order mark. These hide and restore others."""

from collections import defaultdict, deque
from itertools import chain, repeat

from keepyard.formats.diff import hunks
from keepyard.formats.text import BOM, line_end_of, lines_of, with_line_ends


def for_editing(text: str) -> str:
    return with_line_ends(text.removeprefix(BOM), "\n").replace("\0", "\ufffd")


def as_saved(original: str, edited: str) -> str:
    """`edited` with each line that it shares with `original` exactly as it was.

    A line that was changed keeps its line end, and a new one gets the file's usual end.
    """
    lines, wanted = lines_of(original.removeprefix(BOM)), lines_of(for_editing(edited))
    shown = [for_editing(f" {line}")[1:] for line in lines]
    usual = line_end_of(original)
    changed = hunks(shown, wanted)
    moved: dict[str, deque[str]] = defaultdict(deque)
    for place in (place for hunk in changed for place in range(hunk.start, hunk.end)):
        moved[shown[place]].append(lines[place])
    saved, done = [], 0
    for start, end, new_start, new_end in changed:
        saved += lines[done:start]
        ends = [line[len(line.rstrip("\r\n")) :] for line in lines[start:end]]
        for line, ending in zip(wanted[new_start:new_end], chain(ends, repeat("")), strict=False):
            saved.append(moved[line].popleft() if moved[line] else line.replace("\n", ending or usual))
        done = end
    saved += lines[done:]
    for place in range(1, len(saved)):
        # A lone carriage return and then a line feed would read as one line end, not two.
        if saved[place] == "\n" and saved[place - 1].endswith("\r"):
            saved[place] = "\r\n"
    return (BOM if original.startswith(BOM) else "") + "".join(saved)
