"""File operations that survive a power cut, and locks that the kernel releases when their holder dies."""

import fcntl
import os
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


def sync_path(path: Path) -> None:
    """Flush a file, or a folder's list of names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def private_folder(path: Path) -> Path:
    """Create `path`, and any missing parent, for its owner alone."""
    if not path.is_dir():
        private_folder(path.parent)
        path.mkdir(mode=0o700, exist_ok=True)
    return path


def create_once(path: Path, data: bytes) -> bytes:
    """Store `data` privately at `path` unless another process has stored something first, and return what is there."""
    if not path.exists():
        with tempfile.NamedTemporaryFile(dir=private_folder(path.parent)) as draft:
            draft.write(data)
            draft.flush()
            os.fsync(draft.fileno())
            try:
                os.link(draft.name, path)
            except FileExistsError:
                return path.read_bytes()
        sync_path(path.parent)
    return path.read_bytes()


@contextmanager
def file_lock(path: Path, timeout: float | None = None) -> Iterator[None]:
    """Hold an exclusive flock on `path`. Raises TimeoutError after `timeout` seconds; None waits for ever.

    It keeps out only this machine's processes. For anything in the data folder, use `Services.locks`.
    """
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        if timeout is None:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        else:
            _poll_lock(descriptor, timeout)
        yield
    finally:
        os.close(descriptor)


def _poll_lock(descriptor: int, timeout: float) -> None:
    for _ in attempts(timeout):
        with suppress(BlockingIOError):
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


def attempts(timeout: float | None) -> Iterator[None]:
    """Yields at once and then after growing pauses. Raises TimeoutError after `timeout` seconds; None never does."""
    started = time.monotonic()
    while True:
        yield
        waited = time.monotonic() - started
        if timeout is not None and waited >= timeout:
            raise TimeoutError
        time.sleep(min(0.001 + waited / 20, 0.05))
