"""Bytes to text and back, however the file was saved."""

import codecs
import hashlib
import re
from dataclasses import dataclass
from datetime import UTC, datetime

BOM = "\ufeff"

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
# Windows maps its five unassigned bytes to the control characters of the same number; Python's codec refuses them.
_WINDOWS_1252 = "".join(bytes([byte]).decode("cp1252", "ignore") or chr(byte) for byte in range(256))
_WINDOWS_BYTES = {ord(character): byte for byte, character in enumerate(_WINDOWS_1252)}
_ESCAPED_BYTES = {0xDC00 + byte: _WINDOWS_1252[byte] for byte in range(128, 256)}
_LONE_CR = re.compile(r"\r(?!\n)")
_LINE = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


@dataclass(frozen=True, slots=True)
class Decoded:
    """A file's text, with its line ends as they were, and how to turn an edited copy back into bytes."""

    text: str
    """A UTF-8 byte order mark stays at the start, so that this text as UTF-8 is the file."""
    encoding: str = "utf-8"
    mark: bytes = b""
    warning: str | None = None

    def encode(self, text: str) -> bytes:
        """`text` in this file's encoding, or in UTF-8 if that would not read back the same."""
        if self.encoding == "utf-8":
            return text.encode()
        try:
            if self.encoding == "windows-1252":
                data = codecs.charmap_encode(text, "strict", _WINDOWS_BYTES)[0]
            else:
                data = self.mark + text.encode(self.encoding)
        except UnicodeEncodeError:
            return text.encode()
        return data if decode(data).text == text else text.encode()


def decode(data: bytes) -> Decoded:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return _wide(data, encoding, mark, None)
    if guess := _unmarked_utf16(data):
        return _wide(data, guess, b"", "The file has no byte order mark and was read as UTF-16.")
    try:
        return Decoded(data.decode())
    except UnicodeDecodeError:
        pass
    lenient = data.decode(errors="surrogateescape")
    stray = len(lenient) - len(lenient.encode(errors="ignore").decode())
    if len(lenient) - len(lenient.encode("ascii", "ignore")) - stray >= stray:
        warning = "The file is UTF-8 but for some bytes, which were read as Windows-1252."
        return Decoded(lenient.translate(_ESCAPED_BYTES), warning=warning)
    text = data.decode("latin-1").translate(_WINDOWS_1252)
    return Decoded(text, "windows-1252", warning="The file is not UTF-8 and was read as Windows-1252.")


def _wide(data: bytes, encoding: str, mark: bytes, warning: str | None) -> Decoded:
    try:
        return Decoded(data[len(mark) :].decode(encoding), encoding, mark, warning)
    except UnicodeDecodeError:
        damaged = f"Part of the file is not valid {encoding.upper()} and is shown as \ufffd."
        return Decoded(data[len(mark) :].decode(encoding, "replace"), encoding, mark, damaged)


def _unmarked_utf16(data: bytes) -> str | None:
    """Text holds no zero bytes, except as the high half of UTF-16's spaces, line ends and Latin letters."""
    sample = data[:4096]
    if len(data) % 2 or b"\0" not in sample:
        return None
    even, odd = sample[0::2].count(0), sample[1::2].count(0)
    many, few = max(even, odd), min(even, odd)
    if many < 2 or many < len(sample) // 40 or few * 4 > many:
        return None
    encoding = "utf-16-le" if odd > even else "utf-16-be"
    # Plain UTF-8 with a stray zero has spaces and line feeds, yet none of them beside a zero.
    if many * 4 < len(sample) and not {" ", "\n"} & set(sample.decode(encoding, "ignore")):
        return None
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
    pairs = text.count("\r\n")
    counts = {"\n": text.count("\n") - pairs, "\r\n": pairs, "\r": text.count("\r") - pairs}
    return max(counts, key=counts.__getitem__)


def with_line_ends(text: str, end: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\n", end)


def revised(original: bytes, text: str) -> bytes:
    """`text`, an edited copy of the file `original`, as bytes. Lines that were not touched keep theirs."""
    decoded = decode(original)
    if text == decoded.text:
        return original
    if decoded.encoding == "utf-8" and decoded.warning:
        stored = dict(zip(lines_of(decoded.text), original.splitlines(keepends=True), strict=True))
        data = b"".join(stored.get(line) or line.encode() for line in lines_of(text))
        if decode(data).text == text:
            return data
    return decoded.encode(text)
