"""Rewrites Obsidian's additions to markdown into what a CommonMark renderer leaves alone."""

import re
from dataclasses import dataclass

from keepyard.formats.markdown import BLOCK_ID, HIGHLIGHT, Link, masked, scan
from keepyard.formats.text import with_line_feeds

MARKER = re.compile("\ue000([0-9]+)\ue001")
"""Stands for a wikilink or a block's id, by its place in `Source.marked`."""

_COMMENT = re.compile(r"%%.*?%%", re.S)


@dataclass(frozen=True, slots=True)
class Source:
    markdown: str
    marked: list[Link | str]
    tags: list[str]


def prepare(body: str) -> Source:
    text = with_line_feeds(body).replace("\ue000", "\ufffd")
    found = scan(text)
    prose = masked(text, found.code)
    marked: list[Link | str] = []

    def marker(value: Link | str) -> str:
        marked.append(value)
        return f"\ue000{len(marked) - 1}\ue001"

    edits = [(comment.start(), comment.end(), "") for comment in _COMMENT.finditer(prose)]
    edits += [(link.start, link.end, marker(link)) for link in found.links if link.kind == "wiki"]
    edits += [(block.start(), block.end(), marker(block[1])) for block in BLOCK_ID.finditer(prose)]
    for highlight in HIGHLIGHT.finditer(prose):
        edits += [
            (highlight.start(), highlight.start() + 2, "<mark>"),
            (highlight.end() - 2, highlight.end(), "</mark>"),
        ]
    pieces, position = [], 0
    for start, end, replacement in sorted(edits):
        if start >= position:
            pieces += [text[position:start], replacement]
            position = end
    return Source("".join(pieces) + text[position:], marked, found.tags)
