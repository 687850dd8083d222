"""MCP over streamable HTTP, at `/mcp/{user}` and `/mcp`. It is stateless, so any worker can take any request."""

import base64
import json
from collections.abc import Callable
from functools import partial
from typing import Any, cast

from litestar.types import Message, Receive, Scope, Send
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from keepyard.access.caller import one_line
from keepyard.errors import KeepyardError
from keepyard.http.bodies import check_json, json_limit, read_body
from keepyard.http.replies import send_json
from keepyard.http.requests import bearer, header, in_thread
from keepyard.http.threads import in_turn, vault_named
from keepyard.mcp import tools
from keepyard.mcp.admission import SESSION, Admission, refuse
from keepyard.mcp.calls import ToolCall, tool_call_in
from keepyard.mcp.server import Request, build_server, run_for
from keepyard.operations.common.services import Context
from keepyard.settings import Settings

_SMALL_BODY = 1 << 14


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        # The edge checks Host and Origin for every route, so the SDK is given no security settings of its own.
        self.manager = StreamableHTTPSessionManager(
            build_server(_run), stateless=True, json_response=True, max_request_body_size=json_limit(settings)
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        admission = scope["state"]["admission"] = Admission(scope, receive)
        try:
            # Only a caller who is known may have the server read a large body, or do more than parse a tool call.
            if not (_is_small(scope) and bearer(scope)):
                await in_thread(admission.holder)
            body = await read_body(scope, receive)
            if len(body) > _SMALL_BODY:
                await in_thread(lambda: check_json(body.decode(json.detect_encoding(body), "replace")))
            if call := tool_call_in(scope, body):
                reply = await _answer(admission, call)
            else:
                await in_thread(admission.context)
        except Exception as error:
            return await refuse(scope, send, error)
        if call:
            return await send_json(send, reply)
        await self.manager.handle_request(cast(Any, scope), _replay(body, receive), _with_session(body, send))


async def _answer(admission: Admission, call: ToolCall) -> bytes:
    """The caller is admitted and served in one trip to a thread. Raises if they are not admitted."""
    admission.tool = call.name
    work = partial(run_for, call.client, lambda context: call.reply(tools.use(context, call.name, call.arguments)))
    try:
        return await in_turn(admission, admission.context, vault_named(call.arguments.get("vault")), call.name, work)
    except KeepyardError as error:
        await in_thread(admission.context)
        return call.reply(tools.failure(error))


async def _run(request: Request, kind: str, vault: object, work: Callable[[Context], Any]) -> Any:
    admission: Admission = cast(Any, request.request).scope["state"]["admission"]
    return await in_turn(admission, admission.context, vault_named(vault), kind, work)


def _is_small(scope: Scope) -> bool:
    length = header(scope, b"content-length") or ""
    return length.isdecimal() and int(length) <= _SMALL_BODY and header(scope, b"transfer-encoding") is None


def _replay(body: bytes, receive: Receive) -> Any:
    pending = [{"type": "http.request", "body": body, "more_body": False}]

    async def replayed() -> Any:
        return pending.pop() if pending else await receive()

    return replayed


def _with_session(body: bytes, send: Send) -> Any:
    """Older clients give their name only in `initialize`. As a session id, they repeat it to whichever worker."""
    try:
        message = json.loads(body) if b'"initialize"' in body else {}
        name = one_line(message["params"]["clientInfo"]["name"]) if message.get("method") == "initialize" else ""
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        name = ""

    async def with_name(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], (SESSION, base64.urlsafe_b64encode(name.encode()))]
        await send(message)

    return with_name if name else send
