"""Sets or removes one property, and changes only that key's lines.

ruamel.yaml finds where the key stands and writes its new value. The rest of the block is never written again, because
even a round trip through ruamel.yaml would respace it.
"""

import io
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from typing import Any

from keepyard.errors import Invalid, quoted
from keepyard.formats.frontmatter import Frontmatter, hide_wikilinks, read_frontmatter, revealed
from keepyard.formats.property_types import Unquoted, typed_like
from keepyard.formats.safe_yaml import DEFAULT_LIMITS, MalformedYaml, YamlLimits, scalar
from keepyard.formats.text import line_end_of, lines_of, with_line_ends, with_line_feeds
from keepyard.paths import fold

_ITEM = re.compile(r"^[ ]*(?=- )", re.M)
_COMMENT = re.compile(r"[ \t]+#[^\r\n]*")
_OTHERWISE = 'Edit the frontmatter as text, with op "replace".'


@dataclass(slots=True)
class _Entry:
    """One key of a map. Offsets count characters of the note."""

    start: int
    key: str | None = None
    colon: int = 0
    """Where the colon ends."""
    value: int = 0
    end: int = 0
    style: str | None = None
    """How its value opens: a quote, or a bracket."""
    holds_a_map: bool = False


@dataclass(slots=True)
class _Place:
    """Where a key is, or would go."""

    path: list[str]
    """The keys that lead to it, as the note spells them, and then its own."""
    siblings: list[_Entry]
    entry: _Entry | None
    inner: str = ""
    """The rest of a dotted key, if it leads into an entry whose map is not written one key to a line."""


def set_property(text: str, key: str, value: Any, limits: YamlLimits = DEFAULT_LIMITS) -> str:
    """Raises Invalid, with the YAML's error if there is one, rather than change anything else.

    `key` finds a key that differs only by case, and `a.b` finds `b` in the map `a`.
    """
    found, end = read_frontmatter(text, limits), line_end_of(text)
    place = _place(text, found, key)
    if place.inner:
        return _in_braces(text, place, limits, lambda spread: set_property(spread, place.inner, value, limits))
    entry, siblings = place.entry, place.siblings
    old = text[entry.colon : entry.end] if entry else ""
    value = typed_like(old, place.path[-1], value, limits)
    indent = " " * (siblings[0].start - _line_start(text, siblings[0].start)) if siblings else ""
    if entry is None:
        line = f"{indent}{scalar(place.path[-1])}:{_written(value, None, _item_indent(text, found), indent)}\n"
        added, at = with_line_ends(line, end), _line_stop(text, siblings[-1].end) if place.path[1:] else found.end
        edited = text[:at] + (added if found.present else f"---{end}{added}---{end}") + text[at:]
    elif _typed(text[entry.start : entry.end]) == repr([_meant(value)]):
        return text
    else:
        items = _ITEM.search(with_line_feeds(old), 1)
        kept = _with_quotes(value, old) if entry.style == "[" and isinstance(value, list) else value
        new = _written(kept, entry.style, items[0] if items else _item_indent(text, found), indent)
        new = _with_comments(with_line_ends(new, end), old, end)
        edited = text[: entry.colon] + new + text[entry.end :]
        if (comment := _COMMENT.match(text, entry.end)) and end in new and end not in old:
            edited = text[: entry.colon] + comment[0] + new + text[comment.end() :]
    return _checked(text, edited, key, place.path, [_meant(value)], limits)


def remove_property(text: str, key: str, limits: YamlLimits = DEFAULT_LIMITS) -> str:
    place = _place(text, read_frontmatter(text, limits), key)
    if place.entry is None:
        return text
    if place.inner:
        return _in_braces(text, place, limits, lambda spread: remove_property(spread, place.inner, limits))
    edited = text[: _line_start(text, place.entry.start)] + text[_line_stop(text, place.entry.end) :]
    return _checked(text, edited, key, place.path, [], limits)


def has_value(text: str, key: str, limits: YamlLimits = DEFAULT_LIMITS) -> bool:
    """Whether `set_property` would find something to overwrite."""
    found = read_frontmatter(text, limits)
    place = _place(text, found, key)
    if place.inner:
        return has_value(_spread(text, place), place.inner, limits)
    value: Any = found.properties
    for name in place.path:
        value = value.get(name) if isinstance(value, dict) else None
    return bool(value)


def value_spans(text: str, found: Frontmatter, keys: Collection[str]) -> list[tuple[int, int]]:
    """Where the values of these top-level keys stand, in any case. It finds them in malformed YAML too."""
    pattern = rf"""^["']?(?:{"|".join(map(re.escape, keys))})["']?[ \t]*:(.*(?:\n(?![^\s#-]).*)*)"""
    return [
        each.span(1)
        for each in re.compile(pattern, re.I | re.M).finditer(with_line_feeds(text), found.start, found.end)
    ]


def _place(text: str, found: Frontmatter, key: str) -> _Place:
    if found.refusal:
        raise found.refusal
    parents: list[str] = []
    siblings = _entries(text, found.start, found.end)
    while (entry := _entry(siblings, key)) is None:
        cuts = (dot.start() for dot in re.finditer(r"\.(?=.)", key))
        maps = ((each, cut) for cut in cuts if (each := _entry(siblings, key[:cut])) and each.holds_a_map)
        parent, cut = next(maps, (None, 0))
        if parent is None:
            return _Place([*parents, key], siblings, None)
        parents, key = [*parents, parent.key or ""], key[cut + 1 :]
        if parent.style in ("{", "&", "!"):
            return _Place(parents, siblings, parent, key)
        siblings = _entries(text, _line_start(text, parent.value), parent.end)
    return _Place([*parents, entry.key or ""], siblings, entry)


def _spread(text: str, place: _Place) -> str:
    """A note whose properties are those of the map at `place`."""
    written = text[place.entry.start : place.entry.end] if place.entry else ""
    values = _values(written)
    # YAML reads an unquoted [[link]] as nested lists, and would write it back as those.
    if not values or not isinstance(values[0], dict) or re.search(r"[\s:,]!?\[\[", written):
        raise Invalid(f"The map {quoted(place.path[-1])} cannot be edited key by key.", hint=_OTHERWISE)
    lines = "".join(f"{scalar(str(name))}:{_written(value, None, '  ', '')}\n" for name, value in values[0].items())
    return f"---\n{lines}---\n"


def _in_braces(text: str, place: _Place, limits: YamlLimits, edit: Callable[[str], str]) -> str:
    """Apply `edit` to a map such as `{a: 1}`, which is written again as a whole."""
    edited = edit(_spread(text, place))
    block = edited.removeprefix("---\n").removesuffix("---\n")
    values = _values("k:" + "".join(f"\n {line}" for line in block.split("\n"))) or [None]
    return set_property(text, ".".join(place.path), values[0] or {}, limits)


def _line_stop(text: str, position: int) -> int:
    return with_line_feeds(text).find("\n", position) + 1


def _line_start(text: str, position: int) -> int:
    return max(text.rfind("\n", 0, position), text.rfind("\r", 0, position)) + 1


def _item_indent(text: str, found: Frontmatter) -> str:
    first = _ITEM.search(with_line_feeds(text[found.start : found.end]))
    return first[0] if first else "  "


def _entry(entries: list[_Entry], key: str) -> _Entry | None:
    alike = [entry for entry in entries if fold(entry.key or "") == fold(key.strip())]
    matches = [entry for entry in entries if entry.key == key] or alike
    if len(spellings := {entry.key or "" for entry in matches}) > 1:
        listed = " and ".join(map(quoted, sorted(spellings)))
        raise Invalid(f"The note has the properties {listed}.", hint="Spell `key` like the one that you mean.")
    if len(matches) > 1:
        raise Invalid(f"The YAML is malformed: the key {quoted(key)} is there {len(matches)} times.", hint=_OTHERWISE)
    return matches[0] if matches else None


def _entries(text: str, first: int, last: int) -> list[_Entry]:
    from ruamel.yaml import YAML, tokens
    from ruamel.yaml.error import YAMLError

    block = hide_wikilinks(with_line_feeds(text[first:last]))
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
        start, end = first + token.start_mark.index, first + token.end_mark.index
        if depth == 0 and not isinstance(token, tokens.BlockMappingStartToken):
            raise Invalid("The frontmatter's YAML does not give each key its own line.", hint=_OTHERWISE)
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
            if depth == 1 and isinstance(token, tokens.BlockMappingStartToken | tokens.FlowMappingStartToken):
                entry.holds_a_map = entry.style != "-"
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
    writer.Representer = _representer()
    dash = max(len(items) - len(indent), 0)
    writer.indent(mapping=2, sequence=dash + 2, offset=dash)
    writer.dump({"k": _styled(value, style)}, out)
    return out.getvalue()[2:].rstrip("\n").replace("\n", f"\n{indent}")


@cache
def _representer() -> Any:
    """One that writes Unquoted text as it is. The tag that YAML would give it anyway needs no quotes."""
    from ruamel.yaml.nodes import ScalarNode
    from ruamel.yaml.representer import RoundTripRepresenter

    def unquoted(self: Any, text: str) -> Any:
        return self.represent_scalar(self.dumper.resolver.resolve(ScalarNode, text, (True, False)), str(text))

    representer: Any = type("Representer", (RoundTripRepresenter,), {})
    representer.add_representer(Unquoted, unquoted)
    return representer


def _meant(value: Any) -> Any:
    """`value` as it will read back."""
    if isinstance(value, list):
        return [_meant(item) for item in value]
    return (_values(f"k: {value}") or [value])[0] if isinstance(value, Unquoted) else value


def _styled(value: Any, style: str | None) -> Any:
    from ruamel.yaml.comments import CommentedMap, CommentedSeq
    from ruamel.yaml.scalarstring import DoubleQuotedScalarString, ScalarString, SingleQuotedScalarString

    if isinstance(value, Unquoted | ScalarString):
        return value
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


def _with_quotes(items: list[Any], old: str) -> list[Any]:
    """Each item that the old list had in quotes keeps them."""
    styles = (next((mark for mark in "'\"" if f"{mark}{item}{mark}" in old), None) for item in items)
    return [_styled(item, style) if style else item for item, style in zip(items, styles, strict=True)]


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


def _values(entry: str) -> list[Any] | None:
    from ruamel.yaml import YAML

    try:
        return list(YAML(typ="safe", pure=True).load(with_line_feeds(entry)).values())
    except Exception:
        # One key out of its block may lack an anchor, and building values fails in many ways, such as on a date.
        return None


def _typed(entry: str) -> str | None:
    """The values in this YAML, spelled so that 1, 1.0 and true differ."""
    return None if (values := _values(entry)) is None else repr(values)


def _without(properties: Any, path: list[str]) -> Any:
    kept = dict(properties or {})
    inner = kept.pop(path[0], None)
    return kept | {path[0]: _without(inner, path[1:])} if path[1:] else kept


def _checked(text: str, edited: str, key: str, path: list[str], values: list[Any], limits: YamlLimits) -> str:
    """`edited`, if it reads back with `values` at `path` and all else as it was."""
    was, now = read_frontmatter(text, limits), read_frontmatter(edited, limits)
    place = _place(edited, now, ".".join(path))
    entry = place.entry if place.path == path else None
    others = [_without(side.properties, path) for side in (was, now)]
    holds = _typed(edited[_line_start(edited, entry.start) : entry.end] + "\n") if entry else "[]"
    if others[0] != others[1] or text[was.body :] != edited[now.body :] or holds != repr(values):
        raise Invalid(f"The YAML would not stay as it is if {quoted(key)} alone were changed.", hint=_OTHERWISE)
    return edited
