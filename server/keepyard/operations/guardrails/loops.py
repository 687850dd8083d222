"""Stops an MCP client that repeats itself while nothing changes.

Each client's recent calls are hashes in one small file in the cache folder. It is never synced, so it costs no disk
write per call, and all the workers of a machine share it.
"""

import fcntl
import hashlib
import json
import math
import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from keepyard.durable import private_folder
from keepyard.errors import KeepyardError, TooMany
from keepyard.formats.terms import query_terms
from keepyard.operations.call import Invocation, Proceed, interceptor
from keepyard.operations.guardrails.tool_calls import is_tool_call, spans_vaults
from keepyard.operations.registry import Effect
from keepyard.operations.services import Context, Services
from keepyard.operations.shapes import Result

WINDOW, REPEATS, OVERLAP = 15, 3, 0.5
MEMORY_SECONDS, BLOCKS_BEFORE_PAUSE, PAUSE_SECONDS = 120, 5, 15

_POLLING = ("check_approval", "report_event", "claim_job", "renew_job", "list_schedules")
_EXEMPT = (*_POLLING, "read_result", "record_observation", "review_observations")
_SEARCHES = ("search", "recall_memory")
_JOINT = re.compile(r"(?<=[^\W_])[-./:_](?=\d)|(?<=\d)[-./:_](?=[^\W_])")
"""Inside a date, a version or a ticket's number, each of which is one word."""
_MOST_WORDS = 64
_FILE_BYTES = 1 << 15


class _Call(NamedTuple):
    at: float
    vault: str
    state: str
    """What the call depended on. Calls made under different states are not repeats."""
    identity: str
    scope: str
    """For a search, all of it but the query."""
    words: list[int]
    reads: bool = False


@dataclass
class _Recent:
    lines: list[str] = field(default_factory=list)
    """One call each, as JSON. Few are ever parsed, since most calls are like no earlier one."""
    blocks: int = 0
    """In a row."""
    paused_until: float = 0


@interceptor(100)
def guard_loops(invocation: Invocation, proceed: Proceed) -> Result:
    context, operation = invocation.context, invocation.operation
    paging = getattr(invocation.arguments, "cursor", None) or getattr(invocation.arguments, "offset", None)
    if not (context.settings.loop_guard and is_tool_call(invocation)) or operation.name in _EXEMPT or paging:
        return proceed(invocation)
    if operation.effect is not Effect.READ:
        return _guard_write(invocation, proceed)
    # A read is judged afterwards, because it may itself be the first to notice an edit on disk.
    try:
        result = proceed(invocation)
    except KeepyardError as error:
        if error.code < 429:
            _admit(context, _describe(invocation, str(error)))
        raise
    _admit(context, _describe(invocation, "" if invocation.vault else repr(result.wire())))
    return result


def _guard_write(invocation: Invocation, proceed: Proceed) -> Result:
    call = _describe(invocation, "")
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
        with suppress(OSError), _recent(invocation.context) as recent:
            recent.lines = [line for line in recent.lines if not _Call(*json.loads(line)).reads]
        if invocation.vault is None:
            _forget(invocation.context, call)
    return result


def _describe(invocation: Invocation, outcome: str) -> _Call:
    context, name, vault = invocation.context, invocation.operation.name, invocation.vault
    arguments = {key: value for key, value in invocation.arguments.model_dump().items() if key != "vault" or not vault}
    is_search = invocation.operation.tool_name in _SEARCHES and "query" in arguments
    if is_search and spans_vaults(invocation):
        state = _digest([context.open(access).head() for access in context.reachable()])
    else:
        state = (vault.head() or "") if vault else _digest(outcome)
    scope, words = "", []
    if is_search:
        scope = _digest(name, {key: value for key, value in arguments.items() if key not in ("query", "limit")})
        terms = query_terms(_JOINT.sub("x", arguments["query"]))
        words = sorted({zlib.crc32(term.encode()) for term in terms})[:_MOST_WORDS]
    place = vault.record.id if vault else ""
    reads = invocation.operation.effect is Effect.READ
    return _Call(context.now().timestamp(), place, state, _digest(name, arguments), scope, words, reads)


def _admit(context: Context, call: _Call) -> None:
    refusal = None
    # A full disk must not stop reads, so the guard then stands aside.
    with suppress(OSError), _recent(context) as recent:
        refusal = _judge(recent, call)
    if refusal:
        raise refusal


def _judge(recent: _Recent, call: _Call) -> TooMany | None:
    recent.lines, paused = recent.lines[1 - WINDOW :], call.at < recent.paused_until
    related = (_Call(*json.loads(line)) for line in recent.lines if paused or (call.scope or call.identity) in line)
    here = [each for each in related if each.vault == call.vault and call.at - each.at < MEMORY_SECONDS]
    same_state = [each for each in here if each.state == call.state]
    if paused and (same_state or not (call.vault and here)):
        return _pause(recent.paused_until - call.at)
    if sum(each.identity == call.identity for each in same_state) + 1 >= REPEATS:
        message = "You have made this same call twice already, and nothing has changed since."
        remedy = "Use the answer that you have, change the arguments, try another tool, or ask the user."
    elif call.scope and sum(_is_alike(each, call) for each in same_state) + 1 >= REPEATS:
        message = "You have searched for nearly these words twice already, and nothing has changed since."
        remedy = (
            "Read the best hits, try quite different words, browse with list_notes or get_backlinks, or ask the user."
        )
    else:
        recent.lines.append(json.dumps(call))
        recent.blocks, recent.paused_until = 0, 0
        return None
    recent.blocks += 1
    if recent.blocks < BLOCKS_BEFORE_PAUSE:
        return TooMany(message, remedy, recoverable=True)
    recent.blocks, recent.paused_until = 0, call.at + PAUSE_SECONDS
    return _pause(PAUSE_SECONDS)


def _pause(seconds: float) -> TooMany:
    wait = math.ceil(seconds)
    message = f"You seem to be in a loop, so your calls are paused for {wait} seconds."
    return TooMany(
        message, "Tell the user what you are stuck on, or then try another way.", recoverable=True, retryAfter=wait
    )


def _is_alike(one: _Call, other: _Call) -> bool:
    words, others = set(one.words), set(other.words)
    return one.scope == other.scope and len(words & others) > OVERLAP * len(words | others)


def _forget(context: Context, call: _Call) -> None:
    with suppress(OSError), _recent(context) as recent:
        recent.lines = [line for line in recent.lines if call.identity not in line]


def _folder(services: Services) -> Path:
    return services.settings.cache_folder / "loops"


@contextmanager
def _recent(context: Context) -> Iterator[_Recent]:
    caller, folder = context.caller, context.services.part(_folder)
    name = f"{folder}/{_digest(caller.token and caller.token.id, caller.client)}"
    try:
        descriptor = os.open(name, os.O_RDWR | os.O_CREAT, 0o600)
    except FileNotFoundError:
        private_folder(folder)
        descriptor = os.open(name, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        recent = _parsed(os.pread(descriptor, _FILE_BYTES, 0))
        yield recent
        body = "\n".join([f"{recent.blocks} {recent.paused_until}", *recent.lines]).encode()
        # Truncating would make some file systems flush, so a zero marks where the old bytes start.
        os.pwrite(descriptor, b"%08x%s\0" % (zlib.crc32(body), body), 0)
    finally:
        os.close(descriptor)


def _parsed(stored: bytes) -> _Recent:
    """A new file is empty, and one that a power cut tore fails its checksum."""
    body = stored[8:].partition(b"\0")[0]
    if not body or stored[:8] != b"%08x" % zlib.crc32(body):
        return _Recent()
    first, *lines = body.decode().split("\n")
    blocks, until = first.split()
    return _Recent(lines, int(blocks), float(until))


def forget_idle(services: Services) -> None:
    for file in _folder(services).glob("*"):
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > 2 * MEMORY_SECONDS:
                file.unlink()


def _digest(*parts: object) -> str:
    return hashlib.blake2s(repr(parts).encode(), digest_size=10).hexdigest()
