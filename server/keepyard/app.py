"""Wires the adapters to one process's services."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from anyio import to_thread
from litestar import Litestar
from litestar.types import ASGIApp, ControllerRouterHandler

from keepyard import logs
from keepyard.api import table
from keepyard.discovery import modules_of
from keepyard.http.edge import Edge
from keepyard.http.replies import error_response
from keepyard.mcp.endpoint import Endpoint
from keepyard.operations.services import Services, utc_now
from keepyard.settings import Settings
from keepyard.vault.store import Clock
from keepyard.worker.runner import running


def create_app(settings: Settings, clock: Clock = utc_now) -> ASGIApp:
    logs.configure(settings.log_level)
    services, mcp = Services(settings, clock), Endpoint(settings)

    @asynccontextmanager
    async def lifespan(_: Litestar) -> AsyncIterator[None]:
        # Writers that wait for one vault each hold a thread, and must leave plenty for everyone else.
        to_thread.current_default_thread_limiter().total_tokens = 3 * settings.max_lock_waiters + 40
        try:
            with running(services):
                async with mcp.manager.run():
                    yield
        finally:
            services.close()

    app = Litestar(
        [*table.handlers(), mcp.handler(), *_handlers_in("keepyard.web"), *_handlers_in("keepyard.githttp")],
        exception_handlers={Exception: error_response},
        lifespan=[lifespan],
        openapi_config=None,
        logging_config=None,
        request_max_body_size=None,
    )
    return Edge(app, services)


def _handlers_in(package: str) -> list[ControllerRouterHandler]:
    return [handler for module in modules_of(package) for handler in getattr(module, "HANDLERS", ())]
