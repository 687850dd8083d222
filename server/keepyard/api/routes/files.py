"""Files of any type, as bytes."""

from functools import partial
from io import BytesIO
from typing import Any

from litestar import Response

from keepyard.api import conditional
from keepyard.api.conditional import entity_tags, serve_write, tagged, with_base_hash
from keepyard.api.route import PAGE, VAULT, Route, rest_context, run
from keepyard.errors import Conflict
from keepyard.http.downloads import archive_response, file_response
from keepyard.http.replies import json_response
from keepyard.http.requests import AnyRequest, in_thread
from keepyard.operations.admin.trail import refusals_audited
from keepyard.operations.call import call
from keepyard.operations.files.export import Archive, export_vault
from keepyard.operations.files.transfer import FileContent, delete_file, list_files, read_file, write_file
from keepyard.operations.services import Context
from keepyard.paths import vault_path
from keepyard.vault.rules import check_size

FILE = VAULT + "/files/{path}"


def _bytes(media_type: str) -> dict[str, Any]:
    return {"content": {"application/json": None, media_type: {"schema": {"type": "string", "format": "binary"}}}}


async def _download(row: Route, request: AnyRequest) -> Response[Any]:
    result = await run(row, request, lambda _: row.given(request))
    if isinstance(result, Archive):
        return archive_response(result)
    return file_response(request, result) if isinstance(result, FileContent) else row.reply(result)


async def _upload(row: Route, request: AnyRequest) -> Response[Any]:
    context = await in_thread(partial(rest_context, request))
    matches = entity_tags(request, "if-match")
    given = with_base_hash(row.given(request), matches)
    await in_thread(partial(_admit, context, given, request.headers.get("content-length", "")))
    body = BytesIO()
    async for chunk in request.stream():
        body.write(chunk)
        check_size(context.settings, given["path"], body.tell())
    try:
        result = await in_thread(lambda: call(context, row.operation, given | {"data": body.getvalue()}))
    except Conflict as conflict:
        if "hash" not in conflict.details or not (matches or "if-none-match" in request.headers):
            raise
        return json_response(conflict.body() | {"code": 412}, 412)
    return row.reply(result, tagged(result))


def _admit(context: Context, given: dict[str, Any], length: str) -> None:
    """Refuse what can be refused before a large body is read."""
    with refusals_audited(context, write_file.name, given["vault"]):
        context.access(given["vault"]).require_write([vault_path(given["path"])])
    check_size(context.settings, given["path"], int(length) if length.isdecimal() else 0)


_DOWNLOAD = {
    "parameters": conditional.READ["parameters"],
    "responses": {
        "200": _bytes("*/*"),
        "206": {"description": "The bytes that Range asked for."},
        "304": {"description": "Unchanged."},
    },
}
_UPLOAD = {
    "parameters": [
        *conditional.GUARDED["parameters"],
        {"name": "baseHash", "in": "query", "schema": {"type": "string"}},
    ],
    "requestBody": _bytes("application/octet-stream") | {"required": False},
}

ROUTES = [
    Route("GET", f"{VAULT}/files", list_files, defaults=PAGE),
    Route("GET", FILE, read_file, serve=_download, openapi=_DOWNLOAD),
    Route("PUT", FILE, write_file, serve=_upload, openapi=_UPLOAD),
    Route("DELETE", FILE, delete_file, serve=serve_write, openapi=conditional.GUARDED),
    Route(
        "GET",
        f"{VAULT}/export",
        export_vault,
        serve=_download,
        openapi={"responses": {"200": _bytes("application/zip")}},
    ),
]
