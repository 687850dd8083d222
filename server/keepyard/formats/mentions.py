"""The words around a note's links, as the page of the linked note shows them."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from keepyard.formats.frontmatter import texts_in
from keepyard.formats.markdown import Link
from keepyard.formats.note import Note, links_in_value

EXCERPTS = 2
"""How many of one note's links to another are shown."""
_AROUND = 90


class Mention(NamedTuple):
    target: str
    kind: str
    place: int
    """Among the note's links."""
    before: str
    link: str
    after: str


def mentions_in(note: Note) -> Iterator[Mention]:
    """The first few for each way in which a link is written."""
    seen: Counter[tuple[str, str]] = Counter()
    for place, (link, key) in enumerate(_with_properties(note)):
        seen[link.target, link.kind] += 1
        if link.target and seen[link.target, link.kind] <= EXCERPTS:
            before, after = _around(note.text, link) if key is None else (f"{key[:_AROUND]}: ", "")
            yield Mention(link.target, link.kind, place, before, link.label or link.target, after)


def _with_properties(note: Note) -> Iterator[tuple[Link, str | None]]:
    """Each link, and the property that holds it, if one does."""
    for key, value in note.frontmatter.properties.items() if note.property_links else ():
        yield from ((link, str(key)) for text in texts_in(value) for link in links_in_value(text))
    yield from ((link, None) for link in note.markdown.links)


def _around(text: str, link: Link) -> tuple[str, str]:
    before = text[max(0, link.start - _AROUND) : link.start].rpartition("\n")[2]
    after = text[link.end : link.end + _AROUND].partition("\n")[0]
    return (
        "…" + before.partition(" ")[2] if len(before) == _AROUND else before.lstrip("-*>#| \t"),
        after.rpartition(" ")[0] + "…" if len(after) == _AROUND else after.rstrip(),
    )
