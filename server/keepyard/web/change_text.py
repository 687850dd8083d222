"""Changes in a person's words, without the ids and the JSON that Keepyard itself put into them."""

import json
import re
from contextlib import suppress

from keepyard.paths import is_note, is_task

_CAPTURE = re.compile(r"\binbox/cap_[0-9a-f]{8,}\.md", re.IGNORECASE)
_GENERATED = (
    (_CAPTURE, "a capture"),
    (re.compile(r"\btasks/t_[0-9a-f]{8}\.json", re.IGNORECASE), "a task"),
    (re.compile(r"\bmem_[0-9A-Za-z]{8,}$"), "a memory"),
    (re.compile(r"(?<=^undo )[0-9a-f]{10}\b"), "an earlier change"),
)
_CALL = re.compile(r"^call ([a-z]+(?:_[a-z]+)*)$")
_RECORD_ID = r"(?:[a-z]{1,8}_[0-9A-Za-z]{16,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})"
# These patterns leave no room for anyone's words, so an approver misses nothing by their absence.
_CAPTURE_HEAD = re.compile(r'^(.)---\n\1id: cap_[0-9a-f]+\n\1created: "[\dTZ:.-]+"\n\1type: capture\n\1---\n\1\n', re.M)
_SOURCE_HASH = re.compile(r'^.source_hash: "?(?:(?:[0-9a-f]{6,}+|-) ?)++"?\r?\n', re.M)
_TASK_PLUMBING = re.compile(r'.\s*(?:[{}]|\],?|"id": "t_[0-9a-f]+",?|"(?:created|closedAt)": "[\dTZ:.-]+",?)\r?')
_FIELD = re.compile(r'(.)\s*(?:"(\w+)": )?(".*"|\[),?\r?')


def without_ids(text: str) -> str:
    """A path or a commit's summary, with each name that Keepyard made up replaced by what it stands for."""
    for pattern, words in _GENERATED:
        text = pattern.sub(words, text)
    return _CALL.sub(lambda found: f"use the tool “{found[1].replace('_', ' ')}”", text)


def without_record_ids(name: str) -> str:
    """What is left of a name that is an id, or that ends with one in brackets."""
    return re.sub(rf"^{_RECORD_ID}$| \({_RECORD_ID}\)$", "", name)


def plain_diff(unified: str, path: str) -> str:
    """A capture's diff as its text, a task's as its fields, and a note's without the hash of its source."""
    if _CAPTURE.fullmatch(path):
        return _CAPTURE_HEAD.sub("", unified, count=1)
    if is_task(path):
        return "\n".join(_field(line) for line in unified.split("\n") if not _TASK_PLUMBING.fullmatch(line))
    return _SOURCE_HASH.sub("", unified) if is_note(path) else unified


def _field(line: str) -> str:
    if found := _FIELD.fullmatch(line):
        sign, name, value = found.groups()
        with suppress(ValueError):
            text = "" if value == "[" else json.loads(value).replace("\n", f"\n{sign}")
            return f"{sign}{name.capitalize()}: {text}" if name else f"{sign}  {text}"
    return line
