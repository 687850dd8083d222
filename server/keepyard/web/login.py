"""Signing in with a password or a passkey, accepting an invitation, and signing out."""

import secrets
from collections.abc import Callable
from typing import Any

from litestar import Response, get, post, route
from litestar.params import FromPath

from keepyard.access.passkeys import CHALLENGE_LIFE
from keepyard.errors import Conflict, Invalid, KeepyardError
from keepyard.http.bodies import small_body
from keepyard.http.replies import error_headers, json_response
from keepyard.http.requests import AnyRequest, request_id, services_of
from keepyard.http.threads import in_anonymous_turn
from keepyard.logs import for_caller
from keepyard.operations.admin import invitations
from keepyard.operations.admin.passkeys import begin_sign_in, sign_in_with_passkey
from keepyard.operations.admin.sessions import end_session, sign_in_with_password, start_session
from keepyard.web import session
from keepyard.web.html import html, url
from keepyard.web.passkey_site import passkey_origin, passkey_site


async def public_page(request: AnyRequest, view: Callable[[], Response[Any]]) -> Response[Any]:
    """Run a view that needs no session, and show its failure as a page."""

    def shown() -> Response[Any]:
        try:
            return view()
        except Exception as failure:
            error = for_caller(failure, request_id(request.scope))
            return html(request, "error.html", error.code, error=error)

    return await in_anonymous_turn(request, shown)


def login_form(
    request: AnyRequest, next_page: str | None, problem: KeepyardError | None = None, name: str = ""
) -> Response[bytes]:
    settings, status = services_of(request.scope).settings, problem.code if problem else 200
    values = {"next": session.local_path(next_page), "problem": problem, "name": name, "site": passkey_site(request)}
    page = html(request, "login.html", status, None, settings=settings, **values)
    if problem and problem.code == 429:
        page.headers.update(error_headers(problem))
    return page


@get("/login")
async def login_page(request: AnyRequest) -> Response[Any]:
    return await public_page(request, lambda: login_form(request, request.query_params.get("next")))


@post("/login")
async def login(request: AnyRequest) -> Response[Any]:
    """There is no session yet to bind a CSRF token to. The Origin check at the edge refuses other sites' forms."""
    form = dict(await session.small_form(request))
    name, next_page = form.get("name", ""), form.get("next") or request.query_params.get("next")

    def view() -> Response[Any]:
        try:
            secret = sign_in_with_password(session.visitor(request), name, form.get("password", ""))
        except KeepyardError as problem:
            return login_form(request, next_page, problem, name)
        return session.with_session(request, secret, next_page)

    return await public_page(request, view)


@post("/login/passkey/options", status_code=200)
async def passkey_options(request: AnyRequest) -> Response[Any]:
    await small_body(request)

    def view() -> Response[Any]:
        # Keeping a cookie that is there lets two tabs sign in at once.
        browser = session.cookie(request, "passkey") or secrets.token_urlsafe(32)
        options = begin_sign_in(session.visitor(request), passkey_origin(request), browser)
        return session.with_cookie(request, json_response(options), "passkey", browser, CHALLENGE_LIFE.seconds)

    return await public_page(request, view)


@post("/login/passkey")
async def passkey_login(request: AnyRequest) -> Response[Any]:
    form, browser = dict(await session.small_form(request)), session.cookie(request, "passkey")

    def view() -> Response[Any]:
        try:
            origin = passkey_origin(request)
            secret = sign_in_with_passkey(session.visitor(request), origin, browser, form.get("answer", ""))
        except KeepyardError as problem:
            return login_form(request, form.get("next"), problem)
        return session.with_session(request, secret, form.get("next"))

    return await public_page(request, view)


@post("/logout")
async def logout(request: AnyRequest) -> Response[Any]:
    form = dict(await session.small_form(request))

    def view() -> Response[Any]:
        if context := session.signed_in(request):
            session.check_csrf(request, form.get("csrf"))
            end_session(context)
        return session.with_cookie(request, session.see_other(url("login", next=form.get("next"))), "session", "", 0)

    return await public_page(request, view)


@route("/invite/{secret:str}", http_method=["GET", "POST"])
async def invitation_page(request: AnyRequest, secret: FromPath[str]) -> Response[Any]:
    """Opening the link uses nothing up, since chat and mail programs open links to preview them."""
    form, visitor = dict(await session.small_form(request)), session.visitor(request)
    settings, name = visitor.services.settings, form.get("name", "")

    def view() -> Response[Any]:
        link = invitations.opened(visitor, secret)
        values: dict[str, Any] = {"link": link, "secret": secret, "settings": settings}
        if request.method == "GET":
            context = session.signed_in(request)
            if context and link.summary.team:
                values |= {"me": context.user.name, "csrf": session.csrf_token(request)}
            return html(request, "invitation.html", 200, None, **values)
        try:
            user = invitations.accept(visitor, secret, name, form.get("password", ""))
        except (Invalid, Conflict) as problem:
            return html(request, "invitation.html", problem.code, None, problem=problem, name=name, **values)
        return session.with_session(request, start_session(visitor, user, "invitation"), "/")

    return await public_page(request, view)
