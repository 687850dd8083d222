"""A unified diff as a person reads it: no headers or signs, and the words that changed are marked."""

from collections.abc import Iterator
from itertools import groupby, takewhile
from typing import Literal, NamedTuple

import regex

from keepyard.formats.diff import hunks

# Scripts without spaces are compared by character. `\X` keeps an emoji or an accented letter whole.
_WORD = regex.compile(r"(?V1)\r?\n|[\w--[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]]+|[ \t]+|\X")
_LONGEST = 20_000
"""Characters of one changed stretch. A longer one is a rewrite, and is shown by lines."""
_LEAST_SHARED = 0.3
"""Below this share of words in common, marks would be noise."""
_KINDS: dict[str, "Kind"] = {" ": "same", "-": "del", "+": "add"}

Kind = Literal["same", "del", "add", "gap"]


class Piece(NamedTuple):
    text: str
    marked: bool = False


class Line(NamedTuple):
    kind: Kind
    pieces: tuple[Piece, ...] = ()
    remark: str = ""
    """Says what changed, where that cannot be seen."""


def diff_lines(unified: str) -> list[Line]:
    shown: list[Line] = []
    for changed, group in groupby(_parsed(unified), key=lambda line: line[0] in ("del", "add")):
        lines = list(group)
        if changed:
            shown += _compared(*([text for kind, text in lines if kind == side] for side in ("del", "add")))
        else:
            shown += [Line(kind, (Piece(_bare(text)),)) for kind, text in lines]
    return shown[1:] if shown and shown[0].kind == "gap" else shown


def _parsed(unified: str) -> list[tuple[Kind, str]]:
    """Each line with its own line end."""
    lines: list[tuple[Kind, str]] = []
    for line in filter(None, unified.split("\n")):
        if line[0] == "\\" and lines:
            lines[-1] = lines[-1][0], lines[-1][1].removesuffix("\n")
        else:
            lines.append((_KINDS[line[0]], f"{line[1:]}\n") if line[0] in _KINDS else ("gap", ""))
    return lines


def _bare(line: str) -> str:
    return line.removesuffix("\n").removesuffix("\r")


def _compared(old: list[str], new: list[str]) -> Iterator[Line]:
    old, new = [*map(_bare, old)], [*map(_bare, new)]
    if old == new:
        yield from (Line("add", (Piece(text),), "only the line’s end changed") for text in new)
    elif old[:1] == new[:1]:
        # Adding to a file with no final line end changes its last line too, which no reader would call a change.
        same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(old, new, strict=False)))
        yield from (Line("same", (Piece(text),)) for text in old[:same])
        yield from _compared(old[same:], new[same:])
    else:
        before, after = _marked("\n".join(old), "\n".join(new))
        yield from _split("del", before) if old else ()
        yield from _split("add", after) if new else ()


def _marked(old: str, new: str) -> tuple[list[Piece], list[Piece]]:
    plain = [Piece(old)], [Piece(new)]
    if not old or not new or max(len(old), len(new)) > _LONGEST:
        return plain
    before, after = _WORD.findall(old), _WORD.findall(new)
    found = hunks(before, after)
    sides = (
        _pieces(before, [(hunk.start, hunk.end) for hunk in found]),
        _pieces(after, [(hunk.new_start, hunk.new_end) for hunk in found]),
    )
    shared = sum(len("".join(piece.text.split())) for piece in sides[0] if not piece.marked)
    return sides if shared >= _LEAST_SHARED * min(len("".join(text.split())) for text in (old, new)) else plain


def _pieces(words: list[str], changed: list[tuple[int, int]]) -> list[Piece]:
    marks = {place for start, end in changed for place in range(start, end)}
    # A space between two changed words joins them into one phrase.
    marks |= {place for place, word in enumerate(words) if word == " " and {place - 1, place + 1} <= marks}
    runs = groupby(enumerate(words), key=lambda each: each[0] in marks)
    return [Piece("".join(word for _, word in run), marked) for marked, run in runs]


def _split(kind: Kind, pieces: list[Piece]) -> Iterator[Line]:
    lines: list[list[Piece]] = [[]]
    for text, marked in pieces:
        first, *others = text.split("\n")
        lines[-1].append(Piece(first, marked))
        lines += [[Piece(other, marked)] for other in others]
    return (Line(kind, tuple(piece for piece in line if piece.text)) for line in lines)
