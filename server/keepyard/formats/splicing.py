"""Puts text into a note so that the lines beside it keep their meaning, with a blank line where that takes one."""

import re
from collections.abc import Iterator
from itertools import chain, islice

from keepyard.bounded import BoundedDict
from keepyard.errors import Invalid, quoted
from keepyard.formats.blocks import CALLOUT, Layout, Role
from keepyard.formats.frontmatter import read_frontmatter
from keepyard.formats.markdown import BLOCK_ID, scan
from keepyard.formats.text import BOM, line_end_of, lines_of, with_line_ends, with_line_feeds

_REACHES_FAR = re.compile(r"```|~~~|%%|\$\$|<[A-Za-z/!?](?![A-Za-z]*:)")
"""What may open a block that goes on past a blank line, a heading or a list item."""
_FRESH_START = re.compile(r"\n(?=(?:[-*+]|#{1,6}) \S)|\n\r?\n(?=\w)")
"""The line end before a block that does not depend on the lines above it."""
_STRETCH = 4_000
_closing = BoundedDict[int, bool](20_000)
"""By a stretch's hash, since a long log's top stays the same from one edit to the next."""
_CLOSE_IT = "Close each code fence, comment and formula that the text opens, and indent it like the lines beside it."
_QUOTE_IT = "Close each code fence, comment and formula that the text opens. If that line is meant to change, quote it."
_OPEN = 'The note leaves a block open there. Close it first, with op "replace".'


def with_lines(note: str, start: int, stop: int, text: str) -> str:
    """`note` with `text`, as whole lines, in place of those from `start` to `stop`."""
    end, (first, last) = line_end_of(note), _surroundings(note, start, stop, text)
    before, lines, after = note[first:start], with_line_ends(text, end), note[stop:last]
    before += (ending := end if lines and not _ends_a_line(before) else "")
    if lines and not lines.endswith(end):
        lines += end
    old, problem = Layout(note[first:last]), None
    alone = Layout(f"\n{lines}" if before.removeprefix(BOM) else lines)
    top, bottom = len(_lines(before)), len(_lines(after))
    for padded in _paddings(before, lines, after, end):
        new = Layout(before + padded + after)
        problem = _disturbed(note, first, old, new, top, bottom) or _swallowed(alone, new, top, bottom)
        if not problem:
            return f"{note[:start]}{ending}{padded}{note[stop:]}"
    raise problem or AssertionError


def with_text(note: str, start: int, stop: int, text: str) -> str:
    """`note` with `text` in place of the characters from `start` to `stop`. The lines that they touch may change."""
    first, last = _surroundings(note, start, stop, text)
    before, after, old, problem = note[first:start], note[stop:last], Layout(note[first:last]), None
    closes = _ends_a_line(note[:stop]) and _ends_a_line(before + text)
    top, bottom = len(_lines(before)) - (not _ends_a_line(before)), max(len(_lines(after)) - (not closes), 0)
    is_whole_lines = _ends_a_line(before) and (closes or after[:1] in ("", "\r", "\n"))
    for padded in _paddings(before, text, after, line_end_of(note)) if is_whole_lines else [text]:
        if not (problem := _disturbed(note, first, old, Layout(before + padded + after), top, bottom, repairing=True)):
            return note[:start] + padded + note[stop:]
    raise problem or AssertionError


def _surroundings(note: str, start: int, stop: int, text: str) -> tuple[int, int]:
    """The part of the note that must be parsed to judge an edit, so that adding to a long log stays quick."""
    fed, head = with_line_feeds(note), read_frontmatter(note)
    if not head.present and fed.removeprefix(BOM).startswith("---"):
        return 0, len(note)
    clear = _last_clear_start(fed, head.body, line := fed.rfind("\n", 0, start))
    opener = _REACHES_FAR.search(fed, clear)
    limit = min(line, opener.start() if opener else start)
    starts = (found.end() for found in _FRESH_START.finditer(fed, max(clear, limit - _STRETCH), limit))
    first = max(starts, default=clear if clear > head.body else 0)
    fresh = list(islice(_FRESH_START.finditer(fed, max(stop + 1, head.body)), 2))
    last = fresh[1].end() if fresh[1:] else len(note)
    edited = fed[first:start] + with_line_feeds(text) + fed[stop:last]
    is_contained = start > head.end + 3 or not edited.removeprefix(BOM).startswith("---")
    if is_contained and not _REACHES_FAR.search(edited) and not _REACHES_FAR.search(fed, first, last):
        return first, last
    return first, len(note)


def _last_clear_start(note: str, position: int, limit: int) -> int:
    """A place shortly before `limit` that nothing above it reaches past, or else `position`, where the body starts."""
    length = _STRETCH
    while found := _FRESH_START.search(note, position + length, max(limit, 0)):
        if _closes_all(note[position : found.end()]):
            position, length = found.end(), _STRETCH
        else:
            length = 2 * (found.end() - position)
    return position


def _closes_all(stretch: str) -> bool:
    """Whether no code, HTML, comment or formula is open at its end. Then a heading after it stays one."""
    if (closes := _closing.get(key := hash(stretch))) is None:
        closes = _closing[key] = not _REACHES_FAR.search(stretch) or any(
            heading.start == len(stretch) for heading in scan(f"{stretch}# Next\n$$ %% -->\n").headings
        )
    return closes


def _lines(text: str) -> list[str]:
    return lines_of(text.removeprefix(BOM))


def _ends_a_line(text: str) -> bool:
    return text in ("", BOM) or text.endswith(("\n", "\r"))


def _paddings(before: str, text: str, after: str, end: str) -> Iterator[str]:
    for lead, tail in (("", ""), (end, ""), ("", end), (end, end)) if after else (("", ""), (end, "")):
        padded = lead + text + tail
        # A lone carriage return and then a line feed would read as one line end, not two.
        yield "\r" * (before.endswith("\r") and (padded + after).startswith("\n")) + padded


def _disturbed(
    note: str, first: int, old: Layout, new: Layout, top: int, bottom: int, *, repairing: bool = False
) -> Invalid | None:
    """How the first `top` and the last `bottom` lines, which the edit leaves as they are, would change their meaning.

    With `repairing`, lines may come out of code or a comment, and move within lists and quotes, since a replacement
    is how one closes a fence or changes a callout's type. Both layouts begin at `first` in the note.
    """
    shift = len(new.lines) - len(old.lines)
    for was in chain(range(min(top, len(old.lines))), range(len(old.lines) - bottom, len(old.lines))):
        now, line = was + shift * (was >= top), old.lines[was]
        before, after = old.roles[was], new.roles[now]
        if not line.strip(" \t\r\n>") or (repairing and (old.hidden[was] or before.kind in ("code", "HTML"))):
            continue
        if old.hidden[was] != new.hidden[now]:
            change = "become part of a comment or formula" if new.hidden[now] else "leave its comment or formula"
        elif before.kind != after.kind:
            change = f"become {after.kind or 'a link definition'}"
        elif before.within != after.within and not repairing:
            change = "move into or out of a list item, quote or footnote"
        elif BLOCK_ID.search(line) and new.continues(now + 1) and not old.continues(was + 1):
            change = "lose its block id"
        elif not repairing and was == len(old.lines) - bottom and new.continues(now) and not _may_join(new, now):
            change = "be joined to the text before it"
        else:
            continue
        number = len(lines_of(note[:first])) + was + 1
        message = f"Line {number}, {quoted(line.strip())}, would {change}, so the note was not changed."
        return Invalid(message, _QUOTE_IT if repairing else _CLOSE_IT)
    return None


def _swallowed(alone: Layout, new: Layout, top: int, bottom: int) -> Invalid | None:
    """How the lines before the new text would make something else of it than it is `alone`."""
    first = next((number for number in range(top, len(new.lines) - bottom) if new.lines[number].strip()), None)
    if first is None:
        return None
    line, role = new.lines[first], new.roles[first]
    own = next(each for each, text in zip(alone.roles, alone.lines, strict=True) if text.strip())
    if not new.continues(first):
        fits = role == own or _is_nested(line)
    elif role.kind == "a table":
        fits = line.lstrip(" \t>").startswith("|") or ("|" in line and "|" not in new.lines[first - 1].lstrip()[:1])
    elif role.kind == "code":
        # Either more of an indented block, or the fence that closes an open one.
        is_fenced = new.lines[new.starts[first]].lstrip(" \t>-*+.)0123456789").startswith(("```", "~~~"))
        fits = not is_fenced or (own.kind == "code" and not new.continues(first + 1))
    else:
        fits = _may_join(new, first) and (role == own == Role("text") or _is_nested(line))
    return None if fits else Invalid(f"The text would become part of the {role.kind} before it.", _OPEN)


def _is_nested(line: str) -> bool:
    """Whether the line asks to be inside the list item or quote above it."""
    return line.startswith((" ", "\t", ">")) and not CALLOUT.match(line)


def _may_join(new: Layout, number: int) -> bool:
    """Lines of one paragraph are harmless to each other, unless an id names the whole or markup spans them."""
    if new.roles[number].kind == "code":
        return new.lines[number].startswith(("    ", "\t"))
    return new.roles[number].kind == "text" and number not in new.tied and not BLOCK_ID.search(new.block(number))
