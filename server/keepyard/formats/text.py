"""Bytes to text and back, however the file was saved."""

import hashlib
import json
import re
import unicodedata
from dataclasses import dataclass
from datetime import UTC, datetime

from chardet import EncodingEra
from chardet.pipeline.orchestrator import _run_pipeline_core as rank_encodings

from keepyard.bounded import BoundedDict
from keepyard.errors import Invalid, quoted

BOM = "\ufeff"

# Each of these reads plain ASCII as ASCII, or is UTF-16 or UTF-32. UTF-7, HZ and ISO-2022 would misread valid UTF-8,
# and Mac Roman and the western DOS pages too often win on short texts in the far commoner Windows-1252.
_ENCODINGS = frozenset({
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{page}" for page in (866, 874, 932, 949, *range(1250, 1259))),
    *(f"iso8859-{part}" for part in (2, 5, 7, 15)),
    *("koi8-r", "koi8-u", "euc_jis_2004", "gb18030", "big5hkscs"),
})  # fmt: skip
_detected = BoundedDict[str, str](10_000)
_COMPACT = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_LONE_CR = re.compile(r"\r(?!\n)")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


@dataclass(frozen=True, slots=True)
class Decoded:
    """A file's text, with its line ends as they were, and how to turn an edited copy back into bytes."""

    text: str
    """A UTF-8 byte order mark stays at the start, so that this text as UTF-8 is the file."""
    encoding: str = "utf-8"
    mark: bytes = b""
    exact: bool = True
    """Whether the text, encoded again, gives the file's own bytes."""

    @property
    def guessed(self) -> bool:
        return self.encoding != "utf-8" and not self.mark

    @property
    def warning(self) -> str | None:
        if self.exact and not self.guessed:
            return None
        name = re.sub("^CP(?=125|874)", "Windows-", self.encoding.upper())
        if not self.exact and "\ufffd" in self.text:
            return f"Part of the file is not valid {name} and is shown as \ufffd."
        return f"The file is not UTF-8. Its encoding was guessed to be {name}." if self.guessed else None

    def encode(self, text: str, path: str | None = None) -> bytes:
        """`text`, an edited copy of this file's, as bytes. What stays keeps its bytes, or this raises Invalid."""
        if not self.guessed and (self.exact or "\ufffd" not in text):
            return self.mark + text.encode(self.encoding)
        try:
            data = self.mark + text.encode(self.encoding)
        except UnicodeEncodeError as error:
            cause = f"That encoding has no {quoted(text[error.start])} (U+{ord(text[error.start]):04X})."
        else:
            if not self.exact:
                cause = "Some of its bytes would change on saving."
            elif set(lines_of(text)) <= {*lines_of(self.text), *lines_of(decode(data).text)}:
                return data
            else:
                cause = "With this edit it would be taken for another encoding, and the new text would be misread."
        kept = "".join(set(self.text) & set(text))
        if kept.isascii() and kept.encode(self.encoding) == kept.encode():
            # Nothing that rests on the guess is left, so UTF-8 spoils nothing.
            return text.encode()
        raise Invalid(
            " ".join(filter(None, [f"{quoted(path) if path else 'The file'} was not changed.", self.warning, cause])),
            "Save the file as UTF-8 in a text editor, and try again.",
        )


def decode(data: bytes) -> Decoded:
    """Never fails. What is not text in any encoding is read as UTF-8, with \ufffd for each byte that does not fit."""
    encoding, mark = _encoding_of(data).removesuffix("-sig"), b""
    if encoding in ("utf-16", "utf-32"):
        # Python's codecs of these names would write the file back in this machine's byte order.
        encoding += "-le" if data.startswith(b"\xff") else "-be"
        mark = BOM.encode(encoding)
    text = data[len(mark) :].decode(encoding, "replace")
    if text.encode() == data:
        return Decoded(text)
    return Decoded(text, encoding, mark, mark + text.encode(encoding, "replace") == data)


def _encoding_of(data: bytes) -> str:
    """Remembered by hash, since a write's checks and its indexing each decode the same bytes."""
    if (encoding := _detected.get(digest := content_hash(data))) is None:
        # `chardet.detect` is this step and then a guess at the language, which takes twenty times as long and has no
        # switch. The step is not public, so pyproject.toml pins chardet's version.
        best = rank_encodings(data, EncodingEra.ALL, len(data) + 1, include_encodings=_ENCODINGS)[0]
        encoding = _detected[digest] = best.encoding or "utf-8"
    return encoding


def content_hash(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def with_line_feeds(text: str) -> str:
    """`text` with each lone carriage return as a line feed. No offset moves."""
    return _LONE_CR.sub("\n", text) if "\r" in text else text


def timestamp(moment: datetime) -> str:
    """UTC with milliseconds, such as `2026-06-08T09:00:00.000Z`."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def lines_of(text: str) -> list[str]:
    """The lines with their ends. Unlike `str.splitlines`, only CR and LF end one."""
    return _LINE.findall(text)


def line_end_of(text: str) -> str:
    """The line end that `text` uses most."""
    if "\r" not in text:
        return "\n"
    pairs = text.count("\r\n")
    counts = {"\n": text.count("\n") - pairs, "\r\n": pairs, "\r": text.count("\r") - pairs}
    return max(counts, key=counts.__getitem__)


def with_line_ends(text: str, end: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n", end)


def comparable(text: str) -> str:
    """`text` without what depends on how it was saved: a byte order mark, its line ends and its Unicode form."""
    return unicodedata.normalize("NFC", with_line_ends(text.removeprefix(BOM), "\n"))


def revised(original: bytes, text: str, path: str | None = None) -> bytes:
    """`text`, an edited copy of the file `original`, as bytes. See `Decoded.encode`; `path` is for its refusal."""
    decoded = decode(original)
    return original if text == decoded.text else decoded.encode(text, path)


def to_json(value: object) -> str:
    return _COMPACT.encode(value)
