"""The ASGI application: the adapters around one process's services, and their lifespan."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

from litestar import Litestar, Response
from litestar.enums import ScopeType
from litestar.exceptions import MethodNotAllowedException, NotFoundException
from litestar.types import ASGIApp, Receive, Scope, Send

from keepyard import logs
from keepyard.api.route import ROUTES
from keepyard.extensions import Wiring
from keepyard.http.edge import Edge
from keepyard.http.replies import ERROR_FORMATS, error_response
from keepyard.http.requests import HANDLERS, AnyRequest, services_of
from keepyard.mcp.endpoint import Endpoint
from keepyard.operations.common.services import Services, utc_now
from keepyard.settings import Settings
from keepyard.vault.storage import Clock
from keepyard.web.assets import static_routers
from keepyard.web.live.socket import follow
from keepyard.web.live.watcher import Watcher
from keepyard.web.not_found import no_such_page, wants_page
from keepyard.worker.runner import running


def create_app(settings: Settings, wiring: Wiring, clock: Clock = utc_now) -> ASGIApp:
    logs.configure(settings.log_level)
    services, mcp, routes = Services(settings, wiring, clock), Endpoint(settings), _routes(wiring)

    @asynccontextmanager
    async def lifespan(_: Litestar) -> AsyncIterator[None]:
        try:
            with running(services):
                async with mcp.manager.run():
                    yield
                await services.part(Watcher).finished()
        finally:
            services.close()

    life = Litestar(lifespan=[lifespan], openapi_config=None, logging_config=None)

    async def dispatch(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == ScopeType.WEBSOCKET:
            return await follow(scope, receive, send)
        # The MCP endpoint parses and answers its own requests, so Litestar's router would only add to their time.
        app = life if scope["type"] != ScopeType.HTTP else mcp if scope["path"].startswith("/mcp") else routes
        await app(scope, receive, send)

    return Edge(dispatch, services)


@cache
def _routes(wiring: Wiring) -> Litestar:
    """It holds no state: a handler finds the services in its request."""
    return Litestar(
        [*(row.handler() for row in wiring[ROUTES]), *wiring[HANDLERS], *static_routers(wiring)],
        exception_handlers={Exception: _failure},
        openapi_config=None,
        logging_config=None,
        request_max_body_size=None,
    )


def _failure(request: AnyRequest, error: Exception) -> Response[Any]:
    for prefix, reply in services_of(request.scope).wiring[ERROR_FORMATS]:
        if f"{request.scope['path']}/".startswith(f"{prefix}/"):
            return reply(request, error)
    if isinstance(error, NotFoundException | MethodNotAllowedException) and wants_page(request):
        return no_such_page(request)
    return error_response(request, error)
