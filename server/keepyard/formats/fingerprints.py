"""Finds a text in bytes without holding the text, so that a purged secret can be recognised and is never stored."""

import hashlib
import json
import secrets
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

MARKER = "[purged]"

_ENCODINGS = ("utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be", "utf-8", "cp1252")
_HINT_BYTES = 8
_ROUNDS = 8


class _Spelling(NamedTuple):
    encoding: str
    length: int
    hint: str
    """The last bytes, each reduced to two bits: enough to skip nearly every position, too little to read."""
    digest: str


@dataclass(frozen=True)
class Fingerprint:
    """One text, in every encoding, Unicode form, line ending and JSON escaping that a file may give it."""

    salt: str
    spellings: tuple[_Spelling, ...]

    @classmethod
    def of(cls, text: str) -> "Fingerprint":
        blank = cls(secrets.token_hex(16), ())
        lines = text.replace("\r\n", "\n")
        texts = [text, *(lines.replace("\n", ending) for ending in ("\n", "\r\n", "\r"))]
        texts += [unicodedata.normalize(form, each) for each in texts for form in ("NFC", "NFD")]
        texts += [json.dumps(each, ensure_ascii=escape)[1:-1] for each in texts for escape in (True, False)]
        encodings: dict[bytes, str] = {}
        for encoding in _ENCODINGS:
            for each in texts:
                with suppress(UnicodeEncodeError):
                    encodings.setdefault(each.encode(encoding), encoding)
        spellings = (
            _Spelling(encoding, len(data), blank._hint(data, encoding).hex(), blank._digest(data))
            for data, encoding in encodings.items()
        )
        return cls(blank.salt, tuple(spellings))

    @classmethod
    def load(cls, stored: dict[str, Any]) -> "Fingerprint":
        return cls(stored["salt"], tuple(_Spelling(*each) for each in stored["spellings"]))

    def dump(self) -> dict[str, Any]:
        return {"salt": self.salt, "spellings": [list(each) for each in self.spellings]}

    def is_in(self, data: bytes) -> bool:
        return next(self._places(data), None) is not None

    def scrub(self, data: bytes) -> bytes:
        """`data` with the marker, in the same encoding, wherever the text was."""
        # The end of a marker and what follows it can spell the text again.
        for _ in range(_ROUNDS):
            places = sorted(self._places(data), key=lambda place: (place[0], -place[1].length))
            if not places:
                break
            parts, position = [], 0
            for start, spelling in places:
                if start >= position:
                    parts += [data[position:start], MARKER.encode(spelling.encoding)]
                    position = start + spelling.length
            data = b"".join([*parts, data[position:]])
        return data

    def scrub_name(self, name: str) -> str:
        return self.scrub(name.encode(errors="surrogateescape")).decode(errors="surrogateescape")

    def _places(self, data: bytes) -> Iterator[tuple[int, _Spelling]]:
        reduced, has_zeros = data.translate(self._table), b"\0" in data
        for spelling in self.spellings:
            hint = bytes.fromhex(spelling.hint)
            if _width(spelling.encoding) > 1 and not has_zeros and not data.startswith((b"\xff\xfe", b"\xfe\xff")):
                continue
            found = reduced.find(hint, spelling.length - len(hint))
            while found >= 0:
                end = found + len(hint)
                if self._digest(data[end - spelling.length : end]) == spelling.digest:
                    yield end - spelling.length, spelling
                found = reduced.find(hint, found + 1)

    @cached_property
    def _table(self) -> bytes:
        return bytes(byte & 3 for byte in hashlib.shake_256(self.salt.encode()).digest(256))

    def _hint(self, data: bytes, encoding: str) -> bytes:
        return data[-_HINT_BYTES * _width(encoding) :].translate(self._table)

    def _digest(self, data: bytes) -> str:
        return hashlib.sha256(self.salt.encode() + data).hexdigest()


def _width(encoding: str) -> int:
    return {"utf-32": 4, "utf-16": 2}.get(encoding[:6], 1)
