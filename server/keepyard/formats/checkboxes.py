"""Where a note's checkboxes stand, and which of them is the same item in another version of the note."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, takewhile

from keepyard.formats.frontmatter import read_frontmatter
from keepyard.formats.source import prepare
from keepyard.formats.text import BOM, lines_of

_CONTEXT = 50


def checkboxes(text: str) -> list[int]:
    """For each box that a reader sees, the offset of the character between its brackets."""
    start = read_frontmatter(text).body
    return [start + offset for offset in prepare(text[start:], boxes=True).boxes if offset is not None]


def with_box(text: str, offset: int, *, checked: bool) -> str:
    if (text[offset] in "xX") == checked:
        return text
    return text[:offset] + ("x" if checked else " ") + text[offset + 1 :]


def same_box(seen: str, offset: int, now: str) -> int | None:
    """Where the box at `offset` in `seen` is in `now`. None if its line has changed, or cannot be told from a twin."""
    old, old_boxes = _outline(seen)
    if offset not in old_boxes.values():
        return None
    if seen == now:
        return offset
    new, new_boxes = _outline(now)
    line = _same_line(old, next(number for number, each in old_boxes.items() if each == offset), new)
    return None if line is None else new_boxes[line]


def _outline(text: str) -> tuple[list[str], dict[int, int]]:
    """The lines that are not blank, with a zero character for each box's state, and by line the boxes' offsets."""
    characters, boxes = list(text.replace("\0", "\ufffd")), checkboxes(text)
    for offset in boxes:
        characters[offset] = "\0"
    lines = lines_of("".join(characters))
    starts = accumulate(map(len, lines), initial=0)
    kept = [(start, line) for start, line in zip(starts, lines, strict=False) if line.removeprefix(BOM).strip()]
    firsts = [start for start, _ in kept]
    return [line.removeprefix(BOM).rstrip() for _, line in kept], {bisect_right(firsts, at) - 1: at for at in boxes}


def _same_line(old: list[str], number: int, new: list[str]) -> int | None:
    """A diff would pick any of several identical lines, so twins are told apart by what surrounds them."""
    were, are = ([at for at, line in enumerate(side) if line == old[number]] for side in (old, new))
    shared = set(old) & set(new)
    if len(were) == len(are) == 1 or [*filter(shared.__contains__, old)] == [*filter(shared.__contains__, new)]:
        return are[were.index(number)] if are else None
    match = _likest(old, number, new, are)
    return match if match is not None and _likest(new, match, old, were) == number else None


def _likest(lines: list[str], number: int, others: list[str], candidates: list[int]) -> int | None:
    """The one candidate around which the most lines are as they are around `number`."""
    scores = [
        _alike(lines[max(number - _CONTEXT, 0) : number][::-1], others[max(at - _CONTEXT, 0) : at][::-1])
        + _alike(lines[number + 1 : number + _CONTEXT], others[at + 1 : at + _CONTEXT])
        for at in candidates
    ]
    best = max(scores, default=0)
    return candidates[scores.index(best)] if best and scores.count(best) == 1 else None


def _alike(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
