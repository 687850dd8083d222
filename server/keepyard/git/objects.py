"""Writes commits with their blobs and trees and flushes them together.

libgit2 flushes each object and its folder before it starts the next. Flushing them side by side is as durable, and
lets the file system commit its journal twice for all of them instead of twice for each.
"""

import hashlib
import io
import os
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path

from keepyard.durable import sync_path
from keepyard.fencing import Fence
from keepyard.git.flushing import TOGETHER, in_parallel
from keepyard.git.pack_writing import pack_with_index, whole_entry

SLICE_BYTES = 1 << 20
_COMPRESSED_BYTES, _COMPRESSED_TREE_BYTES = 1 << 20, 16 << 10
"""Larger objects are stored as they are, since compressing them would take longer than all the rest of a write. A
repack soon compresses them, and usually keeps only a small delta."""
_PENDING_BYTES = 16 << 20
_MOST_PACKS = 128
"""Every pack slows a reader a little, so if repacking falls behind, objects stay loose."""


def object_id(kind: bytes, data: bytes) -> str:
    digest = hashlib.sha1(b"%s %d\0" % (kind, len(data)), usedforsecurity=False)
    digest.update(data)
    return digest.hexdigest()


Pieces = Callable[[], Iterable[bytes | memoryview]]


def slices(data: bytes) -> Iterator[memoryview]:
    """So that a large file is not in memory a second time while it is compressed."""
    return (memoryview(data)[start : start + SLICE_BYTES] for start in range(0, len(data), SLICE_BYTES))


class Batch:
    def __init__(self, objects: Path, fence: Fence | None = None) -> None:
        """With the vault's `fence`, a writer that a purge has overtaken cannot store the erased text again."""
        self._objects = objects
        self._drafts = fence.drafts_for(objects) if fence else objects
        self._pending: dict[str, tuple[bytes, int, Pieces]] = {}
        self._bytes = 0
        self._made_folder = False

    def add(self, kind: bytes, data: bytes) -> str:
        identifier = object_id(kind, data)
        self.add_pieces(identifier, kind, len(data), partial(slices, data))
        return identifier

    def add_pieces(self, identifier: str, kind: bytes, size: int, pieces: Pieces) -> None:
        """An object whose id is known, and whose bytes are read only while they are written."""
        self._pending[identifier] = kind, size, pieces
        self._bytes += size
        if self._bytes > _PENDING_BYTES:
            self.flush()

    def pending(self, identifier: str) -> bytes | None:
        """The object, if it waits here to be written."""
        return b"".join(self._pending[identifier][2]()) if identifier in self._pending else None

    def flush(self) -> None:
        """When this returns, every object is on disk under its name. None gets its name before it is whole."""
        identifiers = list(self._pending)
        for start in range(0, len(identifiers), TOGETHER):
            self._write(identifiers[start : start + TOGETHER])
        in_parallel(self._sync_folder, {identifier[:2] for identifier in identifiers})
        if self._made_folder:
            sync_path(self._objects)
        self._pending, self._bytes, self._made_folder = {}, 0, False

    def flush_as_pack(self) -> None:
        """The same, in three flushes however many objects there are."""
        folder = self._objects / "pack"
        if not folder.is_dir() or sum(name.endswith(".idx") for name in os.listdir(folder)) >= _MOST_PACKS:
            return self.flush()
        entries = {
            identifier: whole_entry(kind, b"".join(pieces()), _level(kind, size))
            for identifier, (kind, size, pieces) in self._pending.items()
        }
        pack, index = pack_with_index(entries)
        with self._drafted([[pack], [index]]) as drafts:
            # A pack counts once its index is there.
            for draft, suffix in zip(drafts, ("pack", "idx"), strict=True):
                os.rename(draft, folder / f"pack-{pack[-20:].hex()}.{suffix}")
        sync_path(folder)
        self._pending, self._bytes = {}, 0

    def _sync_folder(self, name: str) -> None:
        # If the folder has gone, a repack has just put its objects in a pack, and flushed that.
        with suppress(FileNotFoundError):
            sync_path(self._objects / name)

    def _write(self, identifiers: list[str]) -> None:
        with self._drafted(_loose(*self._pending[identifier]) for identifier in identifiers) as drafts:
            for draft, identifier in zip(drafts, identifiers, strict=True):
                self._name(draft, identifier)

    def _name(self, draft: str, identifier: str) -> None:
        folder = self._objects / identifier[:2]
        while True:
            try:
                return os.rename(draft, folder / identifier[2:])
            except FileNotFoundError:
                if not os.path.exists(draft):
                    raise
            # The folder is new, or a repack has emptied and removed it, which it may do again at any moment.
            folder.mkdir(exist_ok=True)
            self._made_folder = True

    @contextmanager
    def _drafted(self, contents: Iterable[Iterable[bytes]]) -> Iterator[list[str]]:
        """A file for each, whole on disk. The block renames them all, or else they are deleted."""
        drafts: list[str] = []
        try:
            with ExitStack() as stack:
                in_parallel(os.fsync, [self._draft(content, drafts, stack) for content in contents])
            yield drafts
        except BaseException:
            for draft in drafts:
                Path(draft).unlink(missing_ok=True)
            raise

    def _draft(self, content: Iterable[bytes], drafts: list[str], stack: ExitStack) -> int:
        # Git knows this prefix, and prunes such a file if a crash leaves one behind.
        descriptor, name = tempfile.mkstemp(prefix="tmp_obj_", dir=self._drafts)
        drafts.append(name)
        file = stack.enter_context(open(descriptor, "wb", io.DEFAULT_BUFFER_SIZE))  # noqa: SIM115
        file.writelines(content)
        file.flush()
        os.fchmod(descriptor, 0o444)
        if hasattr(os, "posix_fadvise"):
            # This starts the write to disk without waiting for it.
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        return descriptor


def _loose(kind: bytes, size: int, pieces: Pieces) -> Iterator[bytes]:
    packer = zlib.compressobj(_level(kind, size))
    yield packer.compress(b"%s %d\0" % (kind, size))
    yield from map(packer.compress, pieces())
    yield packer.flush()


def _level(kind: bytes, size: int) -> int:
    return 0 if size > (_COMPRESSED_TREE_BYTES if kind == b"tree" else _COMPRESSED_BYTES) else 1
