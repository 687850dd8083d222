"""Sends a vault's files so that a browser can show a picture or play a recording, and never runs one as a page."""

import re
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import partial
from itertools import chain
from typing import IO, Any
from urllib.parse import quote

from litestar import Response
from litestar.background_tasks import BackgroundTask
from litestar.response import Stream

from keepyard.errors import KeepyardError
from keepyard.http.requests import AnyRequest, services_of
from keepyard.http.room import SMALL, Room, spool
from keepyard.operations.admin.audit import MEDIA_TYPES, whole_export
from keepyard.operations.call import call
from keepyard.operations.documents import shelf
from keepyard.operations.documents.attachments import download_attachment
from keepyard.operations.files.export import Archive
from keepyard.operations.files.transfer import FileContent, read_file
from keepyard.operations.services import Context
from keepyard.paths import name_of, vault_path
from keepyard.settings import Settings

_INERT = re.compile(r"image/(png|jpeg|gif|webp|avif|bmp)|audio/.*|video/.*")
# An <img> runs no script, so an SVG keeps its type. Nothing else that a browser could run, or load as code, does.
_ACTIVE = re.compile(r"(?!image/svg).*(html|[/+]xml|script|css|wasm|rfc822).*")
_RANGE = re.compile(r"bytes=([0-9]{0,18})-([0-9]{0,18})")


def download_headers(name: str, *, inline: bool = False) -> dict[str, str]:
    plain = re.sub(r"[^A-Za-z0-9._ -]", "_", name)
    names = f"filename=\"{plain}\"; filename*=UTF-8''{quote(name, safe='')}"
    return {
        "content-disposition": f"{'inline' if inline else 'attachment'}; {names}",
        "content-security-policy": "sandbox; default-src 'none'; style-src 'unsafe-inline'; media-src 'self'",
        "cross-origin-resource-policy": "same-origin",
        "cache-control": "private, no-cache",
    }


def room_for(context: Context, vault_name: str | None, path: str) -> AbstractContextManager[None]:
    """Room to read a vault's file. A request that cannot work needs none: the read that follows refuses it."""
    size = 0
    with suppress(KeepyardError):
        vault = context.vault(vault_name)
        entry = vault.store.repository.entry(vault.head(), vault_path(path))
        size = vault.store.repository.size(entry.id) if entry and entry.is_file else 0
    return context.services.part(Room).held(size)


def vault_file_response(request: AnyRequest, context: Context, given: Mapping[str, Any]) -> Response[Any]:
    """The file that the arguments of `read_file` name. It blocks."""
    with room_for(context, given.get("vault"), given["path"]):
        return _file_response(request, call(context, read_file, given))


def attachment_response(request: AnyRequest, context: Context, given: Mapping[str, Any]) -> Response[Any]:
    """The upload or export that the arguments of `download_attachment` name. It blocks."""
    size = 0
    with suppress(KeepyardError):
        size = shelf.get(context, given["id"]).size
    with context.services.part(Room).held(size):
        return _file_response(request, call(context, download_attachment, given))


def _file_response(request: AnyRequest, file: FileContent) -> Response[Any]:
    """Answers `If-None-Match` and a single `Range` too. It blocks while a large file is put on disk."""
    kind = "application/octet-stream" if _ACTIVE.fullmatch(file.media_type) else file.media_type
    tag, data, status = f'"{file.hash}"', memoryview(file.data), 200
    headers = download_headers(name_of(file.path), inline=bool(_INERT.fullmatch(kind)))
    headers |= {"etag": tag, "accept-ranges": "bytes"}
    if tag in request.headers.get("if-none-match", ""):
        return Response(b"", status_code=304, headers=headers)
    wanted = _RANGE.fullmatch(request.headers.get("range", ""))
    if wanted and any(wanted.groups()) and request.headers.get("if-range", tag) == tag:
        start = int(wanted[1]) if wanted[1] else max(len(data) - int(wanted[2]), 0)
        end = min(int(wanted[2]) + 1, len(data)) if wanted[1] and wanted[2] else len(data)
        if start < end:
            headers["content-range"] = f"bytes {start}-{end - 1}/{len(data)}"
            data, status = data[start:end], 206
    if len(data) <= SMALL:
        return Response(bytes(data), status_code=status, media_type=kind, headers=headers)
    reply = partial(Stream, status_code=status, media_type=kind, headers=headers | {"content-length": str(len(data))})
    try:
        kept = _on_disk(services_of(request.scope).settings, data)
    except OSError:
        # A full disk must not stop reading.
        return reply(_parts(data))
    return reply(iter(partial(kept.read, SMALL), b""), background=BackgroundTask(kept.close))


def _on_disk(settings: Settings, data: memoryview) -> IO[bytes]:
    with ExitStack() as on_failure:
        file = on_failure.enter_context(spool(settings))
        file.write(data)
        file.seek(0)
        on_failure.pop_all()
    return file


def _parts(data: memoryview) -> Iterator[bytes]:
    return (bytes(data[start : start + SMALL]) for start in range(0, len(data), SMALL))


def archive_response(archive: Archive) -> Response[Any]:
    return Stream(archive.chunks(), media_type="application/zip", headers=download_headers(archive.name))


def audit_response(context: Context, given: Mapping[str, Any]) -> Response[Any]:
    """It blocks for the first part, which raises whatever is wrong with the request while a reply can still say so."""
    parts, suffix = whole_export(context, given), given.get("format", "jsonl")
    lines = chain([next(parts)], parts)
    return Stream(lines, media_type=MEDIA_TYPES[suffix], headers=download_headers(f"audit.{suffix}"))
