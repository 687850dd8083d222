"""A page is a synchronous function from a `Visit` to a response. This signs the visitor in and shows failures."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal
from urllib.parse import parse_qs, quote, unquote

from litestar import Response, route
from litestar.handlers import HTTPRouteHandler

from keepyard.db.vaults import Role
from keepyard.errors import Invalid, KeepyardError, NotFound, Unauthenticated
from keepyard.http.replies import error_headers, json_response
from keepyard.http.requests import AnyRequest, in_thread, json_object, read_body, request_id
from keepyard.logs import for_caller
from keepyard.operations.admin.trail import foreseen, refusals_audited
from keepyard.operations.admin.vaults import summary_of
from keepyard.operations.call import call
from keepyard.operations.registry import Operation, R
from keepyard.operations.services import Context
from keepyard.vault.handle import Vault
from keepyard.web import navigation
from keepyard.web.html import html, url
from keepyard.web.session import check_csrf, csrf_token, see_other, signed_in
from keepyard.web.wording import for_person

VAULT = "/v/{owner}/{name}"
"""The start of a page within a vault. Such a page is a 404 unless the visitor may read that vault."""

_FLASH, _LAST_VAULT = "keepyard_flash", "keepyard_vault"


@dataclass
class Visit:
    request: AnyRequest
    context: Context
    body: bytes = b""

    @cached_property
    def params(self) -> dict[str, str]:
        """The placeholders of the page's path."""
        return {name: str(value).removeprefix("/") for name, value in self.request.path_params.items()}

    @cached_property
    def vault(self) -> Vault:
        return self.context.vault(self._vault_name)

    @property
    def _vault_name(self) -> str:
        return f"{self.params['owner']}/{self.params['name']}"

    def require(self, role: Role, writes: Sequence[str] = ()) -> None:
        """Check the visitor's rights on this page's vault ahead of any operation, and audit a refusal."""
        with refusals_audited(
            self.context, "open_page" if self.request.method == "GET" else "send_form", self._vault_name
        ):
            self.vault.access.require(role)
            if writes:
                self.vault.access.require_write(writes)

    @property
    def in_vault(self) -> bool:
        return self.request.scope["path"].startswith("/v/")

    @cached_property
    def fields(self) -> dict[str, list[str]]:
        return _fields(self.request, self.body)

    @cached_property
    def json(self) -> dict[str, Any]:
        return json_object(self.body)

    def query(self, name: str) -> str:
        return str(self.request.query_params.get(name, ""))

    def field(self, name: str) -> str:
        """A form's field. `fields` has all the values of one that repeats."""
        return self.fields.get(name, [""])[-1]

    def call(self, operation: Operation[Any, R], /, **arguments: Any) -> R:
        """Run an operation, on this page's vault if it takes one. An argument that is None counts as not given."""
        if self.in_vault and "vault" in operation.arguments.model_fields:
            arguments.setdefault("vault", self.vault.record.full_name)
        return call(self.context, operation, {name: value for name, value in arguments.items() if value is not None})

    def find(self, operation: Operation[Any, R], /, **arguments: Any) -> R | None:
        """Read something that need not exist. Its absence is not audited as a refusal."""
        with suppress(NotFound), foreseen(NotFound):
            return self.call(operation, **arguments)
        return None

    def here(self, *parts: str, **query: Any) -> str:
        """A URL within this page's vault."""
        return url("v", self.vault.record.full_name, *parts, **query)

    def show(self, template: str, /, status: int = 200, **values: Any) -> Response[Any]:
        """A whole page. Its template extends `base.html`."""
        frame = self._frame()
        response = html(template, status, **frame | values)
        if frame["flash"]:
            response.delete_cookie(_FLASH)
        if frame["vault"] and self.request.cookies.get(_LAST_VAULT) != (name := quote(frame["vault"].name, safe="")):
            response.set_cookie(_LAST_VAULT, name, max_age=365 * 86400, httponly=True)
        return response

    def part(self, template: str, /, **values: Any) -> Response[Any]:
        """A fragment, for a script to put into a page."""
        vault = summary_of(self.vault.access) if self.in_vault else None
        return html(template, here=self.here, vault=vault, csrf=csrf_token(self.request), **values)

    def go(self, location: str, message: str = "") -> Response[Any]:
        """Redirect within this server. The next page shows `message` once."""
        response = see_other(location)
        if message:
            response.set_cookie(_FLASH, quote(message[:300]), max_age=60, httponly=True)
        return response

    def current_vault(self) -> Vault | None:
        """This page's vault, else the one last visited, else any."""
        if self.in_vault:
            with suppress(KeepyardError):
                return self.vault
        for name in (unquote(self.request.cookies.get(_LAST_VAULT, "")), None):
            with suppress(NotFound, Invalid):
                return self.context.vault(name)
        return next((self.context.open(access) for access in self.context.reachable()), None)

    def _frame(self) -> dict[str, Any]:
        vault = self.current_vault()
        base = url("v", vault.record.full_name) if vault else ""
        path, links = self.request.scope["path"], []
        for entry in navigation.entries():
            if (vault or entry.scope == "user") and (entry.shown is None or entry.shown(self.context, vault)):
                href = (base if entry.scope == "vault" else "") + entry.path
                current = path == href or bool(entry.path and path.startswith(f"{href}/"))
                count = entry.count(self.context, vault) if entry.count else 0
                links.append({"entry": entry, "href": href, "current": current, "count": count})
        return {
            "user": self.context.user,
            "vault": summary_of(vault.access) if vault else None,
            "vaults": [summary_of(access) for access in self.context.reachable()],
            "links": links,
            "here": lambda *parts, **query: url(unquote(base), *parts, **query),
            "csrf": csrf_token(self.request),
            "flash": unquote(self.request.cookies.get(_FLASH, "")),
            "request": self.request,
        }


View = Callable[[Visit], Response[Any]]


def page(path: str, method: Literal["GET", "POST"] = "GET") -> Callable[[View], HTTPRouteHandler]:
    """Declare a page for a signed-in person. A final `{path}` may hold slashes.

    A POST needs the form field `csrf` or the header `X-CSRF-Token`. A request with the header `X-Requested-With`
    is a script's, and its failures are JSON. A form that fails gives the person its field `text` back.
    """
    pattern = re.sub(r"\{(\w+)\}", r"{\1:str}", path).replace("{path:str}", "{path:path}")

    def declare(view: View) -> HTTPRouteHandler:
        async def handle(request: AnyRequest) -> Response[Any]:
            body = await read_body(request.scope, request.receive) if method == "POST" else b""
            return await in_thread(lambda: _serve(view, request, body))

        return route(pattern, http_method=method, status_code=200)(handle)

    return declare


def admit(request: AnyRequest, body: bytes = b"") -> Visit:
    """Sign the visitor in and, for anything but a GET, check that the request came from one of our pages. It blocks."""
    context = signed_in(request)
    if context is None:
        raise Unauthenticated("You are not signed in.", "Sign in again in another tab, then retry.")
    visit = Visit(request, context, body)
    if request.method != "GET":
        check_csrf(request, request.headers.get("x-csrf-token") or visit.field("csrf"))
    return visit


def _serve(view: View, request: AnyRequest, body: bytes) -> Response[Any]:
    visit = None
    try:
        visit = admit(request, body)
        if visit.in_vault:
            visit.require(Role.READER)
        return view(visit)
    except Exception as failure:
        error = for_caller(failure, request_id(request.scope))
    if "x-requested-with" in request.headers:
        return json_response(error.body() | {"error": for_person(error)}, error.code, error_headers(error))
    typed = ""
    with suppress(Invalid):
        typed = _fields(request, body).get("text", [""])[-1]
    if isinstance(error, Unauthenticated) and not typed:
        wanted = request.scope["raw_path"].decode("latin-1") + _query_string(request.scope)
        return see_other(url("login", next=wanted if request.method == "GET" else None))
    template = "unsaved.html" if typed else "error.html"
    with suppress(Exception):
        if visit:
            return visit.show(template, error.code, error=error, text=typed)
    return html(template, error.code, error=error, text=typed)


def _fields(request: AnyRequest, body: bytes) -> dict[str, list[str]]:
    if request.content_type[0] != "application/x-www-form-urlencoded":
        return {}
    try:
        return parse_qs(body.decode(), keep_blank_values=True, errors="strict", max_num_fields=5000)
    except ValueError:
        raise Invalid("The form could not be read.", "Reload the page and send it again.") from None


def _query_string(scope: Mapping[str, Any]) -> str:
    return f"?{scope['query_string'].decode('latin-1')}" if scope["query_string"] else ""
