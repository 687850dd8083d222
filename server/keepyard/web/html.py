"""Turns a template into a response that can run nothing but the app's own scripts."""

import secrets
from datetime import datetime
from functools import cache, partial
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, urlencode

from litestar import Response

from keepyard.errors import KeepyardError, size_text
from keepyard.extensions import ExtensionPoint, Wiring
from keepyard.formats.text import timestamp
from keepyard.http.requests import AnyRequest, services_of
from keepyard.paths import is_note, stem_of
from keepyard.web.assets import WEB_FOLDERS, asset_url, has_bundle
from keepyard.web.change_text import plain_diff, without_ids, without_record_ids
from keepyard.web.diffs import diff_lines
from keepyard.web.error_text import for_person

if TYPE_CHECKING:
    from jinja2 import Environment

SLOTS = ExtensionPoint[tuple[str, str]]()
"""The name of a place in one of the core's pages, and a template that is included there with that page's values."""
POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "img-src": "'self' data: blob:",
    "media-src": "'self'",
    "connect-src": "'self'",
    "form-action": "'self'",
    "frame-ancestors": "'none'",
    "base-uri": "'none'",
}


def url(*parts: str, **query: Any) -> str:
    """A path on this server, escaped. Query values that are None or empty are left out."""
    given = {name: value for name, value in query.items() if value not in (None, "")}
    path = "/" + "/".join(quote(part.strip("/")) for part in parts if part.strip("/"))
    return f"{path}?{urlencode(given, doseq=True)}" if given else path


def file_url(vault: str, path: str) -> str:
    """The page that shows a vault's note or other file."""
    return url("v", vault, "notes" if is_note(path) else "files", path)


def moment(value: datetime | str) -> str:
    return timestamp(value) if isinstance(value, datetime) else value


def _rounded_size(size: int) -> str:
    number, unit = size_text(size).split()
    return f"{round(float(number), 1):g} {unit}"


def _shown(value: Any) -> Any:
    return for_person(value) if isinstance(value, KeepyardError) else value


@cache
def _templates(wiring: Wiring) -> "Environment":
    from jinja2 import Environment, FileSystemLoader

    loader = FileSystemLoader([folder / "templates" for folder in wiring[WEB_FOLDERS]])
    environment = Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True, auto_reload=False, finalize=_shown
    )
    environment.globals.update(
        url=url, file_url=file_url, asset=partial(asset_url, wiring), has_bundle=partial(has_bundle, wiring)
    )
    environment.globals["slot"] = lambda place: [template for name, template in wiring[SLOTS] if name == place]
    environment.globals["diff_lines"] = diff_lines
    environment.globals["form_id"] = partial(secrets.token_hex, 16)
    environment.filters.update(moment=moment, stem=stem_of, size=_rounded_size)
    environment.filters.update(without_ids=without_ids, without_record_ids=without_record_ids, plain_diff=plain_diff)
    shared = vars(environment.get_template("parts.html").module)
    environment.globals.update({name: macro for name, macro in shared.items() if not name.startswith("_")})
    return environment


def html(
    request: AnyRequest, template: str, /, status: int = 200, policy: dict[str, str] | None = None, **values: Any
) -> Response[bytes]:
    """Render a template. `policy` replaces directives of the security policy, or drops them if empty. It blocks."""
    nonce = secrets.token_urlsafe(12)
    directives = POLICY | {"style-src": f"'self' 'nonce-{nonce}'"} | (policy or {})
    headers = {
        "content-security-policy": "; ".join(f"{name} {value}" for name, value in directives.items() if value),
        "referrer-policy": "same-origin",
        "cache-control": "no-store",
    }
    templates = _templates(services_of(request.scope).wiring)
    body = templates.get_template(template).render(nonce=nonce, **values).encode(errors="replace")
    return Response(body, status_code=status, media_type="text/html", headers=headers)
