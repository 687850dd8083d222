"""MCP over streamable HTTP, at `/mcp/{user}` and `/mcp`. It is stateless, so any worker can take any request."""

import base64
import json
from typing import Any, cast

from litestar import asgi
from litestar.handlers import ASGIRouteHandler
from litestar.types import Message, Receive, Scope, Send
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

from keepyard.access.caller import one_line
from keepyard.access.resources import RESOURCE_METADATA, SCOPES, mcp_path
from keepyard.errors import Forbidden, NotFound, Unauthenticated
from keepyard.http.replies import send_error
from keepyard.http.requests import bearer, header, in_thread, json_limit, origin_of, read_body, token_holder
from keepyard.mcp import tools
from keepyard.mcp.server import Request, build_server
from keepyard.operations.admin.rates import count_request
from keepyard.operations.admin.trail import Trail
from keepyard.operations.registry import Effect
from keepyard.operations.services import Context
from keepyard.settings import Settings

_SESSION = b"mcp-session-id"


class Endpoint:
    def __init__(self, settings: Settings) -> None:
        # The edge checks Host and Origin for every route, so the SDK is given no security settings of its own.
        self.manager = StreamableHTTPSessionManager(
            build_server(_identify), stateless=True, json_response=True, max_request_body_size=json_limit(settings)
        )

    def handler(self) -> ASGIRouteHandler:
        @asgi("/mcp", is_mount=True, copy_scope=True)
        async def mcp(scope: Scope, receive: Receive, send: Send) -> None:
            try:
                context = scope["state"]["context"] = await in_thread(lambda: _authenticate(scope))
                body = await read_body(scope, receive)
                count_request(context, spared=lambda: _records_evidence(context, body))
            except Unauthenticated as error:
                return await send_error(scope, send, error, {"www-authenticate": _challenge(scope)})
            except Exception as error:
                return await send_error(scope, send, error)
            await self.manager.handle_request(cast(Any, scope), _replay(body, receive), _with_session(body, send))

        return mcp


def _identify(request: Request) -> Context:
    context: Context = cast(Any, request.request).scope["state"]["context"]
    return context


def _path(scope: Scope) -> str:
    # A mount matches any path that merely starts with its text, so the path is checked as it was sent.
    path = mcp_path(scope["raw_path"].decode("latin-1"))
    if path is None:
        raise NotFound("There is no such route.", "The MCP URL is /mcp/<user>, or /mcp.")
    return path


def _authenticate(scope: Scope) -> Context:
    origin, path = origin_of(scope), _path(scope)
    client = _client_name(header(scope, _SESSION))
    context = token_holder(scope, "mcp", bearer(scope), client, audiences=(origin + path, origin))
    own = f"/mcp/{context.user.name}"
    if path not in ("/mcp", own):
        context.services.part(Trail).add_repeating(context.caller, "authenticate", reason="Another user's MCP URL.")
        raise Forbidden("This token belongs to another user than the URL names.", f"Use {own}.")
    return context


def _challenge(scope: Scope) -> str:
    """Where a client that has only the URL learns how to get a token."""
    error = 'error="invalid_token", ' if bearer(scope) else ""
    metadata = f"{origin_of(scope)}{RESOURCE_METADATA}{_path(scope)}"
    return f'Bearer {error}resource_metadata="{metadata}", scope="{" ".join(SCOPES)}"'


def _records_evidence(context: Context, body: bytes) -> bool:
    try:
        message = json.loads(body)
        operation = tools.find(context.caller, message["params"]["name"])
        return message["method"] == "tools/call" and operation.effect is Effect.OBSERVE
    except (ValueError, LookupError, TypeError, RecursionError, NotFound):
        return False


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

    async def named(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message["headers"], (_SESSION, base64.urlsafe_b64encode(name.encode()))]
        await send(message)

    return named if name else send


def _client_name(session: str | None) -> str | None:
    try:
        return base64.urlsafe_b64decode(session or "").decode()
    except ValueError:
        return None
