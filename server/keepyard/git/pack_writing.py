"""Writes many new objects as one pack, which costs one flush instead of one for each."""

import hashlib
import struct
import tempfile
import zlib
from bisect import bisect_left
from typing import IO

from keepyard.git.command import run_git
from keepyard.git.repository import Repository

TYPES = {b"commit": 1, b"tree": 2, b"blob": 3, b"tag": 4}
DELTA_LIMIT = 1 << 24
"""A delta's instruction cannot copy this many bytes."""
_DELTA_BY_ID = 7


def whole_entry(kind: bytes, data: bytes) -> bytes:
    return _header(TYPES[kind], len(data)) + zlib.compress(data, 1)


def delta_entry(base_id: str, base: bytes, data: bytes) -> bytes:
    """`data` as the start and end that it shares with `base`, which must be in the same pack, and what lies between."""
    most = min(len(base), len(data))
    start = bisect_left(range(most), True, key=lambda size: base[: size + 1] != data[: size + 1])
    end = bisect_left(range(most - start), True, key=lambda size: base[-size - 1 :] != data[-size - 1 :])
    middle = data[start : len(data) - end]
    pieces = (middle[at : at + 127] for at in range(0, len(middle), 127))
    inserted = b"".join(bytes([len(piece)]) + piece for piece in pieces)
    delta = _number(len(base)) + _number(len(data)) + _copy(0, start) + inserted + _copy(len(base) - end, end)
    return _header(_DELTA_BY_ID, len(delta)) + bytes.fromhex(base_id) + zlib.compress(delta, 1)


def store(repository: Repository, entries: IO[bytes], count: int) -> None:
    """Put a file of entries in the repository, durably. Git checks them as it indexes them."""
    with tempfile.TemporaryFile(dir=repository.git_dir) as pack:
        header = b"PACK" + struct.pack(">II", 2, count)
        digest = hashlib.sha1(header, usedforsecurity=False)
        pack.write(header)
        entries.seek(0)
        while chunk := entries.read(1 << 20):
            digest.update(chunk)
            pack.write(chunk)
        pack.write(digest.digest())
        pack.seek(0)
        run_git(repository.root, "index-pack", "--stdin", stdin=pack)


def _header(kind: int, size: int) -> bytes:
    first = kind << 4 | size & 15
    return bytes([first | 128]) + _number(size >> 4) if size >> 4 else bytes([first])


def _number(value: int) -> bytes:
    """Seven bits to a byte, the lowest first."""
    return bytes([value & 127 | 128]) + _number(value >> 7) if value >> 7 else bytes([value])


def _copy(offset: int, size: int) -> bytes:
    return b"\xff" + offset.to_bytes(4, "little") + size.to_bytes(3, "little") if size else b""
