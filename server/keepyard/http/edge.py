"""What happens to every request before it is routed: an id, the Host and Origin checks, and a log line."""

import time
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit

from litestar.enums import ScopeType
from litestar.types import ASGIApp, Message, Receive, Scope, Send
from structlog.contextvars import bind_contextvars

from keepyard.access.caller import new_request_id
from keepyard.errors import Forbidden, Invalid, KeepyardError
from keepyard.http import cors
from keepyard.http.replies import send_error
from keepyard.http.requests import header
from keepyard.logs import log
from keepyard.operations.common.services import Services
from keepyard.operations.hosting.metrics import metrics_of
from keepyard.settings import Settings

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_PROBES = ("/healthz", "/readyz", "/metrics")
_REMEDY = "Use the server's public URL, or have its operator set KEEPYARD_PUBLIC_URL to the address in use."


class Misdirected(KeepyardError):
    code, default_reason = 421, "wrong_host"


class Edge:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app = app
        self._services = services

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == ScopeType.WEBSOCKET:
            return await self._socket(scope, receive, send)
        if scope["type"] != ScopeType.HTTP:
            return await self._app(scope, receive, send)
        started, identifier, status = time.perf_counter(), new_request_id(), 0
        state: dict[str, Any] = scope.setdefault("state", {})
        state.update(services=self._services, request_id=identifier)
        path, settings = scope["path"], self._services.settings
        # Every line that is logged on this request's behalf carries its id, from whichever thread.
        bind_contextvars(request_id=identifier)

        async def stamped(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                added = [(b"x-request-id", identifier.encode()), (b"x-content-type-options", b"nosniff")]
                message["headers"] = [*message.get("headers", ()), *added, *cors.reply_headers(scope, settings)]
            await send(message)

        try:
            if path not in _PROBES:
                _check_address(scope, settings)
            if cors.is_preflight(scope, settings):
                await cors.answer_preflight(scope, stamped)
            else:
                await self._app(scope, receive, stamped)
        except Exception as error:
            if status:
                raise
            await send_error(scope, stamped, error)
        finally:
            caller, seconds = state.get("caller"), time.perf_counter() - started
            # The route's pattern is logged, not the path, which may hold a note's name or an invitation's secret.
            route = scope.get("path_template") or ("/mcp" if path.startswith("/mcp") else None)
            if metrics := metrics_of(self._services):
                metrics.count_request(str(scope.get("method")), route, status, seconds)
            (log.debug if path in _PROBES else log.info)(
                "request",
                request_id=identifier,
                method=scope.get("method"),
                route=route,
                status=status,
                ms=round(seconds * 1000, 1),
                user=caller and caller.user and caller.user.name,
            )

    async def _socket(self, scope: Scope, receive: Receive, send: Send) -> None:
        """It lasts as long as its page is open, so it is left out of the log and of the requests' timings."""
        scope.setdefault("state", {}).update(services=self._services, request_id=new_request_id())
        try:
            _check_address(scope, self._services.settings)
        except KeepyardError:
            return await send({"type": "websocket.close", "code": 1008, "reason": None})
        await self._app(scope, receive, send)


def _check_address(scope: Scope, settings: Settings) -> None:
    """Keep a web page on another site from reaching this server through a visitor's browser."""
    host, origin = header(scope, b"host") or "", header(scope, b"origin")
    name = _host_name(f"//{host}")
    # With no public URL, a server that listens beyond loopback cannot know its own names.
    knows_names = settings.public_url is not None or settings.host in _LOOPBACK
    if knows_names and name not in (*_LOOPBACK, _host_name(settings.base_url)):
        raise Misdirected("This server does not answer to that host name.", _REMEDY)
    foreign = origin and origin.lower() != settings.public_url and origin.partition("://")[2].lower() != host.lower()
    if foreign and not cors.is_allowed(scope, settings):
        remedy = f"{_REMEDY} The operator can also list that site in KEEPYARD_ALLOWED_ORIGINS."
        raise Forbidden("Requests from other web sites are refused.", remedy if cors.takes_token(scope) else _REMEDY)
    if "//" in scope["path"] or "\0" in scope["path"]:
        raise Invalid("The URL's path has a doubled slash or a null character.", "Remove it.")


@lru_cache(64)
def _host_name(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None
