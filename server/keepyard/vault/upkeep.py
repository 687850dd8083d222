"""Work that keeps a vault in order between requests."""

import os
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from keepyard.durable import file_lock
from keepyard.git import packing
from keepyard.git.objects import object_id
from keepyard.index.locking import lock_of
from keepyard.index.readers import Source
from keepyard.vault import transaction
from keepyard.vault.storage import Storage

SETTLE_SECONDS = 1.0
_LEFTOVER_SECONDS = 3600


def is_behind(storage: Storage) -> bool:
    """Whether a write is unfinished, or git's index is older than the branch."""
    return storage.journal.pending() or storage.mark("surveyed") != storage.repository.head()


def tidy(storage: Storage, settle: float = SETTLE_SECONDS) -> bool:
    """Recover, refresh git's index and commit outside edits. False if some are too fresh to commit yet."""
    if storage.journal.pending() or storage.mark("known") != storage.repository.head():
        with transaction.locked(storage):
            pass
    head = storage.repository.head()
    differing = storage.survey(head)
    storage.set_mark("surveyed", head)
    now, earlier = time.time(), storage.absent_since
    storage.absent_since = {
        path: earlier.get(path, now) for path in differing if not os.path.lexists(storage.checkout.root / path)
    }
    if not differing:
        return True
    # An editor may save by deleting and then writing, so a deletion waits until its folder is quiet or it has lasted.
    lasting = earlier.keys() & storage.absent_since.keys()
    ages = [
        max(_age(storage, path), now - earlier[path]) if path in lasting else _age(storage, path) for path in differing
    ]
    settled = [path for path, age in zip(differing, ages, strict=True) if not 0 <= age < settle]
    if settled:
        with storage.parsed_ahead(_documents(storage, settled)), transaction.locked(storage):
            committed = transaction.commit_outside_edits(storage, settled)
        if committed:
            storage.survey(committed)
            storage.set_mark("surveyed", committed)
            storage.index.refresh()
    return len(settled) == len(differing)


def repack(storage: Storage, stop: threading.Event, patience: int = 1) -> bool:
    """Repack if that would save enough, and say whether it did.

    Raises TimeoutError if someone else is at it, or is updating the index, whose memory this would add to.
    """
    git_dir = storage.repository.git_dir
    for leftover in (storage.state / "tmp").glob("push-*"):
        with suppress(FileNotFoundError):
            if time.time() - leftover.stat().st_mtime > _LEFTOVER_SECONDS:
                shutil.rmtree(leftover)
    with storage.locked_for("repack", 0) as fence:
        if wasteful := packing.usage(git_dir).is_wasteful(patience):
            with file_lock(lock_of(storage.index.file), 0):
                pass
            packing.repack(storage.repository.root, git_dir, fence, stop, busy=patience > 1)
    return wasteful


def packs_stamp(storage: Storage) -> int:
    """Changes when a pack comes or goes. An open repository holds on to a deleted pack until it is reopened."""
    with suppress(FileNotFoundError):
        return hash(frozenset(os.listdir(storage.repository.git_dir / "objects" / "pack")))
    return 0


def _documents(storage: Storage, paths: list[str]) -> Iterator[Source]:
    for path in filter(storage.index.config.reader_for, paths):
        with suppress(PermissionError), storage.checkout.open(path) as file:
            if file and os.fstat(file.fileno()).st_size <= storage.settings.max_attachment_size:
                data = file.read()
                yield path, object_id(b"blob", data), partial(bytes, data)


def _age(storage: Storage, path: str) -> float:
    place = storage.checkout.root / path
    for candidate in (place, *place.parents):
        try:
            return time.time() - candidate.lstat().st_ctime
        except OSError:
            continue
    return -1
