"""The vault's files on disk. No symbolic link is ever followed, whenever it appears."""

import errno
import os
import stat
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from keepyard.fencing import Fence
from keepyard.git.flushing import TOGETHER, in_parallel
from keepyard.git.repository import blob_id
from keepyard.git.trees import EXECUTABLE, FILE, Entry
from keepyard.paths import folder_of, name_of

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG, errno.ENXIO)

Fill = Callable[[IO[bytes]], None]


class Replacement(NamedTuple):
    path: str
    expected: str | None
    entry: Entry
    fill: Fill


class Checkout:
    def __init__(self, root: Path) -> None:
        self.root = root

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
        """False if a file system that ignores case would find `path` under another spelling, or it has gone."""
        with suppress(FileNotFoundError, NotADirectoryError):
            return name_of(path) in os.listdir(self.root / folder_of(path))
        return False

    def obstacle(self, path: str) -> tuple[str, str] | None:
        """What keeps a file from being written at `path`: the part in the way, and what it is."""
        parts = path.split("/")
        for count in range(1, len(parts) + 1):
            part = "/".join(parts[:count])
            try:
                mode = os.lstat(f"{self.root}/{part}").st_mode
            except OSError:
                return None
            if stat.S_ISLNK(mode):
                return part, "a symbolic link"
            if not (stat.S_ISREG(mode) if part == path else stat.S_ISDIR(mode)):
                return part, "a folder" if stat.S_ISDIR(mode) else "a file" if stat.S_ISREG(mode) else "a device"
            if part != path and os.path.exists(f"{self.root}/{part}/.git"):
                return part, "another git repository"
        return None

    def is_changeable(self, path: str) -> bool:
        """Whether permissions on disk let this process check the file at `path`, and replace, create or delete it."""
        place = str(self.root)
        for name in path.split("/"):
            folder, place = place, f"{place}/{name}"
            if not os.access(folder, os.R_OK | os.X_OK):
                return False
            if os.path.islink(place) or not os.path.isdir(place):
                break
        return os.access(folder, os.W_OK) and (not os.path.isfile(place) or os.access(place, os.R_OK))

    def goes_with(self, folder: str, removed: Collection[str]) -> bool:
        """Whether deleting the files `removed` takes this folder away too."""
        with os.scandir(self.root / folder) as entries:
            inside = {f"{folder}/{entry.name}": entry.is_dir(follow_symlinks=False) for entry in entries}
        return bool(inside) and all(
            self.goes_with(path, removed) if is_folder else path in removed for path, is_folder in inside.items()
        )

    def replace(self, fence: Fence, path: str, expected: str | None, entry: Entry, fill: Fill) -> bool:
        """Put what `fill` writes at `path`, atomically and durably, unless it no longer holds the blob `expected`."""
        return not self.update(fence, [], [Replacement(path, expected, entry, fill)])

    def remove(self, fence: Fence, path: str, expected: str) -> bool:
        """Delete the file, and the folders that this empties, unless it is no longer the blob `expected`."""
        return not self.update(fence, [(path, expected)], [])

    def update(
        self,
        fence: Fence,
        removals: Sequence[tuple[str, str]],
        replacements: Sequence[Replacement],
        after_each: Callable[[], object] = lambda: None,
    ) -> list[str]:
        """Many of `remove` and `replace`, flushed together. Returns the paths that were not as expected.

        No file gets its name before it is whole on disk, and every name is on disk when this returns.
        """
        kept = []
        # A folder is flushed even where nothing is left to do, since a process that died may have done it unflushed.
        folders = {folder_of(path) for path, _ in removals} | {folder_of(each.path) for each in replacements}
        moved = self._move_unchanged(fence, removals, replacements, folders, after_each)
        removals = [each for each in removals if each[0] not in moved]
        replacements = [each for each in replacements if each.path not in moved]
        # Deletions go first, because a file may be giving way to a folder of the same name.
        for path, expected in removals:
            if not self._unlink(fence, path, expected):
                kept.append(path)
            after_each()
        for start in range(0, len(replacements), TOGETHER):
            group = replacements[start : start + TOGETHER]
            with ExitStack() as stack:
                drafts = [fence.folder / (f"draft-{number}" if number else "draft") for number in range(len(group))]
                in_parallel(os.fsync, [self._fill(*pair, stack) for pair in zip(drafts, group, strict=True)])
                for draft, each in zip(drafts, group, strict=True):
                    if not self._rename(fence, draft, each, folders):
                        kept.append(each.path)
                    after_each()
        in_parallel(self._sync_folder, folders)
        return kept

    def _move_unchanged(
        self,
        fence: Fence,
        removals: Sequence[tuple[str, str]],
        replacements: Sequence[Replacement],
        grown: set[str],
        after_each: Callable[[], object],
    ) -> set[str]:
        """Rename each file whose bytes leave one path and come to another, which spares writing them. Returns both."""
        leaving, moved = {blob: path for path, blob in removals}, set()
        for to, expected, entry, _ in replacements if leaving else ():
            if expected or not (path := leaving.pop(entry.id, None)):
                continue
            with self.open(path) as file:
                if not file or Entry(mode_of(file), blob_id(file)) != entry:
                    continue
            # Last, since hashing a large file takes long enough for someone to save another in its new place.
            if self.obstacle(to) or os.path.lexists(self.root / to):
                continue
            with self._folder(folder_of(path)) as source, self._folder(folder_of(to), (fence, grown)) as target:
                fence.move(name_of(path), name_of(to), source, target)
            moved |= {path, to}
            self._remove_empty(folder_of(path))
            after_each()
        return moved

    def _fill(self, draft: Path, replacement: Replacement, stack: ExitStack) -> int:
        draft.unlink(missing_ok=True)
        stack.callback(draft.unlink, missing_ok=True)
        mode = 0o777 if replacement.entry.mode == EXECUTABLE else 0o666
        file = stack.enter_context(open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)))  # noqa: SIM115
        replacement.fill(file)
        file.flush()
        with self.open(replacement.path) as present:
            if present and mode_of(present) == replacement.entry.mode:
                os.fchmod(file.fileno(), stat.S_IMODE(os.fstat(present.fileno()).st_mode))
        return file.fileno()

    def _rename(self, fence: Fence, draft: Path, replacement: Replacement, grown: set[str]) -> bool:
        path = replacement.path
        if replacement.expected and not os.path.lexists(self.root / path):
            # Someone has moved or deleted it, perhaps with its folder, which must not be made again.
            return False
        if obstacle := self.obstacle(path):
            with suppress(OSError):
                # An empty folder is not content, and may be left over where a file now belongs.
                if obstacle[1] == "a folder":
                    (self.root / path).rmdir()
            if self.obstacle(path):
                return False
        with self._folder(folder_of(path), (fence, grown)) as folder:
            if self.blob(path) != replacement.expected:
                return False
            os.rename(draft, name_of(path), dst_dir_fd=folder)
        return True

    def _unlink(self, fence: Fence, path: str, expected: str) -> bool:
        if self.blob(path) != expected:
            return False
        with self._folder(folder_of(path)) as folder:
            fence.remove(name_of(path), folder)
        self._remove_empty(folder_of(path))
        return True

    def _remove_empty(self, folder: str) -> None:
        """This needs no fence: a folder that holds anything stays, and a write that misses one is repeated."""
        with suppress(OSError):
            while folder:
                (self.root / folder).rmdir()
                folder = folder_of(folder)

    def _sync_folder(self, path: str) -> None:
        """Flush the folder, or if it has gone, the one that it went from."""
        try:
            with self._folder(path) as folder:
                os.fsync(folder)
        except OSError as error:
            if error.errno not in _ABSENT or not path:
                raise
            self._sync_folder(folder_of(path))

    @contextmanager
    def _folder(self, path: str, making: tuple[Fence, set[str]] | None = None) -> Iterator[int]:
        """With `making`, missing folders are made, and those that they were made in are added to its set."""
        descriptor = os.open(self.root, os.O_RDONLY | os.O_DIRECTORY)
        try:
            names = path.split("/") if path else []
            for depth, name in enumerate(names):
                if making:
                    fence, grown = making
                    with suppress(FileExistsError):
                        fence.make_folder(name, descriptor)
                        grown.add("/".join(names[:depth]))
                parent, descriptor = descriptor, os.open(name, _FOLDER, dir_fd=descriptor)
                os.close(parent)
            yield descriptor
        finally:
            os.close(descriptor)


def mode_of(file: IO[bytes]) -> int:
    return EXECUTABLE if os.fstat(file.fileno()).st_mode & stat.S_IXUSR else FILE
