"""Files of any type, as bytes."""

from functools import partial
from typing import Any

from litestar import Response

from keepyard.api import conditional
from keepyard.api.conditional import reply_to_write, serve_write, with_base_hash
from keepyard.api.route import PAGE, VAULT, Route, in_route_turn, rest_context, run, serve_file
from keepyard.http.bodies import uploaded_file
from keepyard.http.downloads import archive_response
from keepyard.http.etags import entity_tags
from keepyard.http.requests import AnyRequest, in_thread
from keepyard.operations.common.audit_trail import refusals_audited
from keepyard.operations.common.call import call
from keepyard.operations.common.services import Context
from keepyard.operations.files.export import export_vault
from keepyard.operations.files.transfer import delete_file, list_files, read_file, write_file
from keepyard.paths import vault_path

FILE = VAULT + "/files/{path}"
_BINARY = {"schema": {"type": "string", "format": "binary"}}


def binary_content(media_type: str) -> dict[str, Any]:
    return {"content": {"application/json": None, media_type: _BINARY}}


async def serve_archive(row: Route, request: AnyRequest) -> Response[Any]:
    return archive_response(request, await run(row, request, lambda _: row.given(request)))


async def _upload(row: Route, request: AnyRequest) -> Response[Any]:
    context = await in_thread(partial(rest_context, request))
    given = with_base_hash(row.given(request), entity_tags(request, "if-match"))
    await in_thread(partial(_admit, context, given))
    given["data"] = await uploaded_file(request, given["path"])
    writing = in_route_turn(row, request, lambda _: call(context, row.operation, given), context)
    return await reply_to_write(row, request, writing)


def _admit(context: Context, given: dict[str, Any]) -> None:
    """Refuse what can be refused before a large body is read."""
    with refusals_audited(context, write_file.name, given["vault"]):
        context.access(given["vault"]).require_write([vault_path(given["path"])])


ZIP = {"responses": {"200": binary_content("application/zip")}}
_DOWNLOAD = {
    "parameters": [
        *conditional.READ["parameters"],
        {"name": "Range", "in": "header", "description": "One range of bytes.", "schema": {"type": "string"}},
    ],
    "responses": {
        "200": binary_content("*/*"),
        "206": {"description": "The bytes that Range asked for.", "content": {"*/*": _BINARY}},
        "304": {"description": "Unchanged."},
    },
}
_UPLOAD = conditional.GUARDED | {
    "parameters": [
        *conditional.GUARDED["parameters"],
        {"name": "baseHash", "in": "query", "schema": {"type": "string"}},
    ],
    "requestBody": binary_content("application/octet-stream") | {"required": False},
}

ROUTES = [
    Route("GET", f"{VAULT}/files", list_files, defaults=PAGE),
    Route("GET", FILE, read_file, serve=serve_file, openapi=_DOWNLOAD, head=True),
    Route("PUT", FILE, write_file, serve=_upload, openapi=_UPLOAD),
    Route("DELETE", FILE, delete_file, serve=serve_write, openapi=conditional.GUARDED),
    Route("GET", f"{VAULT}/export", export_vault, serve=serve_archive, openapi=ZIP),
]
