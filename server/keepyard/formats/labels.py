"""What people call a capture or a task, whose file is named for an id.

A label is only for showing. It is no title: it resolves no link, and the tools do not return it.
"""

import re
from contextlib import suppress
from textwrap import shorten

import pyromark

from keepyard.errors import Invalid
from keepyard.formats.markdown import OPTIONS, wikilinks_in
from keepyard.formats.note import Note, parse_note
from keepyard.formats.tasks import parse_task
from keepyard.formats.text import comparable, decode
from keepyard.paths import is_note, is_task, stem_of

_CAPTURE = re.compile(r"cap_[0-9a-f]+")
_LENGTH, _READ = 60, 2000


def is_capture(path: str) -> bool:
    return is_note(path) and bool(_CAPTURE.fullmatch(stem_of(path)))


def file_label(path: str, data: bytes) -> str | None:
    """None for a file whose name will do."""
    if is_task(path):
        with suppress(Invalid):
            return " ".join(parse_task(data)["title"].split())
    return note_label(path, parse_note(path, decode(data).text)) if is_capture(path) else None


def note_label(path: str, note: Note) -> str | None:
    if not is_capture(path):
        return None
    return note.title if note.title != stem_of(path) else first_words(note.body) or "A capture"


def first_words(markdown: str, length: int = _LENGTH) -> str:
    """How it starts, on one line and without markup."""
    text = comparable(markdown[:_READ])
    for link in reversed(wikilinks_in(text)):
        text = text[: link.start] + (link.label or link.target or link.anchor) + text[link.end :]
    parts = []
    for event in pyromark.events(text, options=OPTIONS & ~pyromark.Options.ENABLE_MATH):
        ((kind, value),) = event.items() if isinstance(event, dict) else [("Break", "")]
        if kind in ("Text", "Code"):
            parts.append(str(value))
        elif kind != "Start" and value not in ("Emphasis", "Strong", "Strikethrough", "Link"):
            parts.append(" ")
    words = " ".join(("".join(parts).strip() or text).split())
    cut = shorten(words, length, placeholder="…")
    # Some scripts put no space between words, and an address is one long word.
    return cut if len(cut) >= min(len(words), length // 2) else f"{words[: length - 1]}…"
