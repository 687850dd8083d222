"""Remembers how much of the main branch a client has, so that it will send a push although the branch has moved on.

A client gives up unless the tip that the server names is in its own history. Which tip is named decides only whether it
tries: what lands is worked out from the real branch, so a wrong or lost record costs one more pull and nothing else.
"""

import hashlib
import re
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import IO

from keepyard.db import clone_positions
from keepyard.db.clone_positions import Holder, Position
from keepyard.git import refs
from keepyard.git.originals import Originals, SortedCopies
from keepyard.git.quarantine import quarantine
from keepyard.git.repository import Repository
from keepyard.logs import log_failure
from keepyard.vault import pushing
from keepyard.vault.handle import Vault
from keepyard.vault.pushing import Update

_ACTIVE = timedelta(minutes=5)
"""For this long after a fetch, a device is expected to push."""
_KEPT = 32
_MOST_PHONES = 4

Version = tuple[int, ...]
_FINDS_MERGE_BASES = (1, 45, 16)
"""From this version of isomorphic-git on, it is known to find the right one."""


@dataclass(frozen=True, slots=True)
class Fetch:
    """One round of a fetch."""

    wants: Collection[str]
    haves: Collection[str]
    is_last: bool
    is_shallow: bool
    isomorphic_git: Version | None


@dataclass(frozen=True, slots=True)
class Offer:
    """What a client is told before it pushes."""

    refs: dict[str, str]
    shared: list[str]
    """Commits of the vault that it is likely to have, and need not send."""


class Clones:
    """The clones of one vault that use one token and one program. Requests do not tell them apart."""

    def __init__(self, vault: Vault) -> None:
        caller = vault.access.caller
        assert caller.token
        # Without its version, a program stays the same through an update.
        program = hashlib.sha256(re.sub(r"[\d._]", "", caller.client or "").encode(errors="replace")).hexdigest()[:16]
        self._vault, self._storage = vault, vault.storage
        self._holder = Holder(vault.record.id, caller.token.id, program)
        # These go by the user, since a phone that has them still needs them when its token is replaced.
        client, lock = f"{caller.user_id}-{program}", partial(vault.storage.locked_for, "originals")
        self._originals = Originals(vault.storage.repository, vault.storage.state, client, lock)

    def repository(self) -> Repository:
        """What they fetch from."""
        return self._originals.open() or self._storage.repository

    def caught_up(self) -> Repository:
        """The same, when its refs are about to be listed for a fetch."""
        repository = self._originals.open(catch_up=True) or self._storage.repository
        tips = [row.commit_id for row in self._rows() if row.clones and row.takes_nearest][:_MOST_PHONES]
        live = refs.within(repository, repository.head(), tips)
        # The newest comes last, since a way back to an older commit would mislead the clone that has the newer one.
        for tip in filter(live.__contains__, reversed(tips)):
            if (head := repository.head()) and not refs.is_nearest(repository, head, tip):
                self._originals.lead_back_to(tip)
                repository = self.repository()
        return repository

    def listed(self, tip: str) -> None:
        """One of them has been told the branch's tip. If it has that already, nothing more will be heard."""
        with self._best_effort(), self._storage.database.write() as connection:
            clone_positions.note(connection, self._holder, tip, self._storage.clock())
            older = clone_positions.of(connection, self._holder)[_KEPT:]
            clone_positions.forget(connection, self._holder, [row.commit_id for row in older if not self._active(row)])

    def fetched(self, fetch: Fetch) -> None:
        """The newest commit that the fetcher has says which of the clones is moving on."""
        with self._best_effort(), self._storage.database.write() as connection:
            known = [row.commit_id for row in clone_positions.of(connection, self._holder)]
            new, old = (next((each for each in known if each in side), None) for side in (fetch.wants, fetch.haves))
            if new and (old or fetch.is_last):
                takes_nearest = _takes_nearest(fetch.isomorphic_git)
                clone_positions.move(connection, self._holder, old, new, takes_nearest=takes_nearest)
            if new and fetch.is_shallow:
                # That clone lacks the earlier commits, so none of them may be offered.
                clone_positions.forget(connection, self._holder, known[known.index(new) + 1 :])

    def offer(self) -> Offer:
        """The main branch is shown at the newest commit that every active clone has."""
        repository = self.repository()
        listing, main = refs.listing(repository), pushing.main_branch(repository)
        rows = self._rows()
        # A commit that a purge has retired is no longer on the branch.
        live = refs.within(repository, listing.get(main), [row.commit_id for row in rows])
        rows = [row for row in rows if row.commit_id in live]
        tips = [row.commit_id for row in rows if row is rows[0] or (row.clones and self._active(row))]
        if tips:
            listing[main] = refs.common_ancestor(repository, tips) or tips[0]
        return Offer(listing, [row.commit_id for row in rows[:_KEPT]])

    def push(self, updates: list[Update], pack: IO[bytes] | None, isomorphic_git: Version | None) -> bool:
        """Returns whether the main branch has commits that the pusher lacks."""
        main = pushing.main_branch(self._storage.repository)
        tip = next((update.new for update in updates if update.ref == main), None)
        # No other program gets originals, since they are served to every clone that shares its user and name.
        if (own := self._originals.open()) or isomorphic_git:
            is_behind = self._push_copies(own, updates, pack, tip)
        else:
            is_behind = pushing.receive(self._vault, updates, pack)
        if tip:
            with self._best_effort():
                self._pushed(tip, isomorphic_git)
        return is_behind

    def _push_copies(
        self, own: Repository | None, updates: list[Update], pack: IO[bytes] | None, tip: str | None
    ) -> bool:
        """Push these commits, or copies where git would reject them. They pass every rule, as any push does."""
        storage, tips = self._storage, [update.new for update in updates if update.new]
        source = own or storage.repository
        with quarantine(source, storage.scratch()) as held, tempfile.TemporaryFile(dir=storage.scratch()) as repacked:
            if pack and tips:
                held.receive(pack, tips, storage.settings.max_attachment_size, any_order=True)
            aliases, limit = self._originals.aliases(), storage.settings.max_push_size
            copies = SortedCopies(storage.repository, held.view(), held.batch(), aliases, limit)
            copies.copy(held.new_commits(tips))
            updates = [Update(update.ref, copies.of(update.old), copies.of(update.new)) for update in updates]
            tips = [update.new for update in updates if update.new]
            held.write_pack(tips, refs.listing(storage.repository).values(), repacked)
            repacked.seek(0)
            is_behind = pushing.receive(self._vault, updates, repacked)
            if own or copies.commits:
                with self._best_effort():
                    self._originals.keep(copies, tip)
        return is_behind

    def _pushed(self, tip: str, isomorphic_git: Version | None) -> None:
        known = [row.commit_id for row in self._rows()]
        behind = refs.within(self.repository(), tip, known)
        old = next((commit for commit in known if commit in behind), None)
        with self._storage.database.write() as connection:
            clone_positions.note(connection, self._holder, tip, self._storage.clock())
            clone_positions.move(connection, self._holder, old, tip, takes_nearest=_takes_nearest(isomorphic_git))

    def _rows(self) -> list[Position]:
        with self._storage.database.read() as connection:
            return clone_positions.of(connection, self._holder)

    def _active(self, row: Position) -> bool:
        return self._storage.clock() - row.at < _ACTIVE

    @contextmanager
    def _best_effort(self) -> Iterator[None]:
        """A full disk must not stop a clone, and a push that has landed is never reported as failed."""
        try:
            yield
        except Exception as error:
            log_failure("a clone's position was not recorded", error, vault=self._storage.id)


def _takes_nearest(isomorphic_git: Version | None) -> bool:
    return isomorphic_git is not None and isomorphic_git < _FINDS_MERGE_BASES
