"""The WebSocket at `/live`, of which every page has one.

Unlike an event stream, it takes none of the six connections that a browser allows itself over HTTP/1.1, and the server
closes it when it stops. A page sends `Report`s, and receives `{"changed": [topic, …]}`.
"""

import asyncio
import hmac
import json
from contextlib import suppress
from functools import partial
from typing import Any

from litestar import Request
from litestar.types import Scope
from pydantic import ValidationError

from keepyard.errors import Unavailable
from keepyard.http.requests import AnyRequest, in_thread, services_of
from keepyard.web.live.tabs import Ending, Report, Tab
from keepyard.web.live.watcher import Watcher
from keepyard.web.session import csrf_token, signed_in

PATH = "/live"


async def follow(scope: Scope, receive: Any, send: Any) -> None:
    await receive()
    # The server raises this for a browser that has gone.
    with suppress(OSError):
        if scope["path"] != PATH:
            await send({"type": "websocket.close"})
            return
        # A script learns why a socket was closed, but not why it was never opened.
        await send({"type": "websocket.accept"})
        if ending := await _serve(Request(scope), receive, send):
            await send({"type": "websocket.close", "code": int(ending)})


async def _serve(request: AnyRequest, receive: Any, send: Any) -> Ending | None:
    try:
        context = await in_thread(partial(signed_in, request))
    except Unavailable:
        return Ending.TRY_LATER
    if context is None:
        return Ending.SIGNED_OUT
    tab, watcher = Tab(context.caller), services_of(request.scope).part(Watcher)
    if not watcher.join(tab):
        return Ending.TOO_MANY
    halves = [asyncio.create_task(_listen(request, tab, receive)), asyncio.create_task(_speak(tab, send))]
    try:
        done, _ = await asyncio.wait(halves, return_when=asyncio.FIRST_COMPLETED)
        endings = [half.result() for half in done]
        return endings[0] if all(endings) else None
    finally:
        watcher.leave(tab)
        for half in halves:
            half.cancel()


async def _listen(request: AnyRequest, tab: Tab, receive: Any) -> Ending | None:
    while (message := await receive())["type"] == "websocket.receive":
        try:
            report = Report.model_validate_json(message.get("text") or "")
        except ValidationError:
            return Ending.BAD_REPORT
        # A page from before someone signed in again in this browser must not show what the new session may see.
        if not hmac.compare_digest(report.csrf.encode(), csrf_token(request).encode()):
            return Ending.SIGNED_OUT
        tab.report, tab.examined = report, None
    return None


async def _speak(tab: Tab, send: Any) -> Ending | None:
    while not isinstance(told := await tab.outbox.get(), Ending):
        await send({"type": "websocket.send", "text": json.dumps({"changed": told})})
    return told
