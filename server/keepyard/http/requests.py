"""From a request to a caller and a worker thread."""

import re
from collections.abc import Awaitable, Callable, Collection, Mapping
from dataclasses import replace
from types import ModuleType
from typing import Any, TypeVar

from litestar import Request, Response, route
from litestar.handlers import HTTPRouteHandler
from litestar.types import Scope

from keepyard.access.caller import Caller, Channel, one_line
from keepyard.access.credentials import Lapsed, authenticate
from keepyard.access.names import split_vault_name
from keepyard.errors import Invalid, Unauthenticated, quoted
from keepyard.extensions import ExtensionPoint, Wiring
from keepyard.http.thread_pool import ThreadPool
from keepyard.operations.admin.rates import count_request
from keepyard.operations.common.audit_trail import AuditBuffer
from keepyard.operations.common.operation import Effect
from keepyard.operations.common.services import Context, Services

T = TypeVar("T")
AnyRequest = Request[Any, Any, Any]
HANDLERS = ExtensionPoint[HTTPRouteHandler]()
"""Pages, and every other route that is not a row of the REST table."""
THREADS = ThreadPool(256)
"""One vault gets few of these (see threads.py), so it takes many stuck vaults to use them up."""

_LOOPBACK_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?")


def handlers_of(*modules: ModuleType) -> Wiring:
    """Wires in the handlers that these modules declare."""
    values = (value for module in modules for value in vars(module).values())
    return HANDLERS(*(each for each in values if isinstance(each, HTTPRouteHandler)))


def handler_for(path: str, handle: Callable[[AnyRequest], Awaitable[Response[Any]]], *methods: Any) -> HTTPRouteHandler:
    """Each `{name}` in `path` is one segment, except that a final `{path}` may hold slashes."""
    pattern = re.sub(r"\{(\w+)\}", r"{\1:str}", path).replace("{path:str}", "{path:path}")
    return route(pattern, http_method=methods, status_code=200)(handle)


def path_arguments(request: AnyRequest) -> dict[str, str]:
    return {name: str(value).removeprefix("/") for name, value in request.path_params.items()}


def with_path_arguments(given: dict[str, Any], located: Mapping[str, str]) -> dict[str, Any]:
    if clash := next((key for key, value in located.items() if given.get(key) not in (None, value)), None):
        raise Invalid(f"{quoted(clash)} is given in the URL's path and again, differently.", "Give it once.")
    return {**given, **located}


def services_of(scope: Scope) -> Services:
    services: Services = scope["state"]["services"]
    return services


def request_id(scope: Scope) -> str:
    identifier: str = scope["state"]["request_id"]
    return identifier


def header(scope: Scope, name: bytes) -> str | None:
    for key, value in scope["headers"]:
        if key == name:
            return value.decode("latin-1")
    return None


def origin_of(scope: Scope) -> str:
    """This server's address as the client knows it. Without a public URL, loopback has several spellings."""
    settings, host = services_of(scope).settings, (header(scope, b"host") or "").lower()
    return f"http://{host}" if not settings.public_url and _LOOPBACK_HOST.fullmatch(host) else settings.base_url


def bearer(scope: Scope) -> str | None:
    scheme, _, secret = (header(scope, b"authorization") or "").strip().partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


async def in_thread(work: Callable[[], T]) -> T:
    """Run work to its end, even if the client hangs up. Work that may wait or take long needs `threads.in_turn`."""
    return await THREADS.run(work)


def token_context(scope: Scope, channel: Channel, secret: str | None, client: str | None = None) -> Context:
    """Authenticate a token and count the request against its rate limit. It blocks, so call it in a thread."""
    context = token_holder(scope, channel, secret, client)
    operation = scope["state"].get("operation")
    if operation is None or operation.effect is not Effect.OBSERVE:
        count_request(context)
    return context


def token_holder(
    scope: Scope, channel: Channel, secret: str | None, client: str | None, audiences: Collection[str] = ()
) -> Context:
    """Every adapter that takes a token comes through here."""
    services = services_of(scope)
    try:
        caller = authenticate(services.database, secret, services.clock(), channel, request_id(scope), audiences)
    except Unauthenticated as refusal:
        # A request with no token at all is how git and OAuth clients ask what is needed.
        if secret:
            who = (
                refusal.holder if isinstance(refusal, Lapsed) else Caller(None, None, channel, None, request_id(scope))
            )
            address = (scope.get("client") or ("", 0))[0]
            services.part(AuditBuffer).add_repeating(who, "authenticate", address=address, reason=refusal.message)
        raise
    wanted = header(scope, b"keepyard-default-vault")
    default_vault = "/".join(split_vault_name(wanted)) if wanted else None
    if client or default_vault:
        caller = replace(caller, client=one_line(client or "") or None, default_vault=default_vault)
    scope["state"]["caller"] = caller
    services.part(AuditBuffer).note_use(caller)
    return Context(services, caller)
