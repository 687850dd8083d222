"""What the daily brief reads in notes: goals, and prose that cites nothing."""

import re

from keepyard.formats.frontmatter import read_frontmatter
from keepyard.formats.markdown import masked, scan
from keepyard.formats.text import lines_of, with_line_feeds
from keepyard.paths import fold

_ITEM = re.compile(r"^[-*][ \t]+(?:\[.\][ \t]+)?(\S[^\r\n]*)", re.M)
_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]+|[^\W_]{3,}")
_COMMON = frozenset(["the", "and", "for", "with", "from", "that", "this", "our", "your", "all", "into", "about"])
_CITATION = re.compile(
    r"https?://|\[\^[^\]\s]+\]|\[\[[^\]\n]*(?:\^|#page=)|\bdoi:|\b(?:sources?|citation)\W{0,2}:\s*\S", re.I
)


def goals(text: str) -> list[str]:
    """The top-level list items and `##` headings of a north star, in order and without repeats."""
    first = read_frontmatter(text).body
    found = scan(text, first)
    prose = masked(text, found.code)
    items = [
        (item.start(), item[1])
        for item in _ITEM.finditer(with_line_feeds(text).replace("\ufeff", "\n"), first)
        if item[1].strip("-* \t") and prose[item.start()] != "\0"
    ]
    headings = [(heading.start, heading.text) for heading in found.headings if heading.level == 2 and heading.text]
    return list(dict.fromkeys(" ".join(goal.split()) for _, goal in sorted(items + headings)))


def keywords(text: str) -> set[str]:
    """Rough stems, enough to see that a task and a goal speak of one thing."""
    words = set()
    for word in set(_WORD.findall(fold(text))) - _COMMON:
        unspaced = "\u3040" <= word[0] <= "\u9fff"
        words |= {word[n : n + 2] for n in range(len(word) - 1)} if unspaced else {word.removesuffix("s")[:6]}
    return words


def uncited_prose(before: str, after: str, now: str) -> str | None:
    """The first line of prose that a write added and the note still has, if nothing says where it came from."""
    found = read_frontmatter(now)
    if found.get("source", "sources", "citation", "citations"):
        return None
    added = {line.strip() for line in lines_of(after)} - {line.strip() for line in lines_of(before)}
    outside_code, position, prose = masked(now, scan(now, found.body).code), found.body, []
    for line in lines_of(now[found.body :]):
        if line.strip() in added and outside_code[position : position + len(line)].strip("\0 \t\r\n"):
            prose.append(line.strip())
        position += len(line)
    if any(map(_CITATION.search, prose)):
        return None
    return next((line for line in prose if not re.match("#+ ", line) and any(map(str.isalpha, line))), None)
