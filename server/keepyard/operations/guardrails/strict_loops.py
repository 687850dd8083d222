"""The loop guard when it is `strict`, for a token that has one agent: the third like call is refused."""

import math
from contextlib import suppress

from keepyard.errors import KeepyardError, TooMany
from keepyard.operations.common.call import Invocation, Proceed
from keepyard.operations.common.operation import Effect
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Result
from keepyard.operations.guardrails.recent_calls import MEMORY_SECONDS, Call, Recent, describe, is_alike, opened

WINDOW, REPEATS, BLOCKS_BEFORE_PAUSE, PAUSE_SECONDS = 15, 3, 5, 15


def guard_strictly(invocation: Invocation, proceed: Proceed) -> Result:
    context, operation = invocation.context, invocation.operation
    if operation.effect is not Effect.READ:
        return _guard_write(invocation, proceed)
    # A read is judged afterwards, because it may itself be the first to notice an edit on disk.
    try:
        result = proceed(invocation)
    except KeepyardError as error:
        if error.code < 429:
            _admit(context, describe(invocation, str(error)))
        raise
    _admit(context, describe(invocation, "" if invocation.vault else repr(result.wire())))
    return result


def _guard_write(invocation: Invocation, proceed: Proceed) -> Result:
    call = describe(invocation, "")
    _admit(invocation.context, call)
    try:
        result = proceed(invocation)
    except KeepyardError as error:
        # The error said to try again.
        if error.code >= 429:
            _forget(invocation.context, call)
        raise
    if result.http_status != 202:
        # It may have changed records, or a store that no argument names, so reading again is no repeat.
        with suppress(OSError), opened(invocation.context) as recent:
            recent.lines = [line for line in recent.lines if not Call.of(line).reads]
        if invocation.vault is None:
            _forget(invocation.context, call)
    return result


def _admit(context: Context, call: Call) -> None:
    refusal = None
    # A full disk must not stop reads, so the guard then stands aside.
    with suppress(OSError), opened(context) as recent:
        refusal = _judge(recent, call)
    if refusal:
        raise refusal


def _judge(recent: Recent, call: Call) -> TooMany | None:
    recent.lines, paused = recent.lines[1 - WINDOW :], call.at < recent.paused_until
    related = (Call.of(line) for line in recent.lines if paused or (call.scope or call.identity).encode() in line)
    here = [each for each in related if each.vault == call.vault and call.at - each.at < MEMORY_SECONDS]
    same_state = [each for each in here if each.state == call.state]
    if paused and (same_state or not (call.vault and here)):
        return _pause(recent.paused_until - call.at)
    if sum(each.identity == call.identity for each in same_state) + 1 >= REPEATS:
        message = "You have made this same call twice already, and nothing has changed since."
        remedy = "Use the answer that you have, change the arguments, try another tool, or ask the user."
    elif call.scope and sum(is_alike(each, call) for each in same_state) + 1 >= REPEATS:
        message = "You have searched for nearly these words twice already, and nothing has changed since."
        remedy = (
            "Read the best hits, try quite different words, browse with list_notes or get_backlinks, or ask the user."
        )
    else:
        recent.lines.append(call.line())
        recent.blocks, recent.paused_until = 0, 0
        return None
    recent.blocks += 1
    if recent.blocks < BLOCKS_BEFORE_PAUSE:
        return TooMany(message, hint=remedy, reason="loop_detected", recoverable=True)
    recent.blocks, recent.paused_until = 0, call.at + PAUSE_SECONDS
    return _pause(PAUSE_SECONDS)


def _pause(seconds: float) -> TooMany:
    wait = math.ceil(seconds)
    message = f"You seem to be in a loop, so your calls are paused for {wait} seconds."
    return TooMany(
        message,
        "Tell the user what you are stuck on, or then try another way.",
        "loop_detected",
        recoverable=True,
        retryAfter=wait,
    )


def _forget(context: Context, call: Call) -> None:
    with suppress(OSError), opened(context) as recent:
        recent.lines = [line for line in recent.lines if call.identity.encode() not in line]
