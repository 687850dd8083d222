"""Sends a vault's files so that a browser can show a picture or play a recording, and never runs one as a page."""

import re
from typing import Any
from urllib.parse import quote

from litestar import Response
from litestar.response import Stream

from keepyard.http.requests import AnyRequest
from keepyard.operations.files.export import Archive
from keepyard.operations.files.transfer import FileContent
from keepyard.paths import name_of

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


def file_response(request: AnyRequest, file: FileContent) -> Response[Any]:
    """Answers `If-None-Match` and a single `Range` too."""
    kind = "application/octet-stream" if _ACTIVE.fullmatch(file.media_type) else file.media_type
    tag, data, status = f'"{file.hash}"', file.data, 200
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
    return Response(data, status_code=status, media_type=kind, headers=headers)


def archive_response(archive: Archive) -> Response[Any]:
    return Stream(archive.chunks(), media_type="application/zip", headers=download_headers(archive.name))
