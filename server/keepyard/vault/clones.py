"""Remembers how much of the main branch a client has, so that it will send a push although the branch has moved on.

A client gives up unless the tip that the server names is in its own history. Which tip is named decides only whether it
tries: what lands is worked out from the real branch, so a wrong or lost record costs one more pull and nothing else.
"""

import hashlib
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property
from typing import IO

from keepyard.db import clone_positions
from keepyard.db.clone_positions import Holder, Position
from keepyard.errors import KeepyardError
from keepyard.git import refs
from keepyard.git.repository import Repository
from keepyard.logs import log_failure
from keepyard.vault import pushing
from keepyard.vault.handle import Vault
from keepyard.vault.pushing import Update

_ACTIVE = timedelta(minutes=5)
"""For this long after a fetch, a device is expected to push."""
_KEPT = 32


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

    @cached_property
    def repository(self) -> Repository:
        """What they fetch from."""
        return self._storage.repository

    def listed(self, tip: str) -> None:
        """One of them has been told the branch's tip. If it has that already, nothing more will be heard."""
        if not self._may_push():
            return
        with self._best_effort(), self._storage.database.write() as connection:
            clone_positions.note(connection, self._holder, tip, self._storage.clock())
            older = clone_positions.of(connection, self._holder)[_KEPT:]
            clone_positions.forget(connection, self._holder, [row.commit_id for row in older if not self._active(row)])

    def fetched(self, wants: Collection[str], haves: Collection[str], *, is_last: bool, is_shallow: bool) -> None:
        """One round of a fetch. The newest commit that it has says which of the clones is moving on."""
        if not self._may_push():
            return
        with self._best_effort(), self._storage.database.write() as connection:
            known = [row.commit_id for row in clone_positions.of(connection, self._holder)]
            new, old = (next((commit for commit in known if commit in side), None) for side in (wants, haves))
            if new and (old or is_last):
                clone_positions.move(connection, self._holder, old, new)
            if new and is_shallow:
                # That clone lacks the earlier commits, so none of them may be offered.
                clone_positions.forget(connection, self._holder, known[known.index(new) + 1 :])

    def offer(self) -> Offer:
        """The main branch is shown at the newest commit that every active clone has."""
        repository = self.repository
        listing, main = refs.listing(repository), pushing.main_branch(repository)
        rows = self._rows()
        # A commit that a purge has retired is no longer on the branch.
        live = refs.within(repository, listing.get(main), [row.commit_id for row in rows])
        rows = [row for row in rows if row.commit_id in live]
        tips = [row.commit_id for row in rows if row is rows[0] or (row.clones and self._active(row))]
        if tips:
            listing[main] = refs.common_ancestor(repository, tips) or tips[0]
        return Offer(listing, [row.commit_id for row in rows[:_KEPT]])

    def push(self, updates: list[Update], pack: IO[bytes] | None) -> bool:
        """Whether the main branch now has commits that the pusher lacks."""
        is_behind = pushing.receive(self._vault, updates, pack)
        main = pushing.main_branch(self._storage.repository)
        if tip := next((update.new for update in updates if update.ref == main), None):
            with self._best_effort():
                self._pushed(tip)
        return is_behind

    def _pushed(self, tip: str) -> None:
        old = next((row.commit_id for row in self._rows() if self.repository.reaches(tip, row.commit_id)), None)
        with self._storage.database.write() as connection:
            clone_positions.note(connection, self._holder, tip, self._storage.clock())
            clone_positions.move(connection, self._holder, old, tip)

    def _rows(self) -> list[Position]:
        with self._storage.database.read() as connection:
            return clone_positions.of(connection, self._holder)

    def _active(self, row: Position) -> bool:
        return self._storage.clock() - row.at < _ACTIVE

    def _may_push(self) -> bool:
        try:
            pushing.require_pushable(self._vault)
        except KeepyardError:
            return False
        return True

    @contextmanager
    def _best_effort(self) -> Iterator[None]:
        """A full disk must not stop a clone, and a push that has landed is never reported as failed."""
        try:
            yield
        except Exception as error:
            log_failure("a clone's position was not recorded", error, vault=self._storage.id)
