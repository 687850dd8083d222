"""Reads a file of any size in pieces.

Git can only read a blob from its start, and libgit2 only whole. So a large file comes from the checkout wherever that
holds the same bytes, and otherwise from a git process.
"""

import hashlib
import os
from collections.abc import Generator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import IO, NamedTuple

from keepyard.errors import Unavailable, quoted
from keepyard.git.command import git_output
from keepyard.git.objects import object_id
from keepyard.git.repository import blob_id
from keepyard.vault.storage import Storage

SMALL = 1 << 20
"""A file up to this size is read whole."""
_PIECE = 256 << 10


class _Digests(NamedTuple):
    blob: str
    hash: str


@dataclass(frozen=True, slots=True)
class _Version:
    """An open file, which equals another for as long as no one has changed it."""

    stamp: tuple[int, ...]
    size: int
    descriptor: int = field(compare=False)

    @classmethod
    def of(cls, descriptor: int) -> "_Version":
        now = os.fstat(descriptor)
        return cls((now.st_dev, now.st_ino, now.st_mtime_ns, now.st_ctime_ns), now.st_size, descriptor)


@lru_cache(4096)
def _digests(version: _Version) -> _Digests:
    blob, content = hashlib.sha1(b"blob %d\0" % version.size, usedforsecurity=False), hashlib.sha256()
    for start in range(0, version.size, _PIECE):
        blob.update(piece := os.pread(version.descriptor, _PIECE, start))
        content.update(piece)
    return _Digests(blob.hexdigest(), content.hexdigest())


def on_disk(storage: Storage, path: str) -> tuple[str | None, bytes | None]:
    """The git id of the checkout's file and, if it is small, its bytes."""
    with storage.checkout.open(path) as file:
        if file is None:
            return None, None
        if (size := os.fstat(file.fileno()).st_size) > min(SMALL, storage.settings.max_attachment_size):
            return blob_of(file), None
        content = file.read(size)
    return object_id(b"blob", content), content


def blob_of(file: IO[bytes]) -> str:
    """The file's git id. A large one is not hashed again until it changes."""
    version = _Version.of(file.fileno())
    return _digests(version).blob if version.size > SMALL else blob_id(file)


@dataclass(frozen=True, slots=True)
class Content:
    """A committed file that has not been read."""

    storage: Storage
    path: str
    blob: str
    size: int

    def hash(self) -> str:
        with ExitStack() as stack:
            if copy := self._copy(stack):
                return _digests(copy).hash
        digest = hashlib.sha256()
        for piece in self._from_git(0, self.size):
            digest.update(piece)
        return digest.hexdigest()

    def pieces(self, start: int, end: int) -> Generator[bytes, None, None]:
        if self.size <= SMALL:
            yield self.storage.repository.read(self.blob)[start:end]
            return
        with ExitStack() as stack:
            copy = self._copy(stack)
            while copy and start < end:
                piece = os.pread(copy.descriptor, min(_PIECE, end - start), start)
                if _Version.of(copy.descriptor) != copy:
                    # Someone has changed the file meanwhile, so git gives the rest.
                    break
                start += len(piece)
                yield piece
        if start < end:
            yield from self._from_git(start, end)

    def _copy(self, stack: ExitStack) -> _Version | None:
        """The checkout's file, if it is this blob."""
        with suppress(PermissionError):
            file = stack.enter_context(self.storage.checkout.open(self.path))
            version = _Version.of(file.fileno()) if file else None
            if version and version.size == self.size and _digests(version).blob == self.blob:
                return version
        return None

    def _from_git(self, start: int, end: int) -> Generator[bytes, None, None]:
        position = 0
        with closing(git_output(self.storage.repository.root, "cat-file", "blob", self.blob)) as output:
            for piece in output:
                if wanted := piece[max(start - position, 0) : end - position]:
                    yield wanted
                if (position := position + len(piece)) >= end:
                    return
        raise Unavailable(f"{quoted(self.path)} could not be read to its end.", "Try again.")
