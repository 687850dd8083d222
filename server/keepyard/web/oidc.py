"""Signing in through an OpenID Connect provider. What the return needs waits in a signed cookie, for any worker."""

import hmac
import json
from base64 import urlsafe_b64decode, urlsafe_b64encode
from typing import TYPE_CHECKING, Any

from litestar import Response, get

from keepyard.access.claims import Claims
from keepyard.errors import KeepyardError, NotFound, Unauthenticated
from keepyard.http.requests import AnyRequest, origin_of, services_of
from keepyard.operations.admin.identities import link_with_claims, sign_in_with_claims
from keepyard.operations.admin.proof import require_proof
from keepyard.operations.common.services import Services
from keepyard.web import session
from keepyard.web.html import html
from keepyard.web.login import login_form, public_page
from keepyard.web.page import Visit, page

if TYPE_CHECKING:
    from keepyard.access.provider import Provider

_CALLBACK = "/login/oidc/callback"
_SECONDS = 900


def _provider(services: Services) -> "Provider":
    if not services.settings.oidc_issuer:
        raise NotFound("This server has no single sign-on.", "Sign in with a password.")
    from keepyard.access.provider import Provider

    return Provider(services.settings)


@get("/login/oidc")
async def begin(request: AnyRequest) -> Response[Any]:
    carried = {name: request.query_params.get(name) for name in ("next", "invitation")}
    return await public_page(request, lambda: _to_provider(request, carried))


@page("/account/link", "POST")
def begin_linking(visit: Visit) -> Response[Any]:
    require_proof(visit.context, visit.field("password"))
    return _to_provider(visit.request, {"linking": visit.context.user.id})


def _to_provider(request: AnyRequest, carried: dict[str, str | None]) -> Response[Any]:
    services = services_of(request.scope)
    begun = services.part(_provider).begin(origin_of(request.scope) + _CALLBACK)
    response = session.see_other(begun.pop("url"))
    kept = json.dumps(begun | carried | {"until": services.clock().timestamp() + _SECONDS})
    text = urlsafe_b64encode(kept.encode()).decode().rstrip("=")
    signed = f"{text}.{session.signature(request, 'oidc', text)}"
    return session.with_cookie(request, response, "oidc", signed, _SECONDS)


@get(_CALLBACK)
async def finish(request: AnyRequest) -> Response[Any]:
    def view() -> Response[Any]:
        visitor, answer = session.visitor(request), dict(request.query_params.items())
        provider, begun = visitor.services.part(_provider), _begun(request)
        response: Response[Any]
        try:
            if not begun or answer.get("state") != begun["state"]:
                raise Unauthenticated("This sign-in took too long, or began in another browser.", "Try again.")
            try:
                claims = provider.finish(origin_of(request.scope) + _CALLBACK, begun, answer)
            except Unauthenticated:
                visitor.record_refusal("sign_in", None, method="oidc", reason="provider")
                raise
            if "linking" in begun:
                response = _link(request, begun["linking"], claims)
            else:
                secret = sign_in_with_claims(visitor, claims, begun["invitation"])
                response = session.with_session(request, secret, begun["next"])
        except KeepyardError as problem:
            if "linking" in begun:
                response = html(request, "error.html", problem.code, error=problem)
            else:
                response = login_form(request, begun.get("next"), problem)
        return session.with_cookie(request, response, "oidc", "", 0)

    return await public_page(request, view)


def _link(request: AnyRequest, user_id: str, claims: Claims) -> Response[Any]:
    context = session.signed_in(request)
    if context is None or context.user.id != user_id:
        raise Unauthenticated("Whoever began this link is no longer signed in.", "Sign in, and link again.")
    link_with_claims(session.visitor(request), context.user, claims)
    return Visit(request, context).go("/account", f"Linked. You can now sign in with {context.settings.oidc_name}.")


def _begun(request: AnyRequest) -> dict[str, Any]:
    text, _, signature = session.cookie(request, "oidc").partition(".")
    if not hmac.compare_digest(signature.encode(errors="replace"), session.signature(request, "oidc", text).encode()):
        return {}
    begun: dict[str, Any] = json.loads(urlsafe_b64decode(f"{text}==="))
    return begun if begun["until"] > services_of(request.scope).clock().timestamp() else {}
