"""Finds a note's frontmatter and reads as much of it as can be read.

python-frontmatter loads the YAML but cannot find it: it strips the text and gives no offsets, which every edit needs.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from keepyard.errors import TooLarge
from keepyard.formats import safe_yaml
from keepyard.formats.safe_yaml import DEFAULT_LIMITS, MalformedYaml, YamlLimits
from keepyard.formats.text import BOM, with_line_feeds

_OPEN = re.compile(f"{BOM}?---[ \t]*\r?\n")
_CLOSE = re.compile(r"^(?:---|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.M)
_KEY = re.compile(r"""^(?![\s#-])("[^"\n]*"|'[^'\n]*'|[^:\n]+):(?=\s|\Z)""", re.M)
_NUMBER = r"[-+]?(?:(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?"
_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_QUOTED = re.compile(f"""(["'])({_NUMBER}|(?i:true|false|null)|~)\\1""")
_WIKILINK = re.compile(r"!?\[\[[^\[\]\n]+\]\]")
# YAML would read an unquoted [[link]] as nested lists, so its punctuation is hidden in private-use characters.
_HIDE = {ord(character): 0x10FF00 + number for number, character in enumerate("![]{},:#")}
_REVEAL = {hidden: shown for shown, hidden in _HIDE.items()}
_load = lru_cache(1)(safe_yaml.load)
"""A write reads the same block in the old text, the new text and the reply. `revealed` gives each reader a copy."""


@dataclass(frozen=True)
class Frontmatter:
    """Offsets count characters of the note's text. With no frontmatter, `start`, `end` and `body` are equal."""

    start: int
    """Where the YAML begins, after the opening rule."""
    end: int
    """Where the closing rule begins."""
    body: int
    """Where the body begins."""
    properties: dict[str, Any] = field(default_factory=dict)
    """Text, lists and maps. A number, date or `yes` stays as it was written."""
    warning: str | None = None
    refusal: TooLarge | None = None
    """Set when the block is past a limit and was not read."""

    @property
    def present(self) -> bool:
        return self.body > self.start

    def get(self, *names: str) -> Any:
        """The first of these properties that has a value, whatever the case of its key."""
        for name in names:
            if value := self.properties.get(name) or self._by_lower_key.get(name):
                return value
        return None

    @cached_property
    def _by_lower_key(self) -> dict[str, Any]:
        return {key.lower(): value for key, value in reversed(self.properties.items())}


def read_frontmatter(text: str, limits: YamlLimits = DEFAULT_LIMITS) -> Frontmatter:
    """Never fails. Prose between two rules is body; broken YAML is read key by key, with a warning."""
    skip = int(text.startswith(BOM))
    absent = Frontmatter(skip, skip, skip)
    if not text.startswith("---", skip):
        return absent
    text = with_line_feeds(text)
    opening = _OPEN.match(text)
    closing = opening and _CLOSE.search(text, opening.end())
    if not opening or not closing:
        return absent
    span = opening.end(), closing.start(), closing.end()
    block = hide_wikilinks(text[span[0] : span[1]])
    try:
        try:
            loaded, warning = _load(block, limits), None
        except MalformedYaml as error:
            loaded = _salvage(block, limits) or ""
            warning = (
                f"The frontmatter is malformed at line {error.line + 1} ({error.problem}) and was read key by key."
            )
    except TooLarge as refusal:
        if not _KEY.search(block) and not block.lstrip().startswith(("{", "[")):
            return absent
        return Frontmatter(*span, warning=f"{refusal.message} Its properties were not read.", refusal=refusal)
    if loaded is not None and not isinstance(loaded, dict):
        return absent
    return Frontmatter(*span, revealed(loaded or {}), warning)


def typed_properties(text: str, found: Frontmatter) -> dict[str, Any]:
    """With numbers, booleans and nulls for what spells one and is not in quotes. `007` and `yes` stay text."""
    keys = list(_KEY.finditer(text, found.start, found.end))
    ends = [*(key.start() for key in keys[1:]), found.end]
    spans = {key[1].strip(" \"'"): (key.end(), end) for key, end in zip(keys, ends, strict=False)}

    def quoted_in(start: int, end: int) -> set[str]:
        return {each[2] for each in _QUOTED.finditer(text, start, end)}

    def typed(value: Any, in_quotes: set[str]) -> Any:
        if isinstance(value, dict):
            return {key: typed(each, in_quotes) for key, each in value.items()}
        if isinstance(value, list):
            return [typed(each, in_quotes) for each in value]
        if value in in_quotes or len(value) > 40:
            return value
        if re.fullmatch(_NUMBER, value):
            return int(value) if value.lstrip("+-").isdigit() else float(value)
        return _WORDS.get(value.lower(), value)

    anywhere = quoted_in(found.start, found.end)
    return {
        key: typed(value, quoted_in(*spans[key]) if anywhere and key in spans else anywhere)
        for key, value in found.properties.items()
    }


def _salvage(block: str, limits: YamlLimits) -> dict[str, Any]:
    """Read each top-level key alone, and keep the text of those that still fail."""
    keys = list(_KEY.finditer(block))
    ends = [key.start() for key in keys[1:]] + [len(block)]
    share = YamlLimits(limits.size, limits.depth, limits.expansion // max(len(keys), 1))
    properties: dict[str, Any] = {}
    for key, end in zip(keys, ends, strict=False):
        try:
            loaded = safe_yaml.load(block[key.start() : end], share)
        except MalformedYaml:
            loaded = None
        if not isinstance(loaded, dict):
            lines = [line.strip() for line in block[key.end() : end].strip().splitlines()]
            is_list = bool(lines) and all(line.startswith("-") for line in lines)
            value = [line[1:].strip(" \t\"'") for line in lines] if is_list else " ".join(lines)
            loaded = {key[1].strip(" \"'"): value}
        properties |= loaded
    return properties


def without_keys(block: str, names: Collection[str]) -> str:
    """YAML, broken or not, less the lines of these top-level keys, given in lower case. Comments between keys stay."""
    kept, is_dropped = [], False
    for line in re.findall(r".*\n?", block):
        if key := _KEY.match(line):
            is_dropped = key[1].strip(" \"'").lower() in names
        if not is_dropped or line.startswith("#"):
            kept.append(line)
    return "".join(kept)


def hide_wikilinks(block: str) -> str:
    """YAML in which each wikilink is plain text. No offset moves."""
    return _WIKILINK.sub(lambda link: link[0].translate(_HIDE), block)


def revealed(value: Any) -> Any:
    """A value read from `hide_wikilinks`, with its links as they were written."""
    if isinstance(value, dict):
        return {revealed(key): revealed(item) for key, item in value.items()}
    if isinstance(value, list):
        return [revealed(item) for item in value]
    return value if value.isascii() else value.translate(_REVEAL).encode(errors="replace").decode()


def texts_in(value: Any) -> Iterator[str]:
    """Every text in a property's value, however it is nested."""
    if isinstance(value, (dict, list)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from texts_in(item)
    elif value:
        yield value
