"""The one shape of an error over HTTP: `{error, code, reason}`, with the code as the status."""

from collections.abc import Callable
from typing import Any

import pydantic_core
from litestar import Response
from litestar.exceptions import HTTPException
from litestar.types import Scope, Send

from keepyard.errors import Invalid, KeepyardError, NotFound
from keepyard.extensions import ExtensionPoint
from keepyard.formats.text import to_json
from keepyard.http.requests import AnyRequest, request_id
from keepyard.logs import for_caller

ERROR_FORMATS = ExtensionPoint[tuple[str, Callable[[AnyRequest, Exception], Response[bytes]]]]()
"""For an API with a shape of its own: its prefix, and its reply to any failure below that, even to a wrong route."""
_ROUTING = {
    404: NotFound("There is no such route.", "The API is described at /api/v1/docs."),
    405: Invalid("This route does not take that method.", "The API is described at /api/v1/docs.", "wrong_method"),
}


def json_bytes(value: Any) -> bytes:
    """Half of a surrogate pair, which UTF-8 cannot hold, becomes a question mark."""
    try:
        return pydantic_core.to_json(value, inf_nan_mode="null")
    except pydantic_core.PydanticSerializationError:
        return to_json(value).encode(errors="replace")


def json_response(value: Any, status: int = 200, headers: dict[str, str] | None = None) -> Response[bytes]:
    return Response(json_bytes(value), status_code=status, media_type="application/json", headers=headers)


def error_headers(error: KeepyardError) -> dict[str, str]:
    headers = {"www-authenticate": "Bearer"} if error.code == 401 else {}
    if wait := error.details.get("retryAfter"):
        headers["retry-after"] = str(wait)
    return headers


def error_response(request: AnyRequest, failure: Exception) -> Response[bytes]:
    if isinstance(failure, HTTPException) and failure.status_code < 500:
        code = failure.status_code
        refusal = _ROUTING.get(code) or Invalid(failure.detail)
        return json_response(refusal.body() | {"code": code}, code, failure.headers)
    error = for_caller(failure, request_id(request.scope))
    return json_response(error.body(), error.code, error_headers(error))


async def send_error(scope: Scope, send: Send, failure: Exception, headers: dict[str, str] | None = None) -> None:
    """The same reply, for code that speaks ASGI directly."""
    error = for_caller(failure, request_id(scope))
    await send_json(send, json_bytes(error.body()), error.code, error_headers(error) | (headers or {}))


async def send_json(send: Send, body: bytes, status: int = 200, headers: dict[str, str] | None = None) -> None:
    raw = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
    raw += [(name.encode(), value.encode()) for name, value in (headers or {}).items()]
    await send({"type": "http.response.start", "status": status, "headers": raw})
    await send({"type": "http.response.body", "body": body, "more_body": False})
