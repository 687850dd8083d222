"""Keeps Meilisearch level with git, and says what it has not seen yet."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from keepyard.background import Pace
from keepyard.durable import private_folder
from keepyard.git.heads import head_at
from keepyard.index import meili
from keepyard.index.analysis import IndexConfig
from keepyard.index.meili import Answer, Cursor, Meili, MeiliDown, Scope
from keepyard.index.readers import READERS
from keepyard.index.vectors import searchable_blobs
from keepyard.logs import log, log_failure
from keepyard.operations.common.holders import Holder
from keepyard.operations.common.services import Services
from keepyard.operations.search.changed_vaults import ChangedVaults
from keepyard.paths import is_unicode
from keepyard.vault.creation import Progress
from keepyard.vault.storage import Storage

_BATCH = 500
_PROBE_SECONDS, _QUICK_SECONDS = 3, 0.5
_REST = 5
"""How many times as long as a slow failure took, searches then go without Meilisearch."""


class MeiliIndexer:
    """This process's use of Meilisearch. Made only when one is configured."""

    def __init__(self, services: Services) -> None:
        settings = self._settings = services.settings
        assert settings.meili_url
        # The name is this installation's own, so that several can share one Meilisearch.
        uid = f"keepyard-{services.secret('meili-index').decode()[:12]}"
        key = settings.meili_key.get_secret_value() if settings.meili_key else None
        self.meili = Meili(settings.meili_url, key, uid, settings.meili_timeout)
        self.recipe = f"{meili.LAYOUT} {IndexConfig(settings, '', False, services.wiring[READERS])}"
        self._services = services
        self._locks = settings.data / "locks" / "meili"
        # A search of many vaults asks for each one's folder, and joining paths would be a tenth of its cost.
        self._root = lru_cache(4096)(services.vaults.root)
        self._watch = ChangedVaults(services)
        self._pace = Pace()
        self._synced: dict[str, Cursor] = {}
        self._prepared = self._complained = False
        self._resting_until = self._next_probe = 0.0

    def search(self, scope: Scope, searches: Sequence[dict[str, Any]]) -> Answer | None:
        """None if it cannot answer. After a slow failure it is left alone, so that searches do not all wait."""
        if (started := time.monotonic()) < self._resting_until:
            return None
        try:
            return self.meili.search(scope, searches)
        except MeiliDown:
            now = time.monotonic()
            self._resting_until = now + _REST * (now - started) if now - started > _QUICK_SECONDS else 0
            return None

    def is_level(self, vault_id: str, cursor: Cursor | None) -> bool:
        head = head_at(self._root(vault_id))
        return cursor == (Cursor((head,), self.recipe) if head else None)

    def unseen(self, storage: Storage, cursor: Cursor | None, head: str | None) -> set[str] | None:
        """The paths whose documents may be wrong at `head`. None if none can be trusted."""
        if cursor is None or cursor.recipe != self.recipe or not all(map(storage.repository.has, cursor.commits)):
            return None
        deltas = (delta for commit in cursor.commits for delta in storage.repository.diff(commit, head))
        return {delta.path for delta in deltas if is_unicode(delta.path)}

    def round(self, stopped: Callable[[], bool], rest: Callable[[float], object] = lambda _: None) -> None:
        """Feed the vaults that have changed. After any failure, the next round starts from what Meilisearch has.

        `rest` is asked to wait between vaults once writes keep Meilisearch busy, since each task costs it far more
        than searching a few unseen notes costs the embedded engine.
        """
        try:
            self._round(stopped, rest)
            self._complained = False
        except MeiliDown as error:
            self._prepared = False
            self._watch.sweep_next()
            if not self._complained and not stopped():
                log.warning("Meilisearch cannot be fed, so the embedded engine answers", cause=error.cause)
            self._complained = True

    def sync(self, storage: Storage, stopped: Callable[[], bool], progress: Progress | None = None) -> Cursor | None:
        """Send what has changed in one vault. Its cursor names one commit again only after every task has succeeded."""
        with self._turn(storage.id):
            cursor = self.meili.cursors([storage.id]).get(storage.id)
            head = storage.repository.head()
            unseen = self.unseen(storage, cursor, head)
            if head is None or unseen is None or cursor is None:
                self.meili.wait([self.meili.remove_vault(storage.id)], stopped)
                head, blobs = storage.index.ask(searchable_blobs)
                if head is None:
                    return None
                commits, paths, cursor = [head], list(blobs), None
            else:
                commits, paths = list(cursor.commits), sorted(unseen)
            tasks, sent = [], {head}
            for start in range(0, len(paths), _BATCH):
                batch = paths[start : start + _BATCH]
                # Writes go on meanwhile, so a batch may come from a later commit, which the cursor must own up to.
                commit, documents = storage.index.ask(meili.documents, storage.id, batch)
                sent.add(commit)
                if commit not in commits:
                    commits.append(commit)
                    if cursor:
                        self.meili.wait(
                            [self.meili.set_cursor(storage.id, Cursor(tuple(commits), self.recipe))], stopped
                        )
                if documents:
                    tasks.append(self.meili.add(documents))
                if gone := set(batch) - {document["path"] for document in documents}:
                    tasks.append(self.meili.remove([meili.document_id(storage.id, path) for path in gone]))
                if progress:
                    progress("Feeding Meilisearch", start + len(batch), len(paths))
            self.meili.wait(tasks, stopped)
            done = Cursor(tuple(sorted(sent)), self.recipe)
            # Had Meilisearch been wiped in between, the index would now lack its settings, and this would fail.
            self.meili.cursors([storage.id])
            self.meili.wait([self.meili.set_cursor(storage.id, done)], stopped)
            return done

    def erase(self, vault_id: str) -> None:
        """Return when Meilisearch holds nothing of this vault."""
        with self._turn(vault_id):
            self._remove(vault_id)

    def _remove(self, vault_id: str) -> None:
        try:
            self.meili.wait([self.meili.remove_vault(vault_id)], lambda: False)
        except MeiliDown as error:
            if error.cause != "index_not_found":
                raise
        # Another process's feeder notices by the count of cursors.
        self._next_probe = 0

    def _round(self, stopped: Callable[[], bool], rest: Callable[[float], object]) -> None:
        stores = self._services.vaults
        if not self._prepared:
            self.meili.prepare(stopped)
            self._prepared = True
        if time.monotonic() >= self._next_probe:
            self._next_probe = time.monotonic() + _PROBE_SECONDS
            if self.meili.cursor_count() != len(self._synced):
                self._watch.sweep_next()
        for mark in self._locks.glob("*.doubt"):
            with self._turn(mark.stem):
                self._remove(mark.stem)
                mark.unlink(missing_ok=True)
            self._watch.sweep_next()
        vault_ids, everything = self._watch.look()
        if everything:
            self._synced = self.meili.cursors()
            for gone in [each for each in self._synced.keys() - vault_ids if not stores.root(each).exists()]:
                self.erase(gone)
                del self._synced[gone]
        for vault_id in sorted(vault_ids):
            if stopped() or self.is_level(vault_id, self._synced.get(vault_id)) or not stores.root(vault_id).exists():
                continue
            started, is_update = time.monotonic(), vault_id in self._synced
            try:
                with aside(self._services, vault_id) as storage:
                    if cursor := self.sync(storage, stopped):
                        self._synced[vault_id] = cursor
            except MeiliDown:
                raise
            except Exception as error:
                log_failure("a vault could not be fed to Meilisearch", error, vault=vault_id)
            if is_update:
                rest(self._pace.rest_after(started, time.monotonic()))

    @contextmanager
    def _turn(self, vault_id: str) -> Iterator[None]:
        """Meilisearch cannot be fenced. So whoever finds that it has lost its turn has the vault fed afresh."""
        with self._services.locks.held(f"feed {vault_id}", private_folder(self._locks) / vault_id) as is_held:
            try:
                yield
            finally:
                if not is_held():
                    (self._locks / f"{vault_id}.doubt").touch()


@contextmanager
def aside(services: Services, vault_id: str) -> Iterator[Storage]:
    """A vault that is open only for this block, and pushes none out of the pool."""
    storage = services.vaults.open_aside(vault_id)
    try:
        yield storage
    finally:
        storage.index.close()


def indexer_of(services: Services) -> MeiliIndexer | None:
    return services.part(MeiliIndexer) if services.settings.meili_url else None


def _erase(services: Services, vault_id: str) -> None:
    if indexer := indexer_of(services):
        indexer.erase(vault_id)


HOLDER = Holder(erase=_erase)
