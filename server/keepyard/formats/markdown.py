"""Finds the links, tags and headings in markdown, and where they are."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple
from urllib.parse import unquote

import pyromark

from keepyard.formats.text import with_line_feeds

OPTIONS = (
    pyromark.Options.ENABLE_TABLES
    | pyromark.Options.ENABLE_FOOTNOTES
    | pyromark.Options.ENABLE_STRIKETHROUGH
    | pyromark.Options.ENABLE_TASKLISTS
    | pyromark.Options.ENABLE_MATH
)

CONTAINERS = ("BlockQuote", "Item", "FootnoteDefinition")
"""The blocks that hold other blocks."""

BLOCK_ID = re.compile(r"(?:(?<!\S)|(?<=\]\]))\^([A-Za-z0-9-]+)(?=[ \t]*\r?$)", re.M)
"""The `^id` that ends a block."""
# Only ASCII letters rule one out, as in `a==b==c`, since some scripts put no space before any word.
HIGHLIGHT = re.compile(r"(?<![=/A-Za-z0-9_])==(?![\s=])([^\n=]+)(?<!\s)==(?!=)")

# Single brackets may stand inside a link, as in [[Plan [v2] notes]].
_WIKILINK = re.compile(r"\[\[((?:[^\[\]\n\0]|\[[^\[\]\n\0]*+\])++)\]\]")
_TAG_BODY = r"[^\s\0-,.:-@\[-^`{-\xbf\u2000-\u200c\u200e-\u206f\u2e00-\u2e7f\u3000-\u3004\u3008-\u3020\uff01-\uff0f\uff1a-\uff20]+"  # noqa: E501
_TAG = re.compile(f"#(?<![^\\s*~>|（，。、；]#)({_TAG_BODY})")
TAG_WORD = re.compile(_TAG_BODY)
_HTML_CODE = re.compile(r"<(pre|code|script|style)\b.*?(?:</\1\s*>|\Z)", re.I | re.S)
# A pattern is searched for many times faster if it starts with a character than with a look behind.
_OPENER = re.compile(r"%%|<!--|\$(?<!\\\$)\$")
_LEADS_A_LINE = re.compile(r"^[ \t>]*(?:[-*+] +|[0-9]+[.)] +)?(?=%%|<!--|\$\$)", re.M)
_WITHIN_A_LINE = re.compile(r"[^\r\n]+")
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?! )|//", re.I)


class Link(NamedTuple):
    target: str
    """The file as it was written, without its anchor. Empty for a link within the same note."""
    anchor: str
    """A heading, or a block id with its `^`."""
    label: str
    kind: Literal["wiki", "markdown"]
    embed: bool
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Heading:
    level: int
    text: str
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Markdown:
    """Offsets count characters from the start of the note."""

    links: list[Link]
    tags: list[str]
    tag_spans: list[tuple[int, int]]
    """Where each tag stands, without its `#`."""
    headings: list[Heading]
    """Those that divide the note. One inside a quote, list, footnote, comment or formula does not."""
    code: list[tuple[int, int]]
    hidden: list[tuple[int, int]]
    """Comments and `$$` formulas, which may run over several of markdown's blocks."""
    unclosed: int | None
    """Where the first of those begins that starts a line and is never closed."""


def scan(text: str, start: int = 0) -> Markdown:
    """Scan `text` from `start`, which is where a note's frontmatter ends."""
    body = with_line_feeds(text[start:])
    code, not_prose, html, headings, links = _in_characters(body, _structure(body))
    for begin, end in html:
        code += [(begin + found.start(), begin + found.end()) for found in _HTML_CODE.finditer(body[begin:end])]
    visible = masked(body, code)
    hidden, unclosed = _hidden(visible)
    if _may_hide(headings, hidden):
        blanked = _blanked(body, hidden)
        (headings,) = _in_characters(blanked, _structure(blanked)[3:4])
    wikilinks = wikilinks_in(visible, start)
    # `[[a]](b)` is a wikilink followed by text, though CommonMark sees one link.
    wiki_starts = {link.start for link in wikilinks}
    found_links = [
        link
        for begin, end, destination, embed in links
        if start + begin not in wiki_starts and (link := file_link(destination, embed, start + begin, start + end))
    ]
    tags = {}
    if "#" in visible:
        tagless = not_prose + html + [(link.start - start, link.end - start) for link in wikilinks]
        tags = {each.span(1): tag for each in _TAG.finditer(masked(visible, tagless)) if (tag := clean_tag(each[1]))}
    return Markdown(
        sorted(wikilinks + found_links, key=lambda link: link.start),
        list(tags.values()),
        [(start + begin, start + end) for begin, end in tags],
        [Heading(level, title, start + begin, start + end) for begin, end, level, title in headings],
        sorted((start + begin, start + end) for begin, end in code),
        [(start + begin, start + end) for begin, end in hidden],
        None if unclosed is None else start + unclosed,
    )


def _hidden(visible: str) -> tuple[list[tuple[int, int]], int | None]:
    spans: list[tuple[int, int]] = []
    leading = _leading(visible) if "$$" in visible else set()
    position, unclosed, exhausted = 0, [], set()
    while opener := _OPENER.search(visible, position):
        begin, position, closer = opener.start(), opener.end(), opener[0].replace("<!--", "-->")
        end = -1 if closer in exhausted else visible.find(closer, position)
        if end < 0:
            exhausted.add(closer)
            unclosed.append(begin)
            continue
        inside = visible[position:end]
        # Two prices, each rated $$, make no formula of what lies between them.
        if closer == "$$" and begin not in leading and "\n" in inside and (end not in leading or _has_gap(inside)):
            continue
        position = end + len(closer)
        spans.append((begin, position))
    return spans, min(_leading(visible).intersection(unclosed), default=None) if unclosed else None


def _leading(visible: str) -> set[int]:
    """Where the comments and formulas that start a line begin."""
    return {found.end() for found in _LEADS_A_LINE.finditer(visible)}


def _has_gap(text: str) -> bool:
    return any(not line.strip() for line in text.split("\n")[1:-1])


def _may_hide(headings: list[Any], spans: list[tuple[int, int]]) -> bool:
    """Whether a span overlaps a heading. Only then is a second parse worth its time."""
    ends = [end for _, end in spans]
    for begin, end, *_ in headings if spans else ():
        nearest = bisect_right(ends, begin)
        if nearest < len(spans) and spans[nearest][0] < end:
            return True
    return False


def _blanked(body: str, spans: list[tuple[int, int]]) -> str:
    """`body` with spaces for each span that is more than a part of one line. No offset moves."""
    parts, position = [], 0
    for begin, end in spans:
        is_whole_line = body[begin - 1 : begin] in ("", "\n") and body[end : end + 1] in ("", "\r", "\n")
        if is_whole_line or "\n" in body[begin:end]:
            parts += [body[position:begin], _WITHIN_A_LINE.sub(lambda run: " " * len(run[0]), body[begin:end])]
            position = end
    return "".join(parts) + body[position:]


def wikilinks_in(text: str, offset: int = 0) -> list[Link]:
    links = []
    for found in _WIKILINK.finditer(text):
        begin = found.start()
        escapes = 0
        while begin > escapes and text[begin - escapes - 1] == "\\":
            escapes += 1
        if escapes % 2:
            continue
        embed = begin > 0 and text[begin - 1] == "!"
        destination, _, label = found[1].partition("|")
        target, anchor = _split_anchor(destination.removesuffix("\\"))
        if target or anchor:
            links.append(
                Link(target, anchor, label.strip(), "wiki", embed, offset + begin - embed, offset + found.end())
            )
    return links


def _split_anchor(destination: str) -> tuple[str, str]:
    target, _, anchor = destination.partition("#")
    if "^" in target:
        target, _, block = target.partition("^")
        anchor = f"^{block}"
    return target.strip(), anchor.strip()


def clean_tag(raw: str) -> str | None:
    """The tag without its `#`, or None if `raw` is not one."""
    tag = raw.strip().lstrip("#").strip("/")
    return tag if TAG_WORD.fullmatch(tag) and not tag.isdigit() else None


def file_link(destination: str, embed: bool, start: int, end: int) -> Link | None:
    if not destination or _SCHEME.match(destination):
        return None
    target, _, anchor = destination.partition("#")
    return Link(unquote(target).strip(), unquote(anchor), "", "markdown", embed, start, end)


def _structure(body: str) -> tuple[list[Any], ...]:
    """Byte spans of code, of other text that holds no tags, of HTML blocks, of headings and of markdown links."""
    code: list[Any] = []
    not_prose: list[Any] = []
    html: list[Any] = []
    headings: list[Any] = []
    links: list[Any] = []
    words: list[str] | None = None
    nested_until = 0
    for event, span in pyromark.events_with_range(body, options=OPTIONS):
        if not isinstance(event, dict):
            if words is not None:
                words.append(" ")
            continue
        if words is None and ("Text" in event or "End" in event):
            continue
        ((kind, value),) = event.items()
        detail: Any = value
        if kind == "Start":
            place = span["start"], span["end"]
            (name,) = detail if isinstance(detail, dict) else (detail,)
            if name in CONTAINERS:
                nested_until = max(nested_until, span["end"])
            elif name in ("Link", "Image"):
                not_prose.append(place)
                if detail[name]["link_type"] not in ("Autolink", "Email"):
                    links.append((*place, detail[name]["dest_url"], name == "Image"))
            elif name == "Heading":
                words = [] if span["start"] >= nested_until else None
            elif name == "CodeBlock":
                code.append(place)
            elif name == "HtmlBlock":
                html.append(place)
        elif kind in ("Code", "InlineMath", "DisplayMath", "InlineHtml"):
            (code if kind == "Code" else not_prose).append((span["start"], span["end"]))
            if words is not None and kind != "InlineHtml":
                words.append(detail)
        elif words is not None:
            if kind == "Text":
                words.append(detail)
            elif kind == "End" and isinstance(detail, dict) and "Heading" in detail:
                headings.append((span["start"], span["end"], int(detail["Heading"][1]), "".join(words).strip()))
                words = None
    return code, not_prose, html, headings, links


def _in_characters(text: str, groups: tuple[list[Any], ...]) -> tuple[list[Any], ...]:
    """Turn the byte offsets that lead each item into character offsets."""
    if text.isascii():
        return groups
    characters = character_offsets(text.encode(), (offset for group in groups for item in group for offset in item[:2]))
    return tuple([(characters[item[0]], characters[item[1]], *item[2:]) for item in group] for group in groups)


def character_offsets(data: bytes, offsets: Iterable[int]) -> dict[int, int]:
    """The parser counts bytes of UTF-8. For each such offset, how many characters come before it."""
    characters, previous = {0: 0}, 0
    for offset in sorted(set(offsets)):
        characters[offset] = characters[previous] + len(data[previous:offset].decode())
        previous = offset
    return characters


def element_name(detail: object) -> str:
    """What one of the parser's Start or End events is about, such as "Paragraph"."""
    return str(next(iter(detail)) if isinstance(detail, dict) else detail)


def masked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """`text` with zero characters in these spans, but for a line feed that ends one. No offset moves."""
    parts, position = [], 0
    for begin, end in sorted(spans):
        if end > position:
            begin = max(begin, position)
            parts += [text[position:begin], "\0" * (end - begin - 1), "\n" if text[end - 1] == "\n" else "\0"]
            position = end
    return "".join(parts) + text[position:]
