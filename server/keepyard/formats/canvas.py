"""The files that an Obsidian canvas shows."""

import json
import re
from collections.abc import Mapping

_FILE = re.compile(r'("(?:file|background)"\s*:\s*)("(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*")')


def is_canvas(path: str) -> bool:
    return path.lower().endswith(".canvas")


def with_moves(text: str, moves: Mapping[str, str]) -> str:
    """The canvas with its cards following these moves, and every other character as it was."""

    def followed(found: re.Match[str]) -> str:
        moved = moves.get(json.loads(found[2]))
        return found[1] + json.dumps(moved, ensure_ascii=False) if moved else found[0]

    return _FILE.sub(followed, text)
