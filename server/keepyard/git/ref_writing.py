"""Moves and deletes refs as git does, under git's own lock files, but with every step behind a fence."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from keepyard.durable import sync_path
from keepyard.fencing import Fence, LockLost
from keepyard.git.repository import Repository

_STALE_LOCK_SECONDS = 2


def move(repository: Repository, fence: Fence, name: str, old: str | None, new: str) -> bool:
    """Point the ref at `new`, durably, only if it is still at `old`."""
    file = repository.common_dir / name
    draft = _draft(fence, "ref", f"{new}\n".encode())
    with _locked(fence, file, draft):
        reference = repository.references.get(name)
        if (str(reference.target) if reference else None) != old:
            return False
        _install(draft, file)
    sync_path(file.parent)
    _log(repository, name, old, new)
    return True


def force(repository: Repository, fence: Fence, name: str, new: str) -> None:
    """Point the ref at `new`, wherever it is and whoever has locked it."""
    file = repository.common_dir / name
    fence.remove(_lock_of(file))
    draft = _draft(fence, "ref", f"{new}\n".encode())
    with _locked(fence, file, draft):
        _install(draft, file)
    sync_path(file.parent)


def delete(repository: Repository, fence: Fence, name: str) -> None:
    file, packed = repository.common_dir / name, repository.common_dir / "packed-refs"
    with _locked(fence, file, draft := _draft(fence, "ref", b"")):
        with _locked(fence, packed, draft):
            listing = packed.read_bytes() if packed.exists() else b""
            entry = rb"^\w+ %s\n(?:\^\w+\n)?" % re.escape(os.fsencode(name))
            if (rest := re.sub(entry, b"", listing, flags=re.M)) != listing:
                os.rename(_draft(fence, "packed-refs", rest), packed)
                sync_path(packed.parent)
        fence.remove(file)
        fence.remove(repository.common_dir / "logs" / name)
    sync_path(file.parent)
    with suppress(OSError):
        for folder in file.parents[: name.count("/") - 2]:
            folder.rmdir()


def unlock(repository: Repository, fence: Fence, name: str, new: str) -> None:
    """Remove the lock that an interrupted move to `new` has left, which would stop a person's own git."""
    lock = _lock_of(repository.common_dir / name)
    with suppress(FileNotFoundError):
        if lock.read_bytes() == f"{new}\n".encode():
            fence.remove(lock)


def _draft(fence: Fence, name: str, content: bytes) -> Path:
    draft = fence.folder / name
    # One that a crash has left may be a second name for a lock file.
    draft.unlink(missing_ok=True)
    with open(draft, "xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return draft


@contextmanager
def _locked(fence: Fence, file: Path, draft: Path) -> Iterator[None]:
    """Take git's lock on `file`, as a second name for the draft."""
    lock = _lock_of(file)
    while True:
        try:
            os.link(draft, lock)
            break
        except FileExistsError:
            _outwait(fence, lock)
        except FileNotFoundError:
            if not draft.exists():
                raise
            _make_folder(file.parent)
    try:
        yield
    finally:
        # The ref may have moved, and the caller must learn that. The next holder removes this lock.
        with suppress(LockLost, OSError):
            fence.remove(lock)


def _install(draft: Path, file: Path) -> None:
    try:
        os.rename(draft, file)
    except IsADirectoryError:
        # Refs below this name have left their empty folders.
        for folder, _, _ in os.walk(file, topdown=False):
            os.rmdir(folder)
        os.rename(draft, file)


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync_path(folder.parent)


def _lock_of(file: Path) -> Path:
    return file.with_name(f"{file.name}.lock")


def _outwait(fence: Fence, lock: Path) -> None:
    """Git holds a ref's lock for milliseconds, so one that lasts for seconds belongs to a dead process."""
    started = time.monotonic()
    with suppress(FileNotFoundError):
        first = lock.stat()
        while (now := lock.stat()).st_ino == first.st_ino and now.st_mtime_ns == first.st_mtime_ns:
            if max(time.time() - now.st_mtime, time.monotonic() - started) > _STALE_LOCK_SECONDS:
                return fence.remove(lock)
            time.sleep(0.01)


def _log(repository: Repository, name: str, old: str | None, new: str) -> None:
    """A vault keeps no reflogs, but a person's own repository that is served as one does."""
    if not (log := repository.common_dir / "logs" / name).exists():
        return
    line = f"{old or '0' * 40} {new} keepyard <keepyard@keepyard.invalid> {int(time.time())} +0000\n"
    for file in (log, repository.git_dir / "logs" / "HEAD") if name == repository.branch() else (log,):
        with suppress(OSError), open(file, "a") as opened:
            opened.write(line)
