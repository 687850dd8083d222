"""The vault's files on disk. No symbolic link is ever followed, whenever it appears."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from keepyard.git.repository import blob_id
from keepyard.git.trees import EXECUTABLE, FILE, Entry
from keepyard.paths import folder_of, name_of

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.ENXIO)


class Checkout:
    def __init__(self, root: Path, state: Path) -> None:
        self.root = root
        self._draft = state / "draft"

    @contextmanager
    def open(self, path: str) -> Iterator[IO[bytes] | None]:
        """The regular file at `path`, or None if there is anything else there, or nothing."""
        try:
            with self._folder(folder_of(path)) as folder:
                descriptor = os.open(name_of(path), os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)
        except OSError as error:
            if error.errno not in _ABSENT:
                raise
            descriptor = None
        if descriptor is not None and stat.S_ISREG(os.fstat(descriptor).st_mode):
            with open(descriptor, "rb", buffering=0) as file:
                yield file
            return
        if descriptor is not None:
            os.close(descriptor)
        yield None

    def blob(self, path: str) -> str | None:
        """The git id of the file's content."""
        with self.open(path) as file:
            return blob_id(file) if file else None

    def spelled_so(self, path: str) -> bool:
        """False if a file system that ignores case would find `path` under another spelling."""
        return name_of(path) in os.listdir(self.root / folder_of(path))

    def obstacle(self, path: str) -> tuple[str, str] | None:
        """What keeps a file from being written at `path`: the part in the way, and what it is."""
        parts = path.split("/")
        for count in range(1, len(parts) + 1):
            part = "/".join(parts[:count])
            try:
                mode = (self.root / part).lstat().st_mode
            except OSError:
                return None
            if stat.S_ISLNK(mode):
                return part, "a symbolic link"
            if not (stat.S_ISREG(mode) if part == path else stat.S_ISDIR(mode)):
                return part, "a folder" if stat.S_ISDIR(mode) else "a file" if stat.S_ISREG(mode) else "a device"
            if part != path and (self.root / part / ".git").exists():
                return part, "another git repository"
        return None

    def replace(self, path: str, expected: str | None, entry: Entry, fill: Callable[[IO[bytes]], None]) -> bool:
        """Put what `fill` writes at `path`, atomically and durably, unless it no longer holds the blob `expected`."""
        self._draft.unlink(missing_ok=True)
        mode = 0o777 if entry.mode == EXECUTABLE else 0o666
        with open(self._draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as draft:
            fill(draft)
            draft.flush()
            with self.open(path) as present:
                if present and mode_of(present) == entry.mode:
                    os.fchmod(draft.fileno(), stat.S_IMODE(os.fstat(present.fileno()).st_mode))
            os.fsync(draft.fileno())
        with suppress(OSError):
            # An empty folder is not content, and may be left over where a file now belongs.
            if (self.obstacle(path) or ("", ""))[1] == "a folder":
                (self.root / path).rmdir()
        if not self.obstacle(path):
            with self._folder(folder_of(path), create=True) as folder:
                if self.blob(path) == expected:
                    os.rename(self._draft, name_of(path), dst_dir_fd=folder)
                    os.fsync(folder)
                    return True
        self._draft.unlink()
        return False

    def remove(self, path: str, expected: str) -> bool:
        """Delete the file, and the folders that this empties, unless it is no longer the blob `expected`."""
        if self.blob(path) != expected:
            return False
        with self._folder(folder_of(path)) as folder:
            os.unlink(name_of(path), dir_fd=folder)
            os.fsync(folder)
        with suppress(OSError):
            while path := folder_of(path):
                (self.root / path).rmdir()
        return True

    @contextmanager
    def _folder(self, path: str, *, create: bool = False) -> Iterator[int]:
        descriptor = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            for name in path.split("/") if path else ():
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(name, dir_fd=descriptor)
                        os.fsync(descriptor)
                parent, descriptor = descriptor, os.open(name, _FOLDER, dir_fd=descriptor)
                os.close(parent)
            yield descriptor
        finally:
            os.close(descriptor)


def mode_of(file: IO[bytes]) -> int:
    return EXECUTABLE if os.fstat(file.fileno()).st_mode & stat.S_IXUSR else FILE
