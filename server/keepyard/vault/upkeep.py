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
from keepyard.git.loose import object_id
from keepyard.git.staging import survey
from keepyard.index.documents import Source, is_searchable, parsed_ahead
from keepyard.vault import landing
from keepyard.vault.store import Store

SETTLE_SECONDS = 1.0
_LEFTOVER_SECONDS = 3600


def is_behind(store: Store) -> bool:
    """Whether a write is unfinished, or git's index is older than the branch."""
    return store.journal.pending() or store.mark("surveyed") != store.repository.head()


def tidy(store: Store, settle: float = SETTLE_SECONDS) -> bool:
    """Recover, refresh git's index and commit outside edits. False if some are too fresh to commit yet."""
    if store.journal.pending() or store.mark("known") != store.repository.head():
        with landing.locked(store):
            pass
    head = store.repository.head()
    differing = survey(store.repository, head, store.state)
    store.set_mark("surveyed", head)
    now, earlier = time.time(), store.absent_since
    store.absent_since = {
        path: earlier.get(path, now) for path in differing if not os.path.lexists(store.checkout.root / path)
    }
    if not differing:
        return True
    # An editor may save by deleting and then writing, so a deletion waits until its folder is quiet or it has lasted.
    lasting = earlier.keys() & store.absent_since.keys()
    ages = [max(_age(store, path), now - earlier[path]) if path in lasting else _age(store, path) for path in differing]
    settled = [path for path, age in zip(differing, ages, strict=True) if not 0 <= age < settle]
    if settled:
        with parsed_ahead(store.settings, store.id, _documents(store, settled)), landing.locked(store):
            committed = landing.commit_outside_edits(store, settled)
        if committed:
            survey(store.repository, committed, store.state)
            store.set_mark("surveyed", committed)
            store.index.refresh()
    return len(settled) == len(differing)


def repack(store: Store, stop: threading.Event, patience: int = 1) -> bool:
    """Repack if that would save enough, and say whether it did. Raises TimeoutError if someone else is at it."""
    git_dir = store.repository.git_dir
    for leftover in (store.state / "tmp").glob("push-*"):
        with suppress(FileNotFoundError):
            if time.time() - leftover.stat().st_mtime > _LEFTOVER_SECONDS:
                shutil.rmtree(leftover)
    with file_lock(store.state / "repack.flock", 0):
        if wasteful := packing.usage(git_dir).is_wasteful(patience):
            packing.repack(store.repository.root, git_dir, stop)
    return wasteful


def packs_stamp(store: Store) -> int:
    """Changes when a pack comes or goes. An open repository holds on to a deleted pack until it is reopened."""
    with suppress(FileNotFoundError):
        return hash(frozenset(os.listdir(store.repository.git_dir / "objects" / "pack")))
    return 0


def _documents(store: Store, paths: list[str]) -> Iterator[Source]:
    for path in filter(is_searchable, () if store.is_memory_store else paths):
        with suppress(PermissionError), store.checkout.open(path) as file:
            if file and os.fstat(file.fileno()).st_size <= store.settings.max_attachment_size:
                data = file.read()
                yield path, object_id(b"blob", data), partial(bytes, data)


def _age(store: Store, path: str) -> float:
    place = store.checkout.root / path
    for candidate in (place, *place.parents):
        try:
            return time.time() - candidate.lstat().st_ctime
        except OSError:
            continue
    return -1
