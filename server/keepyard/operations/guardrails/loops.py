"""Tells an MCP client that it is repeating itself, and refuses a runaway.

An agent's parallel workers share a token and a connection, so nothing tells their calls apart from one agent's repeats.
A repeat is therefore answered, until there are more than a crowd of workers would make.
"""

import math
from contextlib import suppress

from keepyard.errors import KeepyardError, TooMany
from keepyard.operations.common.call import Invocation, Proceed
from keepyard.operations.common.operation import Effect
from keepyard.operations.common.services import Notice
from keepyard.operations.common.shapes import Page, Result
from keepyard.operations.guardrails import recent_calls
from keepyard.operations.guardrails.recent_calls import MEMORY_SECONDS, MOST_CALLS, Call, Recent, digest
from keepyard.operations.guardrails.strict_loops import guard_strictly

MOST_RUNNING, MOST_WITHOUT_PROGRESS = 150, 400
COUNTING_SECONDS = 15 * 60
"""The counts start again this often, so an agent that polls every few seconds never reaches them."""

_POLLING = ("check_approval", "report_event", "claim_job", "renew_job", "list_schedules")
_EXEMPT = (*_POLLING, "read_result", "record_observation", "review_observations")
_REPEAT = (
    "This call is a repeat: it was just made with this token, and the answer has not changed. "
    "If you made it yourself, go on with this answer or try another way."
)
_NOTHING_NEW = (
    "This is nearly a repeat: a similar search was just made with this token, and found the same. "
    "If you made it yourself, read the best hits, or try quite different words."
)


def guard_loops(invocation: Invocation, proceed: Proceed) -> Result:
    mode, operation = invocation.context.settings.loop_guard, invocation.operation
    paging = vars(invocation.arguments).get("cursor") or vars(invocation.arguments).get("offset")
    if not (mode and invocation.is_tool_call) or operation.name in _EXEMPT or paging:
        return proceed(invocation)
    if mode == "strict":
        return guard_strictly(invocation, proceed)
    # A call is judged by its answer. A write that lands moves its vault's head, so it is never refused after the fact.
    try:
        result = proceed(invocation)
    except KeepyardError as error:
        # From 429 up, the error said to try again.
        if error.code < 429:
            _count(invocation, digest(str(error)))
        raise
    if operation.effect is not Effect.READ and invocation.vault is None and result.http_status != 202:
        # It wrote to a store that no argument names, so there is no head to show that it had an effect.
        _count(invocation, digest(invocation.context.caller.request_id))
    else:
        # A summary has a new handle each time.
        answer = digest(result.model_dump(exclude={"handle", "expires_at"}))
        paths = sorted(str(getattr(item, "path", "")) for item in result.items) if isinstance(result, Page) else None
        _count(invocation, answer, None if paths is None else digest(paths))
    return result


def _count(invocation: Invocation, answer: str, found: str | None = None) -> None:
    call = recent_calls.describe(invocation, "")._replace(answer=answer, found=found or answer)
    # A full disk must not stop reads, so the guard then stands aside.
    with suppress(OSError), recent_calls.opened(invocation.context) as recent:
        if notice := _judge(recent, call):
            invocation.context.notices.append(Notice(notice))


def _judge(recent: Recent, call: Call) -> str | None:
    """Remember `call`, and return what its caller should be told. Raises if it is a runaway's."""
    lines, key = recent.lines, (call.scope or call.identity).encode()
    progress = Call.of(lines[-1]).progress if lines else 0
    related = [(at, Call.of(line)) for at, line in enumerate(lines) if line.find(key) >= 0]
    current = [
        (at, each)
        for at, each in related
        if (each.vault, each.state) == (call.vault, call.state) and call.at - each.at < MEMORY_SECONDS
    ]
    for at, earlier in current:
        if (earlier.identity, earlier.answer) == (call.identity, call.answer):
            call = _counted(call._replace(progress=progress, since=call.at), earlier, is_latest=at == len(lines) - 1)
            recent.lines = [*lines[:at], *lines[at + 1 :], call.line()]
            return _REPEAT
    recent.lines = [*lines[1 - MOST_CALLS :], call._replace(progress=progress + 1, since=call.at).line()]
    # A sweep over many names may well find nothing again and again, so these are never counted towards a refusal.
    similar = call.scope and any(each.found == call.found and recent_calls.is_alike(each, call) for _, each in current)
    return _NOTHING_NEW if similar else None


def _counted(call: Call, earlier: Call, *, is_latest: bool) -> Call:
    if earlier.progress != call.progress or call.at - earlier.since >= COUNTING_SECONDS:
        return call
    times, running = earlier.times + 1, earlier.running + 1 if is_latest else 1
    if running > MOST_RUNNING or times > MOST_WITHOUT_PROGRESS:
        raise TooMany(
            f"You seem to be in a loop: this call has been made {earlier.times} times, with the same answer.",
            "Tell the user what you are stuck on, or try another way. Other calls still work.",
            "loop_detected",
            recoverable=True,
            retryAfter=math.ceil(earlier.at + MEMORY_SECONDS - call.at),
        )
    return call._replace(since=earlier.since, times=times, running=running)
