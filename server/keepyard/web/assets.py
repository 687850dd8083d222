"""The app's styles and scripts. Those in `static/vendor` are bundled from npm when the package is built."""

import hashlib
from functools import cache
from pathlib import Path

from litestar import Response, get

from keepyard.errors import NotFound
from keepyard.http.requests import AnyRequest, in_thread

STATIC = Path(__file__).with_name("static")
_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml", ".txt": "text/plain"}


@cache
def _files() -> dict[str, Path]:
    return {file.relative_to(STATIC).as_posix(): file for file in sorted(STATIC.rglob("*")) if file.suffix in _TYPES}


@cache
def _version() -> str:
    return hashlib.sha256(b"".join(file.read_bytes() for file in _files().values())).hexdigest()[:12]


def asset_url(name: str) -> str:
    """The version is a folder, so that a script's relative imports carry it too."""
    return f"/static/{_version()}/{name}"


def has_bundle() -> bool:
    return "vendor/editor.js" in _files()


@get("/static/{version:str}/{name:path}")
async def static_file(request: AnyRequest) -> Response[bytes]:
    file = _files().get(request.path_params["name"].lstrip("/"))
    if file is None:
        raise NotFound("There is no such file.", "Reload the page.")
    current = request.path_params["version"] == await in_thread(_version)
    headers = {"cache-control": "public, max-age=31536000, immutable" if current else "no-store"}
    return Response(await in_thread(file.read_bytes), media_type=_TYPES[file.suffix], headers=headers)


HANDLERS = [static_file]
