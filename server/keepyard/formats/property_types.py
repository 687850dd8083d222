"""Models often send every value as text. This reads such a value as the type that the property already has."""

import json
import re
from contextlib import suppress
from datetime import date
from typing import Any

from keepyard.formats.frontmatter import hide_wikilinks, revealed
from keepyard.formats.safe_yaml import MalformedYaml, YamlLimits, load
from keepyard.formats.text import with_line_feeds
from keepyard.paths import fold

LISTS = ("tags", "aliases", "cssclasses")
"""Obsidian takes these for lists, even while they are empty."""
_LINK = re.compile(r"!?\[\[[^\[\]]+\]\]")
_ONLY_LINKS = re.compile(rf"\s*(?:{_LINK.pattern}[\s,]*)+")
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_BOOLEAN = re.compile(r"true|false|yes|no|on|off", re.I)
_UNQUOTED_TYPES = (
    _BOOLEAN,
    re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|0x[0-9a-fA-F]+"),
    re.compile(_DAY.pattern + r"(?:[T ][0-9]{2}:[0-9]{2}(?::[0-9]{2}(?:\.[0-9]+)?)?(?:Z| ?[-+][0-9:]{2,5})?)?"),
    re.compile(r"[0-9]{1,2}:[0-9]{2}(?::[0-9]{2})?"),
)


class Unquoted(str):
    """YAML that is written just as it was sent, so that `4.50` keeps its zero and a time its `T`."""


def typed_like(old: str, key: str, value: Any, limits: YamlLimits) -> Any:
    """`value` for a property whose YAML after the colon is `old`. What cannot be of the old type stays as it is."""
    was, written = _loaded(old, limits), re.sub(r"(?:^|\s)#.*", "", old).strip()
    if isinstance(value, str) and (isinstance(was, list) or fold(key) in LISTS):
        if _ONLY_LINKS.fullmatch(value) and not any(isinstance(item, list) for item in was or ()):
            # JSON would read a link such as [[2024]] as a list in a list.
            value = _LINK.findall(value)
        elif isinstance(sent := _collection(value, limits), list):
            value = sent
        elif isinstance(was, list):
            value = [item.strip() for item in (value.split(",") if fold(key) == "tags" else [value]) if item.strip()]
    if isinstance(value, list) and isinstance(was, list) and was:
        unquoted = not re.search("['\"]", written) and all(isinstance(item, str) for item in was)
        typed = [_unquoted(was, item) if unquoted and isinstance(item, str) else item for item in value]
        return [Unquoted(item) if item in was and _stands_unquoted(item, written) else item for item in typed]
    if not isinstance(value, str):
        return value
    if isinstance(was, dict) and isinstance(sent := _collection(value, limits), dict):
        return sent
    if _DAY.fullmatch(value) and not written.startswith(("'", '"')):
        # JSON has no dates, and quotes would turn a date property into text for other readers.
        return _unquoted([value], value)
    return _unquoted([written], value)


def _stands_unquoted(item: Any, written: str) -> bool:
    """Whether a list holds this as a number, a date or the like, which it stays whatever the other items are."""
    is_typed = isinstance(item, str) and any(kind.fullmatch(item) for kind in _UNQUOTED_TYPES)
    return is_typed and f'"{item}"' not in written and f"'{item}'" not in written


def _unquoted(examples: list[str], value: str) -> str:
    text = value.strip()
    if not any(all(map(kind.fullmatch, [*examples, text])) for kind in _UNQUOTED_TYPES):
        return value
    if _DAY.match(text):
        try:
            date.fromisoformat(text[:10])
        except ValueError:
            return value
    if _BOOLEAN.fullmatch(text):
        # Only `true` and `false` are booleans in every version of YAML.
        is_strict = examples[0].lower() in ("true", "false")
        return Unquoted(str(text.lower() in ("true", "yes", "on")).lower() if is_strict else text.lower())
    return Unquoted(text)


def _collection(value: str, limits: YamlLimits) -> Any:
    """The list or map that this text spells in JSON or YAML, if any."""
    if not value.lstrip().startswith(("[", "{", "- ")):
        return None
    # Reading it as YAML first applies the limits.
    loaded = _loaded(f"\n{value}" if value.lstrip().startswith("-") else f" {value.strip()}", limits)
    with suppress(ValueError, RecursionError):
        return json.loads(value)
    return loaded


def _loaded(written: str, limits: YamlLimits) -> Any:
    try:
        return revealed(load(hide_wikilinks(with_line_feeds(f"k:{written}")), limits)["k"])
    except (MalformedYaml, TypeError, KeyError):
        return None
