"""Rewrites Obsidian's additions to markdown into what a CommonMark renderer leaves alone."""

import re
from dataclasses import dataclass, field
from itertools import accumulate

import pyromark

from keepyard.formats.markdown import BLOCK_ID, HIGHLIGHT, OPTIONS, Link, Markdown, masked, scan
from keepyard.formats.text import with_line_feeds

MARKER = re.compile("\ue000([0-9]+)\ue001")
"""Stands for a wikilink, a formula or a block's id, by its place in `Source.marked`."""
# Formulas are already marked, by Obsidian's rules rather than the parser's.
RENDERING = OPTIONS & ~pyromark.Options.ENABLE_MATH
RENDERED_BOX = re.compile('<input disabled="" type="checkbox"')
"""How the parser starts a checkbox in HTML."""

_BRACKETS = re.compile(r"\[[ \txX]\]")
_BOX_OFFSET = re.compile("\ue000([0-9]+)\ue002")
_COMMENT = re.compile(r"%%.*?%%", re.S)
# As in Obsidian, no space stands inside either sign and no digit after the second, so that prices stay prices.
_INLINE_MATHS = re.compile(r"\\.|\$\$+|\$(?![\s$])((?:\\.|[^\\$`\n\0])++)(?<!\s)\$(?![0-9])")
# A dollar sign in a link, an address or a tag's attribute opens no formula. Each is matched only to be passed over.
_WIKILINK = r"\[\[[^\[\]\n]*+\]\]"
_ADDRESS = r"\]\([^\s()]*+\)|https?://\S++|<[a-zA-Z]\w*+(?:\s++[\w-]++=\"[^\"<>]*+\")++|^\[[^\]\n]++\]: ++\S++$"
_MATHS_OR_ADDRESS = re.compile(f"{_INLINE_MATHS.pattern}|{_WIKILINK}|{_ADDRESS}", re.M)
_TABLE_ROW, _CELL_END = re.compile(r"^[ \t>]*+\|.*", re.M), re.compile(r"(?<!\\)\|")
_BALANCED = rf"(?:[^\[\]\n]|{_WIKILINK}|\[[^\[\]\n]*+\])++"
_INLINE_FOOTNOTE = re.compile(rf"(?<![\\\[])\^(?!{_WIKILINK})\[({_BALANCED})\](?![(\[])")
_OPENS, _CLOSES = "\ue000(", "\ue000)"
_MARKED_FOOTNOTE = re.compile("\ue000\\(((?:[^\ue000]|\ue000[0-9])*+)\ue000\\)")
_QUOTE_MARKS = re.compile(r"[ \t>]*")


@dataclass(frozen=True, slots=True)
class Formula:
    tex: str
    display: bool


@dataclass(frozen=True, slots=True)
class Source:
    markdown: str
    marked: list[Link | Formula | str]
    tags: list[str]
    boxes: list[int | None] = field(default_factory=list)
    """For each RENDERED_BOX, where the body has the character between its brackets. None for one written as HTML."""


def prepare(body: str, *, boxes: bool = False) -> Source:
    """Finding the `boxes` takes another parse, so it is done only if asked."""
    text = with_line_feeds(body).replace("\ue000", "\ufffd")
    found = scan(text)
    formulas = _formulas(text, found)
    prose = masked(text, [*found.code, *formulas])
    marked: list[Link | Formula | str] = []

    def marker(value: Link | Formula | str) -> str:
        marked.append(value)
        return f"\ue000{len(marked) - 1}\ue001"

    edits = [(comment.start(), comment.end(), "") for comment in _COMMENT.finditer(prose)]
    edits += [(*span, marker(formula)) for span, formula in formulas.items()]
    edits += [(link.start, link.end, marker(link)) for link in found.links if link.kind == "wiki"]
    edits += [(block.start(), block.end(), marker(block[1])) for block in BLOCK_ID.finditer(prose)]
    for highlight in HIGHLIGHT.finditer(prose):
        edits += [
            (highlight.start(), highlight.start() + 2, "<mark>"),
            (highlight.end() - 2, highlight.end(), "</mark>"),
        ]
    for note in _INLINE_FOOTNOTE.finditer(masked(prose, found.hidden)):
        edits += [(note.start(), note.start(1), _OPENS), (note.end(1), note.end(), _CLOSES)]
    # Whatever may be a checkbox takes its offset along, wherever the other edits put it.
    candidates = [each.start() for each in _BRACKETS.finditer(text)] if boxes else []
    edits += [(start, start, f"\ue000{start + 1}\ue002") for start in candidates]
    pieces, position = [], 0
    for start, end, replacement in sorted(edits):
        if start >= position:
            pieces += [text[position:start], replacement]
            position = end
    markdown = _with_footnotes_last("".join(pieces) + text[position:])
    return Source(_BOX_OFFSET.sub("", markdown), marked, found.tags, _boxes(markdown) if candidates else [])


def _boxes(markdown: str) -> list[int | None]:
    parts = _BOX_OFFSET.split(markdown)
    ends = accumulate(len(part.encode()) for part in parts[::2])
    offsets = dict(zip(ends, map(int, parts[1::2]), strict=False))
    boxes: list[int | None] = []
    for event, span in pyromark.events_with_range("".join(parts[::2]), options=RENDERING):
        match event:
            case {"TaskListMarker": _}:
                boxes.append(offsets.get(span["end"] - len("[ ]")))
            case {"Html": str(html)} | {"InlineHtml": str(html)}:
                boxes += [None] * len(RENDERED_BOX.findall(html))
    return boxes


def _with_footnotes_last(markdown: str) -> str:
    """Makes an ordinary footnote of each that is written `^[in place]`."""
    definitions: list[str] = []

    def reference(note: re.Match[str]) -> str:
        label = f"[^in-place-{len(definitions)}]"
        definitions.append(f"\n\n{label}: {note[1]}")
        return label

    moved = _MARKED_FOOTNOTE.sub(reference, markdown) + "".join(definitions)
    return moved.replace(_OPENS, "^[").replace(_CLOSES, "]")


def _formulas(text: str, found: Markdown) -> dict[tuple[int, int], Formula]:
    """A `$$` formula is taken out whole, so that none of its lines is read as a heading, a list or a new paragraph."""
    if "$" not in text:
        return {}
    # No formula runs from one cell of a table into the next.
    cells = _TABLE_ROW.sub(lambda row: _CELL_END.sub("\0", row[0]), text)
    formulas, searched, line = {}, 0, 0
    for start, end in found.hidden:
        line, searched = max(line, text.rfind("\n", searched, start) + 1), start
        if text.startswith("$$", start) and (tex := text[start + 2 : end - 2]).strip():
            if "\n" not in tex and "\0" in cells[start:end]:
                continue
            if "\n" in tex and (marks := _QUOTE_MARKS.match(text, line)) and (quotes := marks[0].count(">")):
                tex = re.sub(rf"\n(?:[ \t]*>){{1,{quotes}}}", "\n", tex)
            formulas[start, end] = Formula(tex.strip(), display=True)
    for each in _MATHS_OR_ADDRESS.finditer(masked(cells, [*found.code, *found.hidden])):
        if each[1]:
            formulas[each.span()] = Formula(each[1], display=False)
    return formulas
