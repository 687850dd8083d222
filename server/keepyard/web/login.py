"""Signing in with a password, and signing out."""

from html import escape

from litestar import Response, get, post

from keepyard.errors import KeepyardError
from keepyard.http.requests import AnyRequest, in_thread
from keepyard.operations.admin.sessions import end_session, sign_in_with_password
from keepyard.web import session


def _form(problem: KeepyardError | None = None) -> Response[str]:
    html = (
        f'<!doctype html><title>Sign in</title><p>{escape(str(problem or ""))}</p><form method="post">'
        '<label>Name <input name="name"></label><label>Password <input name="password" type="password"></label>'
        "<button>Sign in</button></form>"
    )
    return Response(html, media_type="text/html", status_code=problem.code if problem else 200)


@get("/login")
async def login_page() -> Response[str]:
    return _form()


@post("/login")
async def login(request: AnyRequest) -> Response[str]:
    """There is no session yet to bind a CSRF token to. The Origin check at the edge refuses other sites' forms."""
    form, visitor = dict(await session.small_form(request)), session.visitor(request)
    try:
        secret = await in_thread(lambda: sign_in_with_password(visitor, form.get("name", ""), form.get("password", "")))
    except KeepyardError as problem:
        return _form(problem)
    return session.with_session(request, secret, form.get("next") or request.query_params.get("next"))


@post("/logout")
async def logout(request: AnyRequest) -> Response[str]:
    form = dict(await session.small_form(request))

    def leave() -> None:
        if context := session.signed_in(request):
            session.check_csrf(request, form.get("csrf"))
            end_session(context)

    await in_thread(leave)
    return session.with_cookie(request, session.see_other("/login"), "session", "", 0)


HANDLERS = [login_page, login, logout]
