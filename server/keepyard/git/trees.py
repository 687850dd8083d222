"""Git's trees as raw bytes, which are cheaper to edit and compare than a folder of thousands of objects."""

import os
import re
from bisect import bisect_left, insort
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple

from keepyard.bounded import BoundedDict
from keepyard.git.objects import Batch

FILE, EXECUTABLE, FOLDER = 0o100644, 0o100755, 0o040000
_RAW_ENTRY = re.compile(rb"[0-7]+ [^\0]+\0.{20}", re.S)

_WIDE = 200
_listings = BoundedDict[str, list[bytes]](16)
"""The entries of wide trees that were just made, by id. The next write usually starts from those, and takes them."""

Read = Callable[[str], bytes]


class Entry(NamedTuple):
    """What a tree holds under one name."""

    mode: int
    id: str

    @property
    def is_file(self) -> bool:
        return self.mode & 0o170000 == 0o100000

    @property
    def is_folder(self) -> bool:
        return self.mode == FOLDER


class Delta(NamedTuple):
    """One path that differs between two commits. A side is None where the path is absent or a folder."""

    path: str
    before: Entry | None
    after: Entry | None


def edited(read: Read, batch: Batch, tree: str | None, entries: Mapping[str, Entry | None]) -> str | None:
    """Add to `batch` the trees that set or remove these paths. Returns the top one, or None if it would be empty."""
    listing: list[bytes] = (_listings.pop(tree, []) or _RAW_ENTRY.findall(read(tree))) if tree else []
    files: dict[bytes, Entry | None] = {}
    below: dict[bytes, dict[str, Entry | None]] = {}
    for path, entry in entries.items():
        name, slash, rest = path.partition("/")
        if name.lower() in ("", ".", "..", ".git") or "\0" in name:
            raise ValueError("git cannot hold this name")
        if slash:
            below.setdefault(os.fsencode(name), {})[rest] = entry
        else:
            files[os.fsencode(name)] = entry
    for raw_name in files.keys() | below.keys():
        file, folder = _take(listing, raw_name), _take(listing, raw_name + b"/")
        file = files.get(raw_name, file)
        if raw_name in below:
            inner = edited(read, batch, folder.id if folder else None, below[raw_name])
            folder = Entry(FOLDER, inner) if inner else None
        # A name is a file or a folder. Whichever this change sets replaces the other.
        if kept := files.get(raw_name) or folder or file:
            insort(listing, b"%o %s\0%s" % (kept.mode, raw_name, bytes.fromhex(kept.id)), key=_order)
    if not listing:
        return None
    tree = batch.add(b"tree", b"".join(listing))
    if len(listing) > _WIDE:
        _listings[tree] = listing
    return tree


def differences(read: Read, old: str | None, new: str | None, prefix: str = "") -> Iterator[Delta]:
    if old == new:
        return
    was, now = (set(_RAW_ENTRY.findall(read(tree))) if tree else set() for tree in (old, new))
    before, after = dict(map(_parse, was - now)), dict(map(_parse, now - was))
    for name in sorted(before.keys() | after.keys()):
        sides = before.get(name), after.get(name)
        leaves = [None if side is None or side.is_folder else side for side in sides]
        trees = [side.id if side and side.is_folder else None for side in sides]
        if any(leaves):
            yield Delta(prefix + name, leaves[0], leaves[1])
        yield from differences(read, trees[0], trees[1], f"{prefix}{name}/")


def in_order(tree: bytes, folder_id: Callable[[str], str]) -> bytes:
    """The tree sorted as git wants it, with each folder's id replaced."""
    listing = []
    for raw in _RAW_ENTRY.findall(tree):
        entry = _parse(raw)[1]
        listing.append(raw[:-20] + bytes.fromhex(folder_id(entry.id)) if entry.is_folder else raw)
    return b"".join(sorted(listing, key=_order))


def _take(listing: list[bytes], key: bytes) -> Entry | None:
    position = bisect_left(listing, key, key=_order)
    return _parse(listing.pop(position))[1] if position < len(listing) and _order(listing[position]) == key else None


def _order(raw: bytes) -> bytes:
    """Git sorts a folder as if its name ended with a slash."""
    mode, _, name = raw[:-21].partition(b" ")
    return name + b"/" if int(mode, 8) == FOLDER else name


def _parse(raw: bytes) -> tuple[str, Entry]:
    mode, _, name = raw[:-21].partition(b" ")
    return os.fsdecode(name), Entry(int(mode, 8), raw[-20:].hex())
