"""Gathers the route table, and serves its description."""

from functools import cache
from typing import Any

from litestar import Response, get
from litestar.types import ControllerRouterHandler

from keepyard.api import openapi, page
from keepyard.api.route import PREFIX, Route
from keepyard.discovery import modules_of
from keepyard.http.replies import json_response


def routes() -> list[Route]:
    return [row for module in modules_of("keepyard.api.routes") for row in getattr(module, "ROUTES", ())]


@cache
def description() -> dict[str, Any]:
    return openapi.document(routes())


@get(f"{PREFIX}/openapi.json", sync_to_thread=True)
def openapi_document() -> Response[bytes]:
    return json_response(description())


@get([PREFIX, f"{PREFIX}/docs"], sync_to_thread=True)
def reference_page() -> Response[str]:
    return Response(
        page.render(description()), media_type="text/html", headers={"content-security-policy": page.POLICY}
    )


def handlers() -> list[ControllerRouterHandler]:
    others = [handler for module in modules_of("keepyard.api.routes") for handler in getattr(module, "HANDLERS", ())]
    return [*(row.handler() for row in routes()), *others, openapi_document, reference_page]
