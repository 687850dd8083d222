"""What a parsed document is, and which names are documents."""

import json
import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import NamedTuple, Self

from keepyard.errors import Invalid, quoted

VERSION = 1
"""Raise it when a parser's output changes, so that cached text and indexes are made again."""

KINDS = {
    **{f".{kind}": kind for kind in ("pdf", "docx", "pptx", "xlsx", "csv", "json", "xml", "html")},
    # Templates, slide shows and files with macros differ only in a label. No macro is ever run.
    **dict.fromkeys((".docm", ".dotx", ".dotm"), "docx"),
    **dict.fromkeys((".pptm", ".potx", ".potm", ".ppsx", ".ppsm"), "pptx"),
    **dict.fromkeys((".xlsm", ".xltx", ".xltm"), "xlsx"),
    ".tsv": "csv",
    ".jsonl": "json",
    ".htm": "html",
    **dict.fromkeys((".txt", ".text", ".log", ".md", ".markdown"), "text"),
    **dict.fromkeys((".png", ".jpg", ".jpeg", ".gif", ".webp"), "image"),
}
_OLDER = {".doc": ".docx", ".ppt": ".pptx", ".xls": ".xlsx", ".odt": ".docx", ".odp": ".pptx", ".ods": ".xlsx"}


class Part(NamedTuple):
    """A page, slide, sheet or section."""

    heading: str
    text: str


@dataclass(frozen=True, slots=True)
class Bounds:
    pages: int
    unpacked: int
    text: int


@dataclass(slots=True)
class Document:
    kind: str
    parts: list[Part] = field(default_factory=list)
    """For a PDF, one for each page, empty ones included."""
    warnings: list[str] = field(default_factory=list)
    picture: tuple[str, str] | None = None
    """An image's media type and base64, at a size that a model accepts."""

    def fill(self, parts: Iterable[Part], room: int) -> None:
        for heading, text in parts:
            self.parts.append(Part(" ".join(_clean(heading).split())[:200], _clean(text[:room]).strip("\n")))
            if (room := room - len(text) - len(heading)) < 0:
                self.warnings.append("The text is cut short at the limit max_document_text.")
                return

    def sections(self) -> list[str]:
        """Each part as markdown."""
        return [f"## {heading}\n\n{text}\n\n" if heading else f"{text}\n\n" for heading, text in self.parts]

    def dump(self) -> bytes:
        return json.dumps(asdict(self), ensure_ascii=False).encode(errors="replace")

    @classmethod
    def load(cls, data: bytes) -> Self:
        stored = json.loads(data)
        picture = stored["picture"] and tuple(stored["picture"])
        return cls(stored["kind"], [Part(*part) for part in stored["parts"]], stored["warnings"], picture)


def suffix_of(name: str) -> str:
    _, dot, suffix = name.rpartition("/")[2].rpartition(".")
    return f".{suffix.lower()}" if dot else ""


def kind_of(name: str) -> str:
    suffix = suffix_of(name)
    if suffix in KINDS:
        return KINDS[suffix]
    remedy = "Give a PDF, DOCX, PPTX, XLSX, CSV, JSON, XML, HTML, text or image file, named with its extension."
    raise Invalid(
        f"{quoted(name)} is not a kind of file that can be read.",
        f"Save it as {_OLDER[suffix]}." if suffix in _OLDER else remedy,
    )


_CONTROLS = dict.fromkeys([*range(9), *range(14, 32), 0xFEFF]) | {0x0B: "\n", 0x0C: "\n", 0x0D: "\n"}
_TERMINAL_CODE = re.compile(r"\x1b\[[0-9;:?]*[A-Za-z]")


def _clean(text: str) -> str:
    return _TERMINAL_CODE.sub("", text).replace("\r\n", "\n").translate(_CONTROLS).encode(errors="replace").decode()
