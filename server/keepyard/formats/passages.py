"""Cuts text into the passages that search scores and shows, and makes one fit to show."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from keepyard.formats.markdown import BLOCK_ID, HIGHLIGHT
from keepyard.formats.marks import Marker
from keepyard.formats.note import Note
from keepyard.formats.text import with_line_feeds

_ENOUGH, _LONGEST = 280, 560
"""Characters. A passage ends at the first line end past the one, and inside a line rather than pass the other."""
_BREAKS = re.compile(r"[.!?]\s|[。！？]")
_WIKILINK, _LINK = r"\[\[(?:[^\[\]|\n]*+\|)?([^\[\]|\n]*+)\]\]", r"\[([^\[\]\n]*+)\]\([^()\n]*+\)"
# Each alternative starts with a fixed character, which lets the search skip to the next of those.
_MARKUP = re.compile(rf"{_WIKILINK}|{_LINK}|!{_WIKILINK}|!{_LINK}|</?[a-zA-Z][^<>\n]*>|\*\*|%%|``*")
_MAY_HIDE = re.compile(r"\]\(|<|\||\^")
_LINE_MARKS = re.compile(r"\n[ \t]*(?:#{1,6}|>|[-*+])[ \t]+")


class Passage(NamedTuple):
    heading: str
    text: str
    """As it was written, with its spaces, so that passages in a row join up again."""


def passages_of(note: Note) -> list[Passage]:
    """The whole body. A heading starts a passage and is part of its text."""
    headings = note.markdown.headings
    starts = [note.frontmatter.body, *(heading.start for heading in headings)]
    titles = ["", *(heading.text for heading in headings)]
    return [
        passage
        for title, start, end in zip(titles, starts, [*starts[1:], len(note.text)], strict=True)
        for passage in cut(title, note.text[start:end])
    ]


def cut(heading: str, text: str) -> Iterator[Passage]:
    heading, start, fed = heading[:200], 0, with_line_feeds(text)
    while start < len(text):
        limit = start + _LONGEST
        end = fed.find("\n", start + _ENOUGH, limit) + 1 or (limit if limit >= len(text) else _break(text, start))
        if not (piece := text[start:end]).isspace():
            yield Passage(heading, piece)
        start = end


def _break(text: str, start: int) -> int:
    first, last = start + _ENOUGH, start + _LONGEST
    sentence = _BREAKS.search(text, first, last)
    return sentence.end() if sentence else text.rfind(" ", first, last) + 1 or last


def plain(text: str) -> str:
    """One line, with links as their labels and most other markup gone."""
    text = with_line_feeds(text)
    text = BLOCK_ID.sub("", text) if "^" in text else text
    text = HIGHLIGHT.sub(r"\1", text) if "==" in text else text
    return " ".join("".join(filter(None, _MARKUP.split(_LINE_MARKS.sub("\n", f"\n{text}")))).split())


def excerpt(passage: Passage, marker: Marker, size: int) -> str:
    """At most `size` characters, around the words that the marker finds."""
    text = plain(passage.text)
    if passage.text.lstrip().startswith("#"):
        text = text.removeprefix(plain(passage.heading)).lstrip() or text
    if _MAY_HIDE.search(passage.text) and not marker.finds_any(text):
        # The match may be in an address or a block's id, which `plain` leaves out.
        raw = " ".join(passage.text.split())
        if marker.finds_any(raw) and not marker.finds_any(plain(passage.heading)):
            text = raw
    if len(text) <= size:
        return text
    marks = marker(text)
    room = size - 2
    starts = dict.fromkeys([0, *[max(0, min(begin - room // 5, len(text) - room)) for begin, _ in marks[:8]]])
    marked = [(a, b, text[a:b].lower()) for a, b in marks]
    start = max(starts, key=lambda at: len({word for a, b, word in marked if at <= a and b <= at + room}))
    start = start and (text.find(" ", start, start + 20) + 1 or start)
    end = start + room
    end = end if end >= len(text) else max(text.rfind(" ", end - 20, end), 0) or end
    return ("…" if start else "") + text[start:end] + ("…" if end < len(text) else "")
