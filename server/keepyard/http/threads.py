"""Where a request gets a worker thread.

Inside a thread a call may wait: for its vault's lock, index or history, for a parser or for a script. Whatever it waits
for, it has taken its turn here first, so no vault and no user can hold more than a small part of the threads.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Protocol, TypeVar

from litestar.types import Receive, Scope

from keepyard.access.credentials import require_still_valid
from keepyard.access.permissions import Access
from keepyard.errors import KeepyardError
from keepyard.http.queueing import Queue, Share, Shares
from keepyard.http.requests import AnyRequest, in_thread, services_of
from keepyard.operations.common.operation import Effect, catalogue
from keepyard.operations.common.services import Context

T = TypeVar("T")
VaultFinder = Callable[[Context], Access]
"""Finds the vault that a request is about."""

PER_KIND, PER_VAULT, PER_USER = 4, 16, 48
"""Threads for one kind of call in one vault, for a whole vault, and for one user in all vaults."""
GROUPED_PER_VAULT = 16
"""Besides those, for writes that are committed together."""
_ANONYMOUS_PER_ROUTE = 8
_FAST_PATH = (Share("fast path", 2),)


class Connection(Protocol):
    @property
    def scope(self) -> Scope: ...

    @property
    def receive(self) -> Receive: ...


def vault_named(vault: object) -> VaultFinder:
    """The vault of that name, or else the caller's default."""
    return lambda context: context.access(vault if isinstance(vault, str) else None)


def vault_in_url(request: AnyRequest) -> str | None:
    found = request.path_params
    if "owner" in found and "name" in found:
        return f"{found['owner']}/{found['name']}"
    return request.query_params.get("vault")


async def in_turn(
    connection: Connection,
    identify: Callable[[], Context],
    find_vault: VaultFinder,
    kind: str,
    work: Callable[[Context], T],
) -> T:
    """Run `work` for the caller that `identify` finds. Call it only once the request's body has been read.

    `kind` is an operation's name or a route. Each has its own line in a vault, so that reads pass writes that wait.
    """
    services = services_of(connection.scope)
    operation = catalogue(services.wiring).get(kind)
    queue, effect = services.part(Queue), operation.effect if operation else Effect.READ
    # A caller who is already known has since sent a body, which may have taken any time.
    at_once = partial(_if_still_valid, work) if "caller" in connection.scope["state"] else work
    if effect is Effect.OBSERVE:
        # It never waits for a vault, and is never refused.
        return await in_thread(lambda: at_once(identify()))
    if queue.fits(_FAST_PATH):
        # Finding the vault first costs a query and a trip to a thread, which a quiet server can do without.
        async with queue.held(_FAST_PATH):
            return await in_thread(lambda: at_once(identify()))
    context, place = await in_thread(partial(_caller_and_vault, identify, find_vault))
    shares: Shares = (Share(("threads", place, kind), PER_KIND), Share(("vault's threads", place), PER_VAULT))
    if operation and operation.grouped:
        shares = (Share(("grouped writes' threads", place), GROUPED_PER_VAULT),)
    shares += (Share(("user's threads", context.caller.user_id), PER_USER),)
    async with queue.held(shares, connection.receive, None if effect is Effect.READ else context.settings.lock_timeout):
        return await in_thread(partial(_if_still_valid, work, context))


async def in_anonymous_turn(request: AnyRequest, work: Callable[[], T]) -> T:
    """For a route that anyone may call. A flood of sign-ins, which wait to be hashed, then holds up only sign-ins."""
    share = Share(("threads", request.method, request.scope["path_template"]), _ANONYMOUS_PER_ROUTE)
    async with services_of(request.scope).part(Queue).held((share,), request.receive):
        return await in_thread(work)


def _if_still_valid(work: Callable[[Context], T], context: Context) -> T:
    require_still_valid(context.database, context.caller, context.now())
    return work(context)


def _caller_and_vault(identify: Callable[[], Context], find_vault: VaultFinder) -> tuple[Context, str | None]:
    """Someone who may not read a vault never joins its line, whose length would tell them that it exists."""
    context = identify()
    with suppress(KeepyardError):
        return context, find_vault(context).record.id
    return context, context.caller.user_id
