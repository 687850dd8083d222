"""Two ways to notice that a vault has changed on disk: the kernel's events, and a look at every file's times."""

import ctypes
import hashlib
import os
import struct
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_MODIFY, _ATTRIB, _MOVED_FROM, _MOVED_TO, _CREATE, _DELETE = 0x2, 0x4, 0x40, 0x80, 0x100, 0x200
_OVERFLOW, _IGNORED, _ONLY_FOLDER, _DONT_FOLLOW, _IS_FOLDER = 0x4000, 0x8000, 0x1000000, 0x2000000, 0x40000000
_WANTED = _MODIFY | _ATTRIB | _MOVED_FROM | _MOVED_TO | _CREATE | _DELETE | _ONLY_FOLDER | _DONT_FOLLOW
_EVENT = struct.Struct("iIII")


def fingerprint(root: Path) -> str:
    """Changes whenever a file of the checkout or a branch does. It opens no file and runs no program."""
    total = 0
    for status in _statuses(root):
        total += hash((status.st_ino, status.st_ctime_ns, status.st_size))
    return hashlib.sha1(b"%d" % total, usedforsecurity=False).hexdigest()


def is_edited_since_write(root: Path) -> bool:
    """Whether anything is newer than the end of Keepyard's last write. An edit from before that goes unnoticed."""
    with suppress(OSError):
        written = os.stat(f"{root}/.git/keepyard/known.mark").st_mtime_ns
        return root.stat().st_ctime_ns > written or any(each.st_ctime_ns > written for each in _statuses(root))
    return True


def _statuses(root: Path) -> Iterator[os.stat_result]:
    for top in (str(root), f"{root}/.git/refs/heads"):
        for entry in _below(top):
            try:
                yield entry.stat(follow_symlinks=False)
            except OSError:
                continue


def _below(top: str) -> Iterator[os.DirEntry[str]]:
    pending = [top]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            for entry in entries:
                if entry.name != ".git":
                    yield entry
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)


class Watcher:
    """One inotify descriptor for a changing set of vaults, and at most `most` folders. Elsewhere it watches nothing.

    The watching libraries cannot leave out `.git`, nor add a folder without starting again.
    """

    def __init__(self, most: int) -> None:
        self._most = most
        self._libc = ctypes.CDLL(None)
        start = getattr(self._libc, "inotify_init1", None)
        self._descriptor: int = start(os.O_NONBLOCK | os.O_CLOEXEC) if start and most else -1
        self._folders: dict[int, tuple[str, str]] = {}

    def add(self, vault_id: str, root: Path, git_dir: Path) -> bool:
        """Start watching. False if only a part of the vault could be."""
        own = [self._watch(vault_id, str(git_dir / name)) for name in ("refs/heads", "objects/pack")]
        return self._watch_all(vault_id, os.path.realpath(root)) and all(own)

    def remove(self, vault_id: str) -> None:
        for watch in [watch for watch, (owner, _) in self._folders.items() if owner == vault_id]:
            self._libc.inotify_rm_watch(self._descriptor, watch)
            del self._folders[watch]

    def changed(self, seconds: float) -> set[str]:
        """Wait, and return the vaults in which something happened."""
        # Sleeping first lets the kernel fold a burst of events together.
        time.sleep(seconds)
        vaults: set[str] = set()
        if self._descriptor < 0:
            return vaults
        with suppress(BlockingIOError):
            data, position = os.read(self._descriptor, 1 << 20), 0
            while position < len(data):
                watch, mask, _, length = _EVENT.unpack_from(data, position)
                position += _EVENT.size + length
                name = os.fsdecode(data[position - length : position].rstrip(b"\0"))
                if mask & _OVERFLOW:
                    vaults.update(owner for owner, _ in self._folders.values())
                elif mask & _IGNORED:
                    self._folders.pop(watch, None)
                elif watch in self._folders and name != ".git":
                    owner, folder = self._folders[watch]
                    vaults.add(owner)
                    if mask & _IS_FOLDER and mask & (_CREATE | _MOVED_TO):
                        self._watch_all(owner, os.path.join(folder, name))
        return vaults

    def close(self) -> None:
        if self._descriptor >= 0:
            os.close(self._descriptor)
        self._descriptor, self._folders = -1, {}

    def _watch_all(self, vault_id: str, top: str) -> bool:
        folders = (entry.path for entry in _below(top) if entry.is_dir(follow_symlinks=False))
        return self._watch(vault_id, top) and all(self._watch(vault_id, folder) for folder in folders)

    def _watch(self, vault_id: str, folder: str) -> bool:
        if self._descriptor < 0 or len(self._folders) >= self._most:
            return False
        watch: int = self._libc.inotify_add_watch(self._descriptor, os.fsencode(folder), _WANTED)
        if watch >= 0:
            self._folders[watch] = vault_id, folder
        return watch >= 0
