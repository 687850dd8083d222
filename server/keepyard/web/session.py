"""Who a browser is, and whether a form that it sent came from one of our pages."""

import hmac
from typing import TypeVar
from urllib.parse import quote

from litestar import Response

from keepyard.errors import Forbidden
from keepyard.http.bodies import form_fields, small_body
from keepyard.http.requests import AnyRequest, origin_of, request_id, services_of
from keepyard.operations.admin.sessions import Visitor, resume_session
from keepyard.operations.common.audit_trail import AuditBuffer
from keepyard.operations.common.services import Context, Services

T = TypeVar("T")


def visitor(request: AnyRequest) -> Visitor:
    address, user_agent = request.client.host if request.client else "", request.headers.get("user-agent", "")
    return Visitor(services_of(request.scope), request_id(request.scope), address, user_agent)


def signed_in(request: AnyRequest) -> Context | None:
    """The person whose session this request carries. It blocks, so call it in a thread."""
    secret = cookie(request, "session")
    context = resume_session(visitor(request), secret) if secret else None
    if context:
        request.scope["state"]["caller"] = context.caller
    return context


def csrf_token(request: AnyRequest) -> str:
    """What every form of this session must send back."""
    return signature(request, "csrf", cookie(request, "session"))


def check_csrf(request: AnyRequest, submitted: object) -> None:
    given = submitted.encode(errors="replace") if isinstance(submitted, str) else b""
    if not cookie(request, "session") or not hmac.compare_digest(given, csrf_token(request).encode()):
        refusal = Forbidden("This form is out of date, or came from another site.", "Reload the page and try again.")
        if caller := request.scope["state"].get("caller"):
            services_of(request.scope).part(AuditBuffer).add_repeating(caller, "authenticate", reason=refusal.message)
        raise refusal


def signature(request: AnyRequest, purpose: str, text: str) -> str:
    key = services_of(request.scope).part(_signing_key)
    return hmac.new(key, f"{purpose}:{text}".encode(errors="replace"), "sha256").hexdigest()


def cookie(request: AnyRequest, name: str) -> str:
    return request.cookies.get(_cookie_name(request, name), "")


def with_cookie(request: AnyRequest, response: Response[T], name: str, value: str, seconds: int) -> Response[T]:
    """Lax, because a client or a provider sends the browser here from its own site. 0 seconds removes it."""
    secure = _is_secure(request)
    response.set_cookie(_cookie_name(request, name), value, seconds, secure=secure, httponly=True, samesite="lax")
    return response


def with_session(request: AnyRequest, secret: str, next_page: str | None) -> Response[str]:
    seconds = int(services_of(request.scope).settings.session_days * 86400)
    return with_cookie(request, see_other(local_path(next_page)), "session", secret, seconds)


def local_path(wanted: str | None) -> str:
    """A place on this site to go to next. Anything that a browser could read as another site becomes the home page."""
    if not wanted or not wanted.startswith("/") or wanted[1:2] in ("/", "\\") or not wanted.isprintable():
        return "/"
    return quote(wanted, safe="%/?&=:@!$'()*+,;~#")


def see_other(location: str) -> Response[str]:
    return Response("", status_code=303, headers={"location": location, "cache-control": "no-store"})


async def small_form(request: AnyRequest) -> list[tuple[str, str]]:
    """A form that anyone may send, without its empty fields."""
    return [(name, value) for name, value in form_fields(await small_body(request), "replace") if value]


def _signing_key(services: Services) -> bytes:
    return services.secret("sessions")


def _is_secure(request: AnyRequest) -> bool:
    return origin_of(request.scope).startswith("https:")


def _cookie_name(request: AnyRequest, name: str) -> str:
    """Browsers let no sibling domain, and no page without TLS, set a cookie with this prefix."""
    return f"{'__Host-' if _is_secure(request) else ''}keepyard_{name}"
