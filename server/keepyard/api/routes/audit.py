"""The audit trail."""

from itertools import chain
from typing import Any

from litestar import Response
from litestar.response import Stream

from keepyard.api.route import VAULT, Route, rest_context
from keepyard.http.requests import AnyRequest, in_thread
from keepyard.operations.admin.audit import MEDIA_TYPES, export_audit, list_audit, whole_export

_FILE = {"application/json": None} | {kind: {"schema": {"type": "string"}} for kind in MEDIA_TYPES.values()}


async def serve_export(row: Route, request: AnyRequest) -> Response[Any]:
    context = await in_thread(lambda: rest_context(request))
    given = row.given(request)
    parts = whole_export(context, given)
    first = await in_thread(lambda: next(parts))
    suffix = given.get("format", "jsonl")
    headers = {"content-disposition": f'attachment; filename="audit.{suffix}"'}
    return Stream(chain([first], parts), media_type=MEDIA_TYPES[suffix], headers=headers)


ROUTES = [
    Route("GET", "/audit", list_audit),
    Route("GET", f"{VAULT}/audit", list_audit),
    Route("GET", "/audit/export", export_audit, serve=serve_export, openapi={"responses": {"200": {"content": _FILE}}}),
]
