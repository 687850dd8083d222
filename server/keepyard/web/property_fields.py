"""A property as a form's control, and what is typed into that control as the property's value."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from keepyard.errors import Invalid, quoted
from keepyard.formats.frontmatter import typed_properties
from keepyard.formats.line_ends import for_editing
from keepyard.formats.markdown import clean_tag
from keepyard.formats.note import Note
from keepyard.formats.property_types import LISTS
from keepyard.paths import fold
from keepyard.web.unchanged import fingerprint

KINDS = {
    "text": "Text",
    "number": "Number",
    "date": "Date",
    "datetime-local": "Date and time",
    "checkbox": "Checkbox",
    "list": "List",
}
"""Those that a person can choose for a property that has no value yet."""
_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_MOMENT = re.compile(_DAY.pattern + r"T[0-9]{2}:[0-9]{2}(:[0-9]{2})?")
_NUMBER = re.compile(r"-?(?:[0-9]{1,18}(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?")


@dataclass(frozen=True, slots=True)
class PropertyField:
    key: str
    kind: str
    """One of KINDS, `empty`, or `nested` for what no control can hold."""
    text: str
    """A list has an item on each line."""
    hash: str


def property_fields(note: Note) -> dict[str, PropertyField]:
    fields = {}
    for key, typed in typed_properties(note.text, note.frontmatter).items():
        written = note.frontmatter.properties[key]
        kind = _kind(key, typed, written)
        if kind == "list":
            text = "\n".join(written if typed else ())
        else:
            text = {"checkbox": str(typed).lower(), "number": str(written).lstrip("+"), "empty": ""}.get(kind, written)
        fields[key] = PropertyField(key, kind, "" if kind == "nested" else text, fingerprint([typed, written]))
    return fields


def _kind(key: str, typed: Any, written: Any) -> str:
    if typed is None:
        return "list" if fold(key) in LISTS else "empty"
    if isinstance(typed, list):
        return "list" if all(isinstance(item, str) and len(item.splitlines()) <= 1 for item in written) else "nested"
    if isinstance(typed, str):
        return _kind_of_text(typed)
    return "nested" if isinstance(typed, dict) else "checkbox" if isinstance(typed, bool) else "number"


def _kind_of_text(text: str) -> str:
    with suppress(ValueError):
        if (_DAY.fullmatch(text) or _MOMENT.fullmatch(text)) and datetime.fromisoformat(text):
            return "datetime-local" if "T" in text else "date"
    return "text"


def value_of(key: str, kind: str, typed: str, was: PropertyField | None) -> Any:
    """For `edit_note`, which writes text as the type that the property already has."""
    typed = for_editing(typed)
    text = typed.strip()
    if kind == "list":
        kept = was.text.split("\n") if was else []
        lines = [line for line in typed.split("\n") if line.strip()]
        return [item for line in lines for item in ([line] if line in kept else _items(key, line))]
    if kind == "checkbox":
        return text == "true"
    if not text:
        return None
    if kind == "number":
        if not _NUMBER.fullmatch(text):
            raise Invalid(f"{quoted(text)} is not a number.", "Write it like 12 or 4.5.").about("value")
        number = int(text) if text.lstrip("-").isdigit() else float(text)
        # As text, 4.50 keeps its zero. With a zero in front, it would no longer be read as a number.
        return text if was and was.kind == "number" and not re.match("-?0[0-9]", text) else number
    if kind != "text" and _kind_of_text(text) != kind:
        example = "2030-03-31" if kind == "date" else "2030-03-31T09:00"
        raise Invalid(f"{quoted(text)} is not a {KINDS[kind].lower()}.", f"Write it like {example}.").about("value")
    return typed if "\n" in text else text


def _items(key: str, line: str) -> list[str]:
    if fold(key) not in ("tags", "tag"):
        return [line.strip()]
    words = line.replace(",", " ").split()
    if bad := next((word for word in words if not clean_tag(word)), None):
        remedy = "A tag has letters, and may have digits, _, - and /."
        raise Invalid(f"{quoted(bad)} cannot be a tag.", remedy).about("value")
    return [word.lstrip("#") for word in words]
