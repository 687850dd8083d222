"""Reads and parses a request's body, within limits of size, time and memory.

Litestar's own limit is fixed for each route, whereas ours depend on the settings, the caller and the file's name.
"""

import asyncio
import json
import re
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import ExitStack
from functools import partial
from typing import IO, Any
from urllib.parse import unquote_to_bytes

from litestar.types import Receive, Scope

from keepyard.durable import private_folder
from keepyard.errors import Invalid, KeepyardError, TooLarge, size_text
from keepyard.formats.text import BOM, decode
from keepyard.http.queueing import Queue, Share
from keepyard.http.requests import AnyRequest, header, in_thread, services_of
from keepyard.settings import Settings
from keepyard.vault.rules import check_size

SizeCheck = Callable[[int], None]

ANONYMOUS_BYTES = 64 << 10
MOST_FIELDS, MOST_JSON_VALUES = 5000, 100_000
STALL_SECONDS = 60.0
"""How long a client may go without sending any of its request, or taking any of a reply."""
_PIECE = 256 << 10
_PARSED_COPIES = 4
# Each match ends before a percent sign, so none divides an escape.
_ESCAPED_PIECE = re.compile(rb".{1,32768}[^%]*", re.S)


class Stalled(KeepyardError):
    code, default_reason = 408, "stalled"


async def body_pieces(scope: Scope, receive: Receive, check_size: SizeCheck = lambda _: None) -> AsyncIterator[bytes]:
    """The only reader of bodies. Every piece but the last has at least `_PIECE` bytes, and the last has fewer."""
    declared = header(scope, b"content-length") or ""
    check_size(int(declared) if declared.isdecimal() else 0)
    size, pending, more = 0, bytearray(), True
    while more:
        try:
            async with asyncio.timeout(STALL_SECONDS):
                message = await receive()
        except TimeoutError:
            raise Stalled(f"No more of the request came for {STALL_SECONDS:g} seconds.", "Send it again.") from None
        if message["type"] != "http.request":
            raise Invalid("The connection closed before the whole request had arrived.", "Send it again.")
        check_size(size := size + len(message.get("body", b"")))
        pending += message.get("body", b"")
        more = message.get("more_body", False)
        if len(pending) >= _PIECE:
            yield bytes(pending)
            pending.clear()
    yield bytes(pending)


async def whole_body(scope: Scope, receive: Receive, check_size: SizeCheck, copies: int = 1) -> bytes:
    """A large body is on disk while it arrives. It then waits for room in memory, and holds that to the request's end.

    `copies` is how many times its size it will take there.
    """
    services, file = services_of(scope), None
    with ExitStack() as stack:
        async for piece in body_pieces(scope, receive, check_size):
            if file or len(piece) >= _PIECE:
                file = file or stack.enter_context(await in_thread(partial(spool, services.settings)))
                await in_thread(partial(file.write, piece))
        if file is None:
            # Not from inside the loop: a generator that is left early costs a task to close it.
            return piece
        queue, task = services.part(Queue), asyncio.current_task()
        assert task
        largest, amount = services.settings.max_attachment_size, file.tell() * copies
        user = scope["state"]["caller"].user_id if "caller" in scope["state"] else None
        room = Share("memory", largest * 3 // 2, amount), Share(("user's memory", user), largest, amount)
        await queue.take(room, receive)
        # The server runs each request as a task of its own.
        task.add_done_callback(lambda _: queue.give_back(room))
        await in_thread(partial(file.seek, 0))
        return await in_thread(file.read)


async def read_body(scope: Scope, receive: Receive) -> bytes:
    """JSON or a form, from a caller who has been authenticated."""
    settings = services_of(scope).settings

    def check_size(size: int) -> None:
        if size > json_limit(settings):
            message = (
                f"The request is too large: a note's limit is {size_text(settings.max_note_size)} (max_note_size)."
            )
            raise TooLarge(message, "Split it into smaller notes.")

    return await whole_body(scope, receive, check_size, _PARSED_COPIES)


async def small_body(request: AnyRequest) -> bytes:
    """The body of a request that anyone may send."""

    def check_size(size: int) -> None:
        if size > ANONYMOUS_BYTES:
            raise TooLarge(f"The request is larger than {size_text(ANONYMOUS_BYTES)}.", "Send less.")

    return await whole_body(request.scope, request.receive, check_size)


def spool(settings: Settings) -> IO[bytes]:
    """A file with no name, so that a crash leaves nothing. The system's temporary folder is often in memory."""
    return tempfile.TemporaryFile(dir=private_folder(settings.cache_folder))


def json_limit(settings: Settings) -> int:
    """Room for the largest note even when JSON or a form escapes all of it."""
    return 3 * settings.max_note_size + (1 << 20)


def form_fields(body: bytes, errors: str = "strict") -> list[tuple[str, str]]:
    """`urllib` would decode each value whole, which takes eighty times its size in memory if it is all escapes."""

    def text(escaped: bytes) -> str:
        pieces = _ESCAPED_PIECE.finditer(escaped.replace(b"+", b" "))
        return b"".join(unquote_to_bytes(piece[0]) for piece in pieces).decode(errors=errors)

    remedy = "Reload the page and send it again."
    if body.count(b"&") >= MOST_FIELDS:
        raise Invalid(f"The form has more than {MOST_FIELDS:,} fields.", remedy)
    pairs = (field.partition(b"=") for field in body.split(b"&") if field)
    try:
        return [(text(name), text(value)) for name, _, value in pairs]
    except UnicodeDecodeError:
        raise Invalid("The form could not be read.", remedy) from None


def check_json(text: str) -> None:
    """Refuse, before parsing, JSON of so many small values that they would take thirty times its size in memory."""
    if len(text) <= MOST_JSON_VALUES:
        return
    # With the escapes gone, every other part between quotes is a string. A value has two quotes, and its key two more.
    parts = text.replace("\\\\", "").replace('\\"', "").split('"', 4 * MOST_JSON_VALUES)
    if sum(map("".join(parts[::2]).count, ",[{")) > MOST_JSON_VALUES:
        raise TooLarge(f"The request's JSON has more than {MOST_JSON_VALUES:,} values.", "Send fewer at a time.")


def json_object(body: bytes) -> dict[str, Any]:
    remedy, text = "Send one JSON object that holds the arguments.", decode(body).text.removeprefix(BOM)
    check_json(text)
    try:
        value = json.loads(text) if body.strip() else {}
    except json.JSONDecodeError as error:
        raise Invalid(f"The body is not JSON (line {error.lineno}: {error.msg}).", remedy) from None
    except (ValueError, RecursionError):
        raise Invalid("The body nests too deeply, or holds a number that is too long.", remedy) from None
    if not isinstance(value, dict):
        raise Invalid("The body is not a JSON object.", remedy)
    return value


async def uploaded_file(request: AnyRequest, path: str) -> bytes:
    """A file that is to be stored at `path` in a vault."""
    limit = partial(check_size, services_of(request.scope).settings, path)
    return await whole_body(request.scope, request.receive, limit)
