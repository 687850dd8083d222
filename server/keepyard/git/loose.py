"""Writes commits with their blobs and trees as loose objects, flushed together.

libgit2 flushes each object and its folder before it starts the next. Flushing them side by side is as durable, and
lets the file system commit its journal twice for all of them instead of twice for each.
"""

import hashlib
import os
import tempfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from keepyard.durable import sync_path
from keepyard.fencing import Fence
from keepyard.git.flushing import TOGETHER, in_parallel

SLICE_BYTES = 1 << 20
_COMPRESSED_BYTES, _COMPRESSED_TREE_BYTES = 1 << 20, 16 << 10
"""Larger objects are stored as they are, since compressing them would take longer than all the rest of a write. A
repack soon compresses them, and usually keeps only a small delta."""
_PENDING_BYTES = 16 << 20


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

    def _sync_folder(self, name: str) -> None:
        # If the folder has gone, a repack has just put its objects in a pack, and flushed that.
        with suppress(FileNotFoundError):
            sync_path(self._objects / name)

    def _write(self, identifiers: list[str]) -> None:
        unnamed: list[str] = []
        try:
            with ExitStack() as stack:
                in_parallel(os.fsync, [self._draft(identifier, unnamed, stack) for identifier in identifiers])
            for identifier in identifiers:
                self._name(unnamed[0], identifier)
                del unnamed[0]
        finally:
            for draft in unnamed:
                Path(draft).unlink(missing_ok=True)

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

    def _draft(self, identifier: str, drafts: list[str], stack: ExitStack) -> int:
        kind, size, pieces = self._pending[identifier]
        # Git knows this prefix, and prunes such a file if a crash leaves one behind.
        descriptor, name = tempfile.mkstemp(prefix="tmp_obj_", dir=self._drafts)
        drafts.append(name)
        file = stack.enter_context(open(descriptor, "wb"))  # noqa: SIM115
        packer = zlib.compressobj(0 if size > (_COMPRESSED_TREE_BYTES if kind == b"tree" else _COMPRESSED_BYTES) else 1)
        file.write(packer.compress(b"%s %d\0" % (kind, size)))
        for piece in pieces():
            file.write(packer.compress(piece))
        file.write(packer.flush())
        file.flush()
        os.fchmod(descriptor, 0o444)
        if hasattr(os, "posix_fadvise"):
            # This starts the write to disk without waiting for it.
            os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        return descriptor
