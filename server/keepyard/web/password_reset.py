"""The page on which a reset link leads to a new password."""

from typing import Any

from litestar import Response, route
from litestar.params import FromPath

from keepyard.errors import Invalid
from keepyard.http.requests import AnyRequest
from keepyard.operations.admin import password_resets
from keepyard.operations.admin.sessions import start_session
from keepyard.web import session
from keepyard.web.html import html
from keepyard.web.login import public_page
from keepyard.web.page import Visit

_SIGN_INS = "/account/sign-ins"
_DONE = "Your password is set, and your other browsers are signed out. Any tokens and apps on this page still work."


@route("/reset/{secret:str}", http_method=["GET", "POST"])
async def reset_page(request: AnyRequest, secret: FromPath[str]) -> Response[Any]:
    """Opening the link uses nothing up, since mail programs open links to scan them."""
    form, visitor = dict(await session.small_form(request)), session.visitor(request)

    def view() -> Response[Any]:
        name = password_resets.opened(visitor, secret).name
        if request.method == "GET":
            return html(request, "reset.html", name=name)
        try:
            user = password_resets.reset(visitor, secret, form.get("password", ""))
        except Invalid as problem:
            return html(request, "reset.html", problem.code, name=name, problem=problem)
        secret_of_session, visit = start_session(visitor, user, "reset"), Visit(request, visitor.as_user(user))
        response = session.with_session(request, secret_of_session, _SIGN_INS)
        response.cookies.extend(visit.go(_SIGN_INS, _DONE).cookies)
        return response

    return await public_page(request, view)
