"""Audits what no transaction of its own records: reads, refusals, and when tokens and memories were last used."""

import re
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from keepyard.access.caller import Caller, one_line
from keepyard.access.permissions import aimed_at
from keepyard.db import audit, memory_records, sign_in, tokens
from keepyard.db.audit import Event
from keepyard.errors import Forbidden, NotFound
from keepyard.formats.credentials import credentials_in
from keepyard.logs import log_failure
from keepyard.operations.common.call import Outcome
from keepyard.operations.common.operation import Effect, Operation
from keepyard.operations.common.services import Context, Services
from keepyard.vault.kinds import VAULT_KINDS

_BATCH_SECONDS = 2
_MOST_WAITING = 100_000
_MOST_KINDS_A_MINUTE = 1000
_BROWSING_SECONDS = 600
_WHICH = ("id", "commit", "version", "as_of")
"""Beside a path, the arguments that say which thing is read."""


class AuditBuffer:
    """Rows that wait for the next batch. A crash loses at most the last few seconds of them."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._events: deque[tuple[Event, bool]] = deque(maxlen=_MOST_WAITING)
        self._used: dict[str, datetime] = {}
        self._seen: dict[str, sign_in.Seen] = {}
        self._recalled: dict[tuple[str, str], datetime] = {}
        self._minute, self._repeated = 0, set[tuple[Any, ...]]()
        self._period, self._browsed = 0, set[tuple[str | None, ...]]()
        self._timer: threading.Timer | None = None
        self._closed = False
        self._guard, self._writing = threading.Lock(), threading.Lock()

    def add(self, event: Event, *, routine: bool = True) -> None:
        """A routine row goes after the retention period."""
        with self._guard:
            self._events.append((event, routine))
            self._schedule()

    def add_repeating(self, caller: Caller, action: str, **detail: str) -> None:
        """A refusal that costs its sender nothing to repeat, so each kind is recorded once a minute."""
        now = self._services.clock()
        kind = (action, caller.user_id, caller.token and caller.token.id, *detail.values())
        with self._guard:
            if (minute := int(now.timestamp() // 60)) != self._minute:
                self._minute, self._repeated = minute, set()
            if kind in self._repeated or len(self._repeated) >= _MOST_KINDS_A_MINUTE:
                return
            self._repeated.add(kind)
        self.add(caller.event(now, action, outcome="refused", detail=detail))

    def add_browsed(self, session: str, event: Event, which: str) -> None:
        """A page takes many reads, so its first stands for it. Nor does a browser add a row by repeating itself."""
        page, read = (
            (event.request_id, event.vault_id),
            (session, event.action, event.vault_id, event.detail.get("path"), which),
        )
        with self._guard:
            period = int(event.at.timestamp() // _BROWSING_SECONDS)
            if period != self._period or len(self._browsed) >= _MOST_WAITING:
                self._period, self._browsed = period, set()
            if page in self._browsed:
                return
            is_new = read not in self._browsed
            self._browsed |= {page, (event.request_id, None), read}
        if is_new:
            self.add(event)

    def note_use(self, caller: Caller) -> None:
        if caller.token:
            with self._guard:
                self._used[caller.token.id] = self._services.clock()
                self._schedule()

    def note_seen(self, session: str, seen: sign_in.Seen) -> None:
        with self._guard:
            self._seen[session] = seen
            self._schedule()

    def note_recalls(self, memories: Iterable[tuple[str, str]]) -> None:
        """Each is a vault's id and a path."""
        if recalled := dict.fromkeys(memories, self._services.clock()):
            with self._guard:
                self._recalled |= recalled
                self._schedule()

    def flush(self) -> None:
        """Write what is waiting. If the database is down, it waits on."""
        with self._writing:
            with self._guard:
                events, used, self._used = list(self._events), self._used, {}
                recalled, self._recalled = self._recalled, {}
                seen, self._seen = self._seen, {}
                self._events.clear()
            if not (events or used or recalled or seen):
                return
            try:
                with self._services.database.write() as connection:
                    audit.add_many(connection, events)
                    # In one order on every worker, so that two batches cannot deadlock.
                    for token_id, at in sorted(used.items()):
                        tokens.mark_used(connection, token_id, at)
                    memory_records.add_recalls(connection, recalled)
                    for session, sighting in sorted(seen.items()):
                        sign_in.mark_seen(connection, session, sighting)
            except Exception as error:
                log_failure("audit rows are waiting for the database", error)
                with self._guard:
                    self._events.extendleft(reversed(events))
                    self._used, self._recalled = used | self._used, recalled | self._recalled
                    self._seen = seen | self._seen
                    self._schedule()

    def close(self) -> None:
        with self._guard:
            self._closed = True
            if self._timer:
                self._timer.cancel()
        self.flush()

    def _schedule(self) -> None:
        if self._timer is None and not self._closed:
            self._timer = threading.Timer(_BATCH_SECONDS, self._on_time)
            self._timer.daemon = True
            self._timer.start()

    def _on_time(self) -> None:
        with self._guard:
            self._timer = None
        self.flush()


@contextmanager
def refusals_audited(context: Context, action: str, vault: str) -> Iterator[None]:
    """For an adapter that checks rights on the vault of this name itself. `call` records its own refusals."""
    try:
        yield
    except (Forbidden, NotFound) as error:
        with context.database.read() as connection:
            vault_id = aimed_at(connection, context.caller, vault)
        trail = context.services.part(AuditBuffer)
        trail.add(context.caller.event(context.now(), action, vault_id, outcome="refused", detail={"code": error.code}))
        trail.flush()
        raise


def record_call(outcome: Outcome) -> None:
    context, operation, error = outcome.context, outcome.operation, outcome.error
    if outcome.invocation and operation.effect is Effect.READ and isinstance(error, context.expected_errors):
        error = None
    # A stray `vault` must not move an account's row out of its user's sight, which would show that the vault exists.
    known = operation.arguments.model_fields
    given = {name: value for name, value in dict(outcome.given).items() if name in known}
    vault_id, detail = outcome.vault_id, dict[str, Any]()
    for kind in context.wiring[VAULT_KINDS] if vault_id is None else ():
        if isinstance(named := given.get(kind.name), str) and re.fullmatch(f"{kind.id_prefix}_[0-9a-f]{{16}}", named):
            vault_id = named
    if error is None:
        reading = operation.effect is Effect.READ and (context.settings.audit_reads or context.caller.is_shell)
        if not (reading or operation.effect is Effect.RUN) or (context.caller.is_shell and not vault_id):
            return
    else:
        detail["code"] = error.code
        name = given.get("vault")
        if vault_id is None and error.code < 500 and (operation.role or name):
            with context.database.read() as connection:
                vault_id = aimed_at(connection, context.caller, name if isinstance(name, str) else None)
    # Other arguments, a query among them, may quote a note.
    if vault_id and isinstance(path := given.get("path"), str) and not any(credentials_in(path[:4096])):
        detail["path"] = one_line(path, 1024)
    result = "ok" if error is None else "failed" if error.code in (500, 503) else "refused"
    trail = context.services.part(AuditBuffer)
    event = context.caller.event(context.now(), operation.name, vault_id, outcome=result, detail=detail)
    if error is None and operation.effect is Effect.READ and context.caller.session:
        trail.add_browsed(context.caller.session, event, repr([given.get(name) for name in _WHICH])[:512])
    else:
        trail.add(event, routine=_is_routine(context, operation, failed=error is not None))
    # A hidden vault and an absent one both take this path, so the time taken does not tell them apart.
    if error and (error.code == 403 or (error.code == 404 and outcome.invocation is None)):
        trail.flush()


def _is_routine(context: Context, operation: Operation[Any, Any], *, failed: bool) -> bool:
    """Not what the shell did, nor a program that ran, nor a try at changing access, approving or purging."""
    if context.caller.is_shell:
        return False
    return operation.effect is Effect.READ or (
        failed and operation.effect is not Effect.MANAGE and not operation.human_only
    )
