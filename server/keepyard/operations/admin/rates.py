"""How fast one token may call, over all workers and machines.

Its allowance is a row that holds a minute's requests and refills evenly. A worker draws from it in batches, so that few
requests touch the database. What workers have drawn and not yet spent is all that a token can exceed its limit by.
"""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from datetime import datetime

from keepyard.db import allowances
from keepyard.db.allowances import Allowance
from keepyard.errors import TooMany
from keepyard.logs import log_failure
from keepyard.operations.common.audit_trail import AuditBuffer
from keepyard.operations.common.services import Context, Services

_MINUTE = 60
_BATCHES = 50
"""In a minute's allowance."""
_PATIENCE_SECONDS, _ALONE_SECONDS = 1, 5
"""How long a request waits for the database, and how long the worker then counts without it."""

Drawn = tuple[int, Allowance]
"""The requests that a worker got, and what it left."""


@dataclass(slots=True)
class _Share:
    """One token's, in this worker."""

    last_seen: Allowance
    in_hand: int = 0
    guard: threading.Lock = field(default_factory=threading.Lock)


class Rates:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._limit = services.settings.rate_limit
        self._batch = max(1, self._limit // _BATCHES)
        self._shares: dict[str, _Share] = {}
        # A read never waits for a writer or a disk, so drawing is left to threads that a request can give up on.
        self._drawers = ThreadPoolExecutor(4, "rates")
        self._given_up: Future[Drawn] | None = None
        self._alone_until = 0.0

    def take(self, token_id: str) -> float:
        """0 if the request may go ahead, or else the seconds until one may."""
        if (share := self._shares.get(token_id)) is None:
            share = self._shares.setdefault(token_id, _Share(Allowance(token_id, self._limit, self._services.clock())))
        with share.guard:
            if not share.in_hand:
                now = self._services.clock()
                # Asking before a whole batch has come in would cost a token at its limit a write for each request.
                if share.last_seen.requests < 1 and (wait := self._until_batch(share.last_seen, now)):
                    return wait
                share.in_hand, share.last_seen = self._draw(share.last_seen, now)
                if not share.in_hand:
                    return self._until_batch(share.last_seen, now)
            share.in_hand -= 1
        return 0

    def close(self) -> None:
        self._drawers.shutdown(wait=False, cancel_futures=True)

    def _draw(self, last_seen: Allowance, now: datetime) -> Drawn:
        """While the database fails or lags, each worker goes on by itself from what it last saw there."""
        if time.monotonic() >= self._alone_until and (self._given_up is None or self._given_up.done()):
            drawing = self._drawers.submit(self._draw_shared, last_seen, now)
            try:
                return drawing.result(_PATIENCE_SECONDS)
            except Exception as error:
                log_failure("this worker counts requests by itself until the database answers", error)
                self._alone_until = time.monotonic() + _ALONE_SECONDS
                if not drawing.cancel():
                    self._given_up = drawing
        return self._less_a_batch(last_seen, now)

    def _draw_shared(self, last_seen: Allowance, now: datetime) -> Drawn:
        with self._services.database.write() as connection:
            count, left = self._less_a_batch(allowances.locked(connection, last_seen), now)
            allowances.store(connection, left)
        return count, left

    def _less_a_batch(self, allowance: Allowance, now: datetime) -> Drawn:
        allowance = self._refilled(allowance, now)
        count = min(self._batch, int(allowance.requests))
        return count, replace(allowance, requests=allowance.requests - count)

    def _until_batch(self, allowance: Allowance, now: datetime) -> float:
        # After a clock is set back, the time that was seen lies ahead, and only a draw mends that.
        if (allowance.at - now).total_seconds() > _MINUTE:
            return 0
        return max(0, self._batch - self._refilled(allowance, now).requests) * _MINUTE / self._limit

    def _refilled(self, allowance: Allowance, now: datetime) -> Allowance:
        passed = (now - allowance.at).total_seconds()
        requests = min(self._limit, allowance.requests + max(0, passed) * self._limit / _MINUTE)
        # Machines' clocks differ a little, and going back to the slower one would count the same seconds twice.
        return Allowance(allowance.token_id, requests, allowance.at if -_MINUTE <= passed < 0 else now)


def count_request(context: Context, spared: Callable[[], bool] = lambda: False) -> None:
    """Refuse a request past its token's limit, unless `spared` then says that it must not be lost. It may block."""
    token, limit = context.caller.token, context.settings.rate_limit
    if not (token and limit):
        return
    wait = math.ceil(context.services.part(Rates).take(token.id))
    if wait and not spared():
        context.services.part(AuditBuffer).add_repeating(context.caller, "rate_limit")
        message = f"This token has passed its limit of {limit} requests a minute (rate_limit)."
        raise TooMany(message, f"Try again in {wait} s.", retryAfter=wait)
