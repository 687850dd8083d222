"""Keeps a process that has lost a lock from changing the files which that lock guards.

Checking the lock before each step would not do, since a process can be paused between the check and the step. So each
holder has a folder of its own, and each step is a rename out of that folder or into it. The next holder removes the
folder before it starts, and from then on the file system refuses every step of the last one.
"""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from keepyard.durable import sync_path
from keepyard.errors import Unavailable


class LockLost(Unavailable):
    def __init__(self) -> None:
        super().__init__(
            "The server was held up for so long that another took over before this was done.",
            "Look at what is there now, then try again.",
            retryAfter=1,
        )


class Fence:
    """How the holder of a lock changes shared files. This one acts directly, for a lock that cannot be lost."""

    key: int | None = None
    """Marks the holder's database transactions, so that the next holder can end them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        """Write a file here, then rename it into place by its whole path."""

    def check(self) -> None:
        """Raises LockLost if another holder has begun. If it returns, the next has yet to take over."""

    def remove(self, path: Path | str, dir_fd: int | None = None) -> None:
        """Delete a file, if it is there."""
        with suppress(FileNotFoundError):
            os.unlink(path, dir_fd=dir_fd)

    def remove_tree(self, path: Path) -> None:
        """Delete a folder with all that it holds, or a file."""
        _destroy(path)

    def move(
        self, source: Path | str, target: Path | str, source_fd: int | None = None, target_fd: int | None = None
    ) -> None:
        os.rename(source, target, src_dir_fd=source_fd, dst_dir_fd=target_fd)

    def make_folder(self, name: str, dir_fd: int) -> None:
        """Raises FileExistsError if anything has that name."""
        os.mkdir(name, dir_fd=dir_fd)

    def drafts_for(self, folder: Path) -> Path:
        """Where to write files that are then renamed into `folder`, which clears away those that a crash leaves."""
        return folder

    def joined(self, other: "Fence") -> "Fence":
        """A fence for steps that need both locks."""
        return self

    def leave_unsettled(self) -> None:
        """Have the next holder take over as if this one had died, because something of it may still be under way."""


class RevocableFence(Fence):
    def __init__(self, folder: Path, key: int | None) -> None:
        super().__init__(folder)
        self.key = key
        self.is_settled = True

    def check(self) -> None:
        if not self.folder.exists():
            raise LockLost

    def remove(self, path: Path | str, dir_fd: int | None = None) -> None:
        taken = self._unused()
        try:
            os.rename(path, taken, src_dir_fd=dir_fd)
        except FileNotFoundError:
            return self.check()
        try:
            taken.unlink()
        except IsADirectoryError:
            os.rename(taken, path, dst_dir_fd=dir_fd)
            raise

    def remove_tree(self, path: Path) -> None:
        taken = self._unused()
        try:
            path.rename(taken)
        except FileNotFoundError:
            return self.check()
        _destroy(taken)

    def move(
        self, source: Path | str, target: Path | str, source_fd: int | None = None, target_fd: int | None = None
    ) -> None:
        """If the holder ends halfway the file is gone, so it must be one that recovery can write again."""
        passing = self._unused()
        os.rename(source, passing, src_dir_fd=source_fd)
        os.rename(passing, target, dst_dir_fd=target_fd)

    def make_folder(self, name: str, dir_fd: int) -> None:
        if not _exists(name, dir_fd):
            (draft := self._unused()).mkdir()
            try:
                return os.rename(draft, name, dst_dir_fd=dir_fd)
            except OSError:
                if not _exists(name, dir_fd):
                    raise
        raise FileExistsError(name)

    def drafts_for(self, folder: Path) -> Path:
        return self.folder

    def joined(self, other: Fence) -> Fence:
        # A path through the link leads somewhere only while both folders exist.
        (link := self._unused()).symlink_to(other.folder.absolute())
        return RevocableFence(link, self.key)

    def leave_unsettled(self) -> None:
        self.is_settled = False

    def _unused(self) -> Path:
        return self.folder / secrets.token_hex(8)


@contextmanager
def revocable(
    holders: Path, key: int, confirm: Callable[[], bool], end_others: Callable[[], None], in_place: Iterable[Path]
) -> Iterator[Fence]:
    """The fence of a lock that has just been taken.

    Each holder makes its folder and then looks for others, so of any two at least one sees the other. That alone keeps
    them apart, whatever the database has forgotten. `confirm` says whether the lock is still held, which decides who
    gives way, and `end_others` ends their transactions.

    `in_place` are files that a holder opens, then calls `check`, then writes. A takeover replaces each with a copy, so
    that what the last holder still has open is no longer that file.
    """
    fence = RevocableFence(holders / secrets.token_hex(16), key)
    try:
        fence.folder.mkdir()
    except FileNotFoundError:
        holders.mkdir(exist_ok=True)
        fence.folder.mkdir()
    try:
        if others := set(os.listdir(holders)) - {fence.folder.name}:
            if not confirm():
                raise LockLost
            fence.is_settled = False
            for name in others:
                fence.remove_tree(holders / name)
            end_others()
            for file in in_place:
                _renew(file, fence)
            fence.is_settled = True
        yield fence
    except Exception:
        # A refused step shows as a file that is not found, or as the failure of a program.
        if holders.exists():
            fence.check()
        raise
    finally:
        # A folder that stays behind only makes the next holder take over.
        with suppress(OSError):
            if fence.is_settled:
                _destroy(fence.folder)


def _renew(file: Path, fence: Fence) -> None:
    copy = fence.folder / file.name
    shutil.copy(file, copy)
    sync_path(copy)
    copy.rename(file)
    sync_path(file.parent)


def _destroy(path: Path) -> None:
    """Return only once it is gone. A step that had already looked a folder up may still add to it."""
    while True:
        try:
            return path.rmdir()
        except NotADirectoryError:
            return path.unlink(missing_ok=True)
        except FileNotFoundError:
            return None
        except OSError as error:
            if error.errno != errno.ENOTEMPTY:
                raise
        for entry in path.iterdir():
            _destroy(entry)


def _exists(name: str, dir_fd: int) -> bool:
    return os.access(name, os.F_OK, dir_fd=dir_fd, follow_symlinks=False)
