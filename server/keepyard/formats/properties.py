"""Sets or removes one property, and changes only that key's lines.

ruamel.yaml finds where the key stands and writes its new value. The rest of the block is never written again, because
even a round trip through ruamel.yaml would respace it.
"""

import io
import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any

from keepyard.errors import Invalid, quoted
from keepyard.formats.frontmatter import Frontmatter, hide_wikilinks, read_frontmatter, revealed
from keepyard.formats.safe_yaml import DEFAULT_LIMITS, MalformedYaml, YamlLimits, scalar
from keepyard.formats.text import line_end_of, lines_of, with_line_ends, with_line_feeds

_ITEM = re.compile(r"^[ ]*(?=- )", re.M)
_COMMENT = re.compile(r"[ \t]+#[^\r\n]*")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_OTHERWISE = 'Edit the frontmatter as text, with op "replace".'


@dataclass(slots=True)
class _Entry:
    """One top-level key. Offsets count characters of the note."""

    start: int
    key: str | None = None
    colon: int = 0
    """Where the colon ends."""
    value: int = 0
    end: int = 0
    style: str | None = None
    """How its value opens: a quote, or a bracket."""


def set_property(text: str, key: str, value: Any, limits: YamlLimits = DEFAULT_LIMITS) -> str:
    """Raises Invalid, with the YAML's error if there is one, rather than change anything else."""
    found, end = read_frontmatter(text, limits), line_end_of(text)
    entries = _entries(text, found)
    entry = _entry(entries, key)
    if isinstance(value, str) and _DAY.fullmatch(value) and not (entry and entry.style in ("'", '"')):
        # JSON has no dates, and quotes would turn a date property into text for other readers.
        with suppress(ValueError):
            value = date.fromisoformat(value)
    if entry is None:
        indent = " " * (entries[0].start - _line_start(text, entries[0].start)) if entries else ""
        added = with_line_ends(
            f"{indent}{scalar(key)}:{_written(value, None, _item_indent(text, found), indent)}\n", end
        )
        edited = text[: found.end] + (added if found.present else f"---{end}{added}---{end}") + text[found.end :]
    elif _typed(text[entry.start : entry.end]) == repr([value]):
        return text
    else:
        old = text[entry.colon : entry.end]
        indent = " " * (entry.start - _line_start(text, entry.start))
        items = _ITEM.search(with_line_feeds(old), 1)
        new = _written(value, entry.style, items[0] if items else _item_indent(text, found), indent)
        new = _with_comments(with_line_ends(new, end), old, end)
        edited = text[: entry.colon] + new + text[entry.end :]
        if (comment := _COMMENT.match(text, entry.end)) and end in new and end not in old:
            edited = text[: entry.colon] + comment[0] + new + text[comment.end() :]
    return _checked(text, edited, key, [value], limits)


def remove_property(text: str, key: str, limits: YamlLimits = DEFAULT_LIMITS) -> str:
    entry = _entry(_entries(text, read_frontmatter(text, limits)), key)
    if entry is None:
        return text
    edited = text[: _line_start(text, entry.start)] + text[with_line_feeds(text).find("\n", entry.end) + 1 :]
    return _checked(text, edited, key, [], limits)


def _line_start(text: str, position: int) -> int:
    return max(text.rfind("\n", 0, position), text.rfind("\r", 0, position)) + 1


def _item_indent(text: str, found: Frontmatter) -> str:
    first = _ITEM.search(with_line_feeds(text[found.start : found.end]))
    return first[0] if first else "  "


def _entry(entries: list[_Entry], key: str) -> _Entry | None:
    matches = [entry for entry in entries if entry.key == key]
    if len(matches) > 1:
        raise Invalid(f"The YAML is malformed: the key {quoted(key)} is there {len(matches)} times.", _OTHERWISE)
    return matches[0] if matches else None


def _entries(text: str, found: Frontmatter) -> list[_Entry]:
    from ruamel.yaml import YAML, tokens
    from ruamel.yaml.error import YAMLError

    if found.refusal:
        raise found.refusal
    block = hide_wikilinks(with_line_feeds(text[found.start : found.end]))
    try:
        list(YAML(typ="safe", pure=True).parse(block))
        scanned = list(YAML(typ="safe", pure=True).scan(block))
    except YAMLError as error:
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        raise MalformedYaml(
            problem or "it holds a character that YAML does not allow", mark.line + 2 if mark else 2
        ) from None
    flows = tokens.FlowMappingStartToken, tokens.FlowSequenceStartToken
    entries: list[_Entry] = []
    depth = 0
    for token in scanned[1:-1]:
        start, end = found.start + token.start_mark.index, found.start + token.end_mark.index
        if depth == 0 and not isinstance(token, tokens.BlockMappingStartToken):
            raise Invalid("The frontmatter's YAML does not give each key its own line.", _OTHERWISE)
        if depth == 1 and isinstance(token, tokens.KeyToken):
            entries.append(_Entry(start))
        elif entries and not isinstance(token, tokens.BlockEndToken):
            entry = entries[-1]
            if not entry.colon and isinstance(token, tokens.ScalarToken) and depth == 1:
                entry.key = revealed(token.value)
            elif not entry.colon and isinstance(token, tokens.ValueToken) and depth == 1:
                entry.colon = end
            elif entry.colon and not entry.value:
                entry.value, entry.style = start, text[start]
            entry.end = max(entry.end, start + len(text[start:end].rstrip(" \t\r\n")))
        depth += isinstance(token, (tokens.BlockMappingStartToken, tokens.BlockSequenceStartToken, *flows))
        depth -= isinstance(token, tokens.BlockEndToken | tokens.FlowMappingEndToken | tokens.FlowSequenceEndToken)
    return entries


def _written(value: Any, style: str | None, items: str, indent: str) -> str:
    """What follows the colon, in the style of the old value."""
    from ruamel.yaml import YAML

    if value is None:
        return ""
    writer, out = YAML(), io.StringIO()
    writer.width = 1 << 30
    dash = max(len(items) - len(indent), 0)
    writer.indent(mapping=2, sequence=dash + 2, offset=dash)
    writer.dump({"k": _styled(value, style)}, out)
    return out.getvalue()[2:].rstrip("\n").replace("\n", f"\n{indent}")


def _styled(value: Any, style: str | None) -> Any:
    from ruamel.yaml.comments import CommentedMap, CommentedSeq
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString, SingleQuotedScalarString

    if isinstance(value, str):
        if style == "'" and value.isprintable():
            return SingleQuotedScalarString(value)
        # Quotes keep `yes` and dates as text for readers of YAML 1.1, which ruamel.yaml does not consider.
        return DoubleQuotedScalarString(value) if style == '"' or scalar(value) != value else value
    if not isinstance(value, list | dict):
        return value
    if isinstance(value, dict):
        made: Any = CommentedMap((_styled(key, None), _styled(item, None)) for key, item in value.items())
    else:
        made = CommentedSeq(_styled(item, None) for item in value)
    if style in ("[", "{"):
        made.fa.set_flow_style()
    return made


def _with_comments(new: str, old: str, end: str) -> str:
    """Keep the comments inside the old value, and the spelling of each list item that stays."""
    first, *rest = [line.rstrip("\r\n") for line in lines_of(old)] or [""]
    if not rest or first.strip()[:1] not in ("", "#"):
        return new
    kept: dict[str | None, list[str]] = {}
    comments: list[str] = []
    for line in rest:
        if line.lstrip().startswith("#"):
            comments.append(line)
        elif _ITEM.match(line) and (meaning := _typed(f"k:\n{line}")) and meaning not in kept:
            kept[meaning], comments = [*comments, line], []
    head, *lines = new.split(end)
    is_flat_list = all(_ITEM.match(line) for line in lines)
    lines = [each for line in lines for each in (kept.pop(_typed(f"k:\n{line}"), [line]) if is_flat_list else [line])]
    return end.join([head + first * bool(first.strip()), *lines])


def _typed(entry: str) -> str | None:
    """The values in this YAML, spelled so that 1, 1.0 and true differ."""
    from ruamel.yaml import YAML

    try:
        return repr(list(YAML(typ="safe", pure=True).load(with_line_feeds(entry)).values()))
    except Exception:
        # One key out of its block may lack an anchor, and building values fails in many ways, such as on a date.
        return None


def _checked(text: str, edited: str, key: str, values: list[Any], limits: YamlLimits) -> str:
    """`edited`, if it reads back with `values` under `key` and all else as it was."""
    was, now = read_frontmatter(text, limits), read_frontmatter(edited, limits)
    entry = _entry(_entries(edited, now), key)
    others = [{name: value for name, value in side.properties.items() if name != key} for side in (was, now)]
    holds = _typed(edited[_line_start(edited, entry.start) : entry.end] + "\n") if entry else "[]"
    if others[0] != others[1] or text[was.body :] != edited[now.body :] or holds != repr(values):
        raise Invalid(f"The YAML would not stay as it is if {quoted(key)} alone were changed.", _OTHERWISE)
    return edited
