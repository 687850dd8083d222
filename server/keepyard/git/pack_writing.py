"""Writes many new objects as one pack, which costs one flush instead of one for each."""

import hashlib
import struct
import tempfile
import zlib
from bisect import bisect_left
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from typing import IO

from keepyard.git.command import run_git

TYPES = {b"commit": 1, b"tree": 2, b"blob": 3, b"tag": 4}
DELTA_LIMIT = 1 << 24
"""A delta's instruction cannot copy this many bytes."""
_DELTA_BY_ID = 7


def whole_entry(kind: bytes, data: bytes, level: int = 1) -> bytes:
    return _header(TYPES[kind], len(data)) + zlib.compress(data, level)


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


def store(root: Path, git_dir: Path, entries: IO[bytes], count: int) -> None:
    """Put a file of entries in the repository, durably. Git checks them as it indexes them."""
    with tempfile.TemporaryFile(dir=git_dir) as pack:
        header = _pack_header(count)
        digest = hashlib.sha1(header, usedforsecurity=False)
        pack.write(header)
        entries.seek(0)
        while chunk := entries.read(1 << 20):
            digest.update(chunk)
            pack.write(chunk)
        pack.write(digest.digest())
        pack.seek(0)
        run_git(root, "index-pack", "--stdin", stdin=pack)


def pack_with_index(entries: Mapping[str, bytes]) -> tuple[bytes, bytes]:
    """A small pack of these entries, by their objects' ids, and its index in version 2. This starts no program."""
    start = _pack_header(len(entries))
    pack = _signed(b"".join([start, *entries.values()]))
    offsets = dict(zip(entries, accumulate(map(len, entries.values()), initial=len(start)), strict=False))
    ids = sorted(entries)
    firsts = [int(each[:2], 16) for each in ids]
    fan_out = [bisect_left(firsts, byte + 1) for byte in range(256)]
    columns = [*(zlib.crc32(entries[each]) for each in ids), *(offsets[each] for each in ids)]
    tables = struct.pack(">256I", *fan_out), bytes.fromhex("".join(ids)), struct.pack(f">{len(columns)}I", *columns)
    return pack, _signed(b"".join([b"\xfftOc\0\0\0\2", *tables, pack[-20:]]))


def _pack_header(count: int) -> bytes:
    return b"PACK" + struct.pack(">II", 2, count)


def _signed(data: bytes) -> bytes:
    return data + hashlib.sha1(data, usedforsecurity=False).digest()


def _header(kind: int, size: int) -> bytes:
    first = kind << 4 | size & 15
    return bytes([first | 128]) + _number(size >> 4) if size >> 4 else bytes([first])


def _number(value: int) -> bytes:
    """Seven bits to a byte, the lowest first."""
    return bytes([value & 127 | 128]) + _number(value >> 7) if value >> 7 else bytes([value])


def _copy(offset: int, size: int) -> bytes:
    return b"\xff" + offset.to_bytes(4, "little") + size.to_bytes(3, "little") if size else b""
