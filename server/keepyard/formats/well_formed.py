"""Whether a file that was merged line by line still has its structure."""

import json
from collections.abc import Iterable
from typing import Any

from keepyard.errors import KeepyardError
from keepyard.formats import safe_yaml
from keepyard.formats.frontmatter import hide_wikilinks, read_frontmatter
from keepyard.formats.safe_yaml import YamlLimits
from keepyard.formats.tasks import parse_task
from keepyard.formats.text import BOM, decode, with_line_feeds
from keepyard.paths import is_note, is_task

_JSON, _YAML = (".json", ".canvas"), (".yaml", ".yml", ".base")


def survives_merge(path: str, merged: bytes, sides: Iterable[bytes], limits: YamlLimits) -> bool:
    """A key that both sides added counts as damage, since a reader would keep only one of its values."""
    text = _text(merged)
    try:
        if is_note(path):
            block = _frontmatter(text, limits)
            if any(block == _frontmatter(_text(side), limits) for side in sides):
                return True
            return block is not None and _is_sound_yaml(hide_wikilinks(block), limits)
        if is_task(path):
            parse_task(merged)
        if path.lower().endswith(_JSON):
            json.loads(text, object_pairs_hook=_without_repeats)
        return not path.lower().endswith(_YAML) or _is_sound_yaml(text, limits)
    except (KeepyardError, ValueError, RecursionError):
        return False


def _text(data: bytes) -> str:
    return with_line_feeds(decode(data).text.removeprefix(BOM))


def _frontmatter(text: str, limits: YamlLimits) -> str | None:
    front = read_frontmatter(text, limits)
    return text[front.start : front.end] if front.present else None


def _is_sound_yaml(text: str, limits: YamlLimits) -> bool:
    safe_yaml.load(text, limits)
    return not safe_yaml.repeats_a_key(text)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return found
