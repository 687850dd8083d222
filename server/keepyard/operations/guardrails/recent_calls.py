"""What the loop guard remembers of each client's recent calls.

They are hashes in one small file in the cache folder. It is never synced, so it costs no disk write per call, and all
the workers of a machine share it.
"""

import fcntl
import hashlib
import os
import re
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import pydantic_core

from keepyard.durable import private_folder
from keepyard.formats.terms import query_terms
from keepyard.git.heads import head_at
from keepyard.operations.common.call import Invocation
from keepyard.operations.common.operation import Effect
from keepyard.operations.common.services import Context, Services

MEMORY_SECONDS = 120
MOST_CALLS = 60
"""As many as surely fit in the file."""

_OVERLAP = 0.5
_SEARCHES = ("search", "recall_memory")
_JOINT = re.compile(r"(?<=[^\W_])[-./:_](?=\d)|(?<=\d)[-./:_](?=[^\W_])")
"""Inside a date, a version or a ticket's number, each of which is one word."""
_MOST_WORDS = 64
_FILE_BYTES = 1 << 16


class Call(NamedTuple):
    at: float
    vault: str
    state: str
    """What the call depended on. Calls made under different states are not repeats."""
    identity: str
    scope: str
    """For a search, all of it but the query."""
    words: list[int]
    reads: bool = False
    answer: str = ""
    found: str = ""
    """For a search, which notes it gave."""
    progress: int = 0
    """How many of the client's calls had been new, when this one was last made."""
    since: float = 0
    """When the two counts below began."""
    times: int = 1
    """How often it has been made with no new call in between."""
    running: int = 1
    """How often with no other call at all in between."""

    @classmethod
    def of(cls, line: bytes) -> "Call":
        return cls(*pydantic_core.from_json(line))

    def line(self) -> bytes:
        return pydantic_core.to_json(self)


@dataclass
class Recent:
    lines: list[bytes] = field(default_factory=list)
    """One call each, as JSON. Few are ever parsed, since most calls are like no earlier one."""
    blocks: int = 0
    """In a row."""
    paused_until: float = 0


def describe(invocation: Invocation, outcome: str) -> Call:
    context, name, vault = invocation.context, invocation.operation.name, invocation.vault
    arguments = {key: value for key, value in invocation.arguments.model_dump().items() if key != "vault" or not vault}
    is_search = invocation.operation.tool_name in _SEARCHES and "query" in arguments
    if (is_search or vault) and invocation.spans_vaults:
        state = digest([head_at(context.services.vaults.root(access.record.id)) for access in context.reachable()])
    else:
        state = (vault.head() or "") if vault else digest(outcome)
    scope, words = "", []
    if is_search:
        scope = digest(name, {key: value for key, value in arguments.items() if key not in ("query", "limit")})
        terms = query_terms(_JOINT.sub("x", arguments["query"]))
        words = sorted({zlib.crc32(term.encode()) for term in terms})[:_MOST_WORDS]
    place = vault.record.id if vault else ""
    reads = invocation.operation.effect is Effect.READ
    return Call(context.now().timestamp(), place, state, digest(name, arguments), scope, words, reads)


def is_alike(one: Call, other: Call) -> bool:
    words, others = set(one.words), set(other.words)
    return one.scope == other.scope and len(words & others) > _OVERLAP * len(words | others)


def _folder(services: Services) -> Path:
    return services.settings.cache_folder / "loops"


@contextmanager
def opened(context: Context) -> Iterator[Recent]:
    caller, folder = context.caller, context.services.part(_folder)
    name = f"{folder}/{digest(caller.token and caller.token.id, caller.client)}"
    try:
        descriptor = os.open(name, os.O_RDWR | os.O_CREAT, 0o600)
    except FileNotFoundError:
        private_folder(folder)
        descriptor = os.open(name, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        recent = _parsed(os.pread(descriptor, _FILE_BYTES, 0))
        yield recent
        body = b"\n".join([b"%d %r" % (recent.blocks, recent.paused_until), *recent.lines])
        # Truncating would make some file systems flush, so a zero marks where the old bytes start.
        os.pwrite(descriptor, b"%08x%s\0" % (zlib.crc32(body), body), 0)
    finally:
        os.close(descriptor)


def _parsed(stored: bytes) -> Recent:
    """A new file is empty, and one that a power cut tore fails its checksum."""
    body = stored[8:].partition(b"\0")[0]
    if not body or stored[:8] != b"%08x" % zlib.crc32(body):
        return Recent()
    first, *lines = body.split(b"\n")
    blocks, until = first.split()
    return Recent(lines, int(blocks), float(until))


def forget_idle(services: Services) -> None:
    for file in _folder(services).glob("*"):
        with suppress(FileNotFoundError):
            if time.time() - file.stat().st_mtime > 2 * MEMORY_SECONDS:
                file.unlink()


def digest(*parts: object) -> str:
    try:
        # A part may be a whole note, which `repr` takes ten times as long to quote.
        data = pydantic_core.to_json(parts)
    except pydantic_core.PydanticSerializationError:
        data = repr(parts).encode()
    return hashlib.blake2s(data, digest_size=10).hexdigest()
