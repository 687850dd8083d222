"""Work that keeps a vault in order between requests."""

import time

from keepyard.git.staging import survey
from keepyard.vault import landing
from keepyard.vault.store import Store

SETTLE_SECONDS = 1.0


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
    if not differing:
        return True
    ages = [_age(store, path) for path in differing]
    # An editor may save by deleting and then writing, so a deletion waits for its folder to be quiet.
    settled = [path for path, age in zip(differing, ages, strict=True) if not 0 <= age < settle]
    if settled:
        with landing.locked(store):
            committed = landing.commit_outside_edits(store, settled)
        if committed:
            survey(store.repository, committed, store.state)
            store.set_mark("surveyed", committed)
            store.index.refresh()
    return len(settled) == len(differing)


def _age(store: Store, path: str) -> float:
    place = store.checkout.root / path
    for candidate in (place, *place.parents):
        try:
            return time.time() - candidate.lstat().st_ctime
        except OSError:
            continue
    return -1
