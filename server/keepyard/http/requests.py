"""From a request to a caller, a body and a worker thread."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, TypeVar

from anyio import to_thread
from litestar import Request
from litestar.types import Receive, Scope

from keepyard.access.caller import Caller, Channel, one_line
from keepyard.access.credentials import Lapsed, authenticate
from keepyard.errors import Invalid, TooLarge, Unauthenticated, size_text
from keepyard.formats.text import BOM, decode
from keepyard.operations.admin.rates import count_request
from keepyard.operations.admin.trail import Trail
from keepyard.operations.registry import Effect
from keepyard.operations.services import Context, Services
from keepyard.settings import Settings

T = TypeVar("T")
AnyRequest = Request[Any, Any, Any]

_LOOPBACK_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d{1,5})?")


def services_of(scope: Scope) -> Services:
    services: Services = scope["state"]["services"]
    return services


def request_id(scope: Scope) -> str:
    identifier: str = scope["state"]["request_id"]
    return identifier


def header(scope: Scope, name: bytes) -> str | None:
    return next((value.decode("latin-1") for key, value in scope["headers"] if key == name), None)


def origin_of(scope: Scope) -> str:
    """This server's address as the client knows it. Without a public URL, loopback has several spellings."""
    settings, host = services_of(scope).settings, (header(scope, b"host") or "").lower()
    return f"http://{host}" if not settings.public_url and _LOOPBACK_HOST.fullmatch(host) else settings.base_url


def bearer(scope: Scope) -> str | None:
    scheme, _, secret = (header(scope, b"authorization") or "").strip().partition(" ")
    return secret.strip() if scheme.lower() == "bearer" else None


async def in_thread(work: Callable[[], T]) -> T:
    """Run synchronous work to its end, even if the client hangs up meanwhile."""
    return await to_thread.run_sync(work)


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
            services.part(Trail).add_repeating(who, "authenticate", address=address, reason=refusal.message)
        raise
    caller = replace(caller, client=one_line(client or "") or None)
    scope["state"]["caller"] = caller
    services.part(Trail).note_use(caller)
    return Context(services, caller)


def json_limit(settings: Settings) -> int:
    """Room for the largest note even when JSON escapes all of it that is not ASCII."""
    return 3 * settings.max_note_size + (1 << 20)


def too_large(settings: Settings) -> TooLarge:
    return TooLarge(
        f"The request is too large: a note's limit is {size_text(settings.max_note_size)} (max_note_size).",
        "Split it into smaller notes.",
    )


async def read_body(scope: Scope, receive: Receive) -> bytes:
    """The body, refused as soon as it is known to be too large."""
    settings = services_of(scope).settings
    declared = header(scope, b"content-length") or ""
    if declared.isdigit() and int(declared) > json_limit(settings):
        raise too_large(settings)
    body, more = bytearray(), True
    while more:
        message = await receive()
        if message["type"] != "http.request":
            raise Invalid("The connection closed before the whole request had arrived.", "Send it again.")
        body += message.get("body", b"")
        more = message.get("more_body", False)
        if len(body) > json_limit(settings):
            raise too_large(settings)
    return bytes(body)


def json_object(body: bytes) -> dict[str, Any]:
    remedy = "Send one JSON object that holds the arguments."
    try:
        value = json.loads(decode(body).text.removeprefix(BOM)) if body.strip() else {}
    except json.JSONDecodeError as error:
        raise Invalid(f"The body is not JSON (line {error.lineno}: {error.msg}).", remedy) from None
    except (ValueError, RecursionError):
        raise Invalid("The body nests too deeply, or holds a number that is too long.", remedy) from None
    if not isinstance(value, dict):
        raise Invalid("The body is not a JSON object.", remedy)
    return value
