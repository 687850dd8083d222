"""Reads a request whose body is one file."""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from keepyard.errors import Invalid
from keepyard.http.requests import AnyRequest, in_thread, services_of
from keepyard.http.room import SMALL, Room, spool
from keepyard.operations.documents.attachments import check_upload_size
from keepyard.settings import Settings


async def uploaded_bytes(request: AnyRequest, settings: Settings) -> bytes:
    """A document that is not yet in any vault."""
    if request.content_type[0] == "multipart/form-data":
        raise Invalid("The body is a form.", "Send the file's own bytes, as `curl -T FILE` does.")
    return await whole_body(request, partial(check_upload_size, settings))


async def whole_body(request: AnyRequest, check_size: Callable[[int], None]) -> bytes:
    """Refused as soon as it is known to be too large. A large one holds its room until the request ends."""
    services, declared = services_of(request.scope), request.headers.get("content-length", "")
    check_size(int(declared) if declared.isdecimal() else 0)
    size, pending, file = 0, bytearray(), None
    with ExitStack() as stack:
        async for chunk in request.stream():
            check_size(size := size + len(chunk))
            pending += chunk
            if len(pending) > SMALL:
                file = file or stack.enter_context(await in_thread(partial(spool, services.settings)))
                await in_thread(partial(file.write, pending))
                pending.clear()
        if file is None:
            return bytes(pending)
        await in_thread(partial(file.write, pending))
        await in_thread(partial(file.seek, 0))
        room, task = services.part(Room), asyncio.current_task()
        assert task
        await in_thread(partial(room.take, size))
        # The server runs each request as a task of its own.
        task.add_done_callback(lambda _: room.give_back(size))
        return await in_thread(file.read)
