"""A page is a synchronous function from a `Visit` to a response. This signs the visitor in and shows failures."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from typing import Any, Literal, TypeVar
from urllib.parse import quote, unquote

from litestar import Response
from litestar.handlers import HTTPRouteHandler

from keepyard.db.vaults import Role
from keepyard.errors import Invalid, KeepyardError, NotFound, TooLarge, Unauthenticated
from keepyard.formats.labels import is_capture
from keepyard.http.bodies import form_fields, json_object, read_body, small_body
from keepyard.http.replies import error_headers, json_response
from keepyard.http.requests import AnyRequest, handler_for, in_thread, path_arguments, request_id
from keepyard.http.threads import in_turn, vault_in_url, vault_named
from keepyard.logs import for_caller
from keepyard.operations.admin.vaults import summary_of
from keepyard.operations.browse.labels import label_of
from keepyard.operations.common.audit_trail import refusals_audited
from keepyard.operations.common.call import call
from keepyard.operations.common.operation import Operation, R
from keepyard.operations.common.services import Context
from keepyard.paths import is_task
from keepyard.vault.handle import Vault
from keepyard.web import forms, navigation
from keepyard.web.error_text import for_person
from keepyard.web.html import html, url
from keepyard.web.live import versions
from keepyard.web.session import check_csrf, csrf_token, see_other, signed_in

VAULT = "/v/{owner}/{name}"
"""The start of a page within a vault. Such a page is a 404 unless the visitor may read that vault."""

T = TypeVar("T")
_FLASH, _LAST_VAULT = "keepyard_flash", "keepyard_vault"


@dataclass
class Visit:
    request: AnyRequest
    context: Context
    body: bytes = b""
    refusal: forms.Refusal | None = None
    """Of the form that was just sent from this page."""

    @cached_property
    def params(self) -> dict[str, str]:
        """The placeholders of the page's path."""
        return path_arguments(self.request)

    @cached_property
    def vault(self) -> Vault:
        return self.context.vault(self._vault_name)

    @property
    def _vault_name(self) -> str:
        return f"{self.params['owner']}/{self.params['name']}"

    def require(self, role: Role, writes: Sequence[str] = ()) -> None:
        """Check the visitor's rights on this page's vault ahead of any operation, and audit a refusal."""
        with refusals_audited(
            self.context, "send_form" if self.request.method == "POST" else "open_page", self._vault_name
        ):
            self.vault.access.require(role)
            if writes:
                self.vault.access.require_write(writes)

    @property
    def in_vault(self) -> bool:
        return self.request.scope["path"].startswith("/v/")

    @property
    def refreshes(self) -> str | None:
        """If an open page is fetching itself again, unasked by its reader: the commit that it shows."""
        return self.request.headers.get("keepyard-refresh")

    @cached_property
    def seen(self) -> versions.Versions:
        """The versions of what the page can follow. They must be taken before anything that it shows is read."""
        return versions.of_page(self.context, self.current_vault())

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

    def call(self, operation: Operation[Any, R], /, *expected: type[KeepyardError], **arguments: Any) -> R:
        """Run an operation, on this page's vault if it takes one. An argument that is None counts as not given."""
        if self.in_vault and "vault" in operation.arguments.model_fields:
            arguments.setdefault("vault", self.vault.record.full_name)
        context = replace(self.context, expected_errors=expected)
        return call(context, operation, {name: value for name, value in arguments.items() if value is not None})

    def find(self, operation: Operation[Any, R], /, **arguments: Any) -> R | None:
        """Read something that need not exist. Its absence is not audited as a refusal."""
        with suppress(NotFound):
            return self.call(operation, NotFound, **arguments)
        return None

    async def in_turn(self, work: Callable[[], T]) -> T:
        """For a handler that is not a `page`: run `work` in a thread, when its turn comes."""
        return await in_page_turn(self.request, lambda: self.context, lambda _: work())

    def here(self, *parts: str, **query: Any) -> str:
        """A URL within this page's vault."""
        return url("v", self.vault.record.full_name, *parts, **query)

    def label_of(self, path: str, vault: str | None = None) -> str | None:
        """What to show in place of a capture's or a task's file name. Templates have it too."""
        if not (is_capture(path) or is_task(path)):
            return None
        return label_of(self.context.vault(vault) if vault else self.vault, path)

    def show(self, template: str, /, status: int = 200, **values: Any) -> Response[Any]:
        """A whole page. Its template extends `base.html`."""
        frame = self._frame()
        status = self.refusal.status if self.refusal else status
        response = html(self.request, template, status, **frame | values)
        if self.refreshes is not None:
            return response
        if frame["flash"]:
            response.delete_cookie(_FLASH)
        if frame["vault"] and self.request.cookies.get(_LAST_VAULT) != (name := quote(frame["vault"].name, safe="")):
            response.set_cookie(_LAST_VAULT, name, max_age=365 * 86400, httponly=True)
        return response

    def part(self, template: str, /, **values: Any) -> Response[Any]:
        """A fragment, for a script to put into a page."""
        vault = summary_of(self.vault.access) if self.in_vault else None
        shared: dict[str, Any] = {"here": self.here, "label_of": self.label_of, "csrf": csrf_token(self.request)}
        return html(self.request, template, vault=vault, **shared, **values)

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
        seen, vault = self.seen, self.current_vault()
        base = url("v", vault.record.full_name) if vault else ""
        return {
            "user": self.context.user,
            "vault": summary_of(vault.access) if vault else None,
            "vaults": [summary_of(access) for access in self.context.reachable()],
            "links": navigation.links(self.context, vault, self.request.scope["path"]),
            "here": lambda *parts, **query: url(unquote(base), *parts, **query),
            "label_of": self.label_of,
            "csrf": csrf_token(self.request),
            "flash": unquote(self.request.cookies.get(_FLASH, "")),
            "refusal": self.refusal and asdict(self.refusal) | {"text": forms.typed_text(self.refusal.fields)},
            "request": self.request,
            "seen": seen,
        }


View = Callable[[Visit], Response[Any]]


def page(
    path: str, method: Literal["GET", "POST"] = "GET", *, head: bool = False
) -> Callable[[View], HTTPRouteHandler]:
    """Declare a page for a signed-in person. A final `{path}` may hold slashes. With `head`, HEAD is answered too.

    A POST needs the form field `csrf` or the header `X-CSRF-Token`. A request with the header `X-Requested-With`
    is a script's, and its failures are JSON. A form acts only once, and an error that its view raises is shown by the
    field at fault, with what was typed. Where its page is out of reach, the person gets their text back.
    """

    def declare(view: View) -> HTTPRouteHandler:
        async def handle(request: AnyRequest) -> Response[Any]:
            response = await answer(request)
            # Otherwise a browser keeps a script's data after sign-out, and Back shows it in place of the page.
            response.headers.setdefault("cache-control", "no-store")
            return response

        async def answer(request: AnyRequest) -> Response[Any]:
            body = b""
            try:
                known = await in_thread(partial(_person, request)) if method == "POST" else None
                body = await read_body(request.scope, request.receive) if known else b""
                return await in_page_turn(
                    request, lambda: known or _person(request), partial(_serve, view, request, body)
                )
            except Exception as failure:
                error = for_caller(failure, request_id(request.scope))
            if method == "POST":
                return await _unsent(request, error, body)
            return await in_thread(partial(_failed, request, error))

        return handler_for(path, handle, method, *["HEAD"] * head)

    return declare


async def in_page_turn(request: AnyRequest, identify: Callable[[], Context], work: Callable[[Context], T]) -> T:
    kind = f"{request.method} {request.scope['path_template']}"
    return await in_turn(request, identify, vault_named(vault_in_url(request)), kind, work)


def admit(request: AnyRequest) -> Visit:
    """Sign the visitor in and, for a POST, check that the request came from one of our pages. It blocks."""
    return _checked(Visit(request, _person(request)))


def _person(request: AnyRequest) -> Context:
    context = signed_in(request)
    if context is None:
        raise Unauthenticated("You are not signed in.", "Sign in again in another tab, then retry.")
    return context


def _checked(visit: Visit) -> Visit:
    if visit.request.method not in ("GET", "HEAD"):
        check_csrf(visit.request, visit.request.headers.get("x-csrf-token") or visit.field("csrf"))
    return visit


def _serve(view: View, request: AnyRequest, body: bytes, context: Context) -> Response[Any]:
    visit = None
    try:
        visit = _checked(Visit(request, context, body))
        if request.method == "POST":
            return _submit(view, visit)
        outcome = forms.outcome(request)
        if isinstance(outcome, Response):
            return outcome
        visit.refusal = outcome
        return _run(view, visit)
    except Exception as failure:
        return _failed(request, for_caller(failure, request_id(request.scope)), body, visit)


def _run(view: View, visit: Visit) -> Response[Any]:
    if visit.in_vault:
        visit.require(Role.READER)
    if visit.refreshes is not None or "x-requested-with" not in visit.request.headers:
        _ = visit.seen
    return view(visit)


def _submit(view: View, visit: Visit) -> Response[Any]:
    try:
        return forms.once(visit.request, visit.fields, partial(_run, view, visit))
    except KeepyardError as error:
        if back := forms.refuse(visit.request, visit.fields, error):
            return back
        raise


async def _unsent(request: AnyRequest, error: KeepyardError, body: bytes) -> Response[Any]:
    """Answer a form that never reached its page. Of a stranger's, only a short one is read, to give its text back."""
    if isinstance(error, Unauthenticated) and "x-requested-with" not in request.headers:
        try:
            body = await small_body(request)
        except TooLarge:
            # The browser still has the form, and sends it again when this page is reloaded.
            error = Unauthenticated(error.message, "Sign in again in another tab, then reload this page.")
            return await in_thread(partial(html, request, "error.html", error.code, error=error))
    return await in_thread(partial(_failed, request, error, body))


def _failed(request: AnyRequest, error: KeepyardError, body: bytes = b"", visit: Visit | None = None) -> Response[Any]:
    if "x-requested-with" in request.headers:
        return json_response(error.body() | {"error": for_person(error)}, error.code, error_headers(error))
    typed = ""
    with suppress(Invalid):
        typed = forms.typed_text(_fields(request, body))
    if isinstance(error, Unauthenticated) and not typed:
        wanted = b"?".join(filter(None, (request.scope["raw_path"], request.scope["query_string"]))).decode("latin-1")
        return see_other(url("login", next=wanted if request.method == "GET" else None))
    template = "unsaved.html" if typed else "error.html"
    with suppress(Exception):
        if visit:
            return visit.show(template, error.code, error=error, text=typed)
    return html(request, template, error.code, error=error, text=typed)


def _fields(request: AnyRequest, body: bytes) -> dict[str, list[str]]:
    return forms.grouped(form_fields(body)) if request.content_type[0] == "application/x-www-form-urlencoded" else {}
