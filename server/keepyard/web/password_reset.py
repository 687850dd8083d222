"""The page on which a reset link leads to a new password."""

from typing import Any

from litestar import Response, route
from litestar.params import FromPath

from keepyard.errors import Invalid
from keepyard.http.requests import AnyRequest
from keepyard.operations.admin import password_resets
from keepyard.operations.admin.passwords import Kept
from keepyard.operations.admin.sessions import start_session
from keepyard.web import session
from keepyard.web.html import html
from keepyard.web.login import public_page
from keepyard.web.page import Visit

_SIGN_INS = "/account/sign-ins"


@route("/reset/{secret:str}", http_method=["GET", "POST"])
async def reset_page(request: AnyRequest, secret: FromPath[str]) -> Response[Any]:
    """Opening the link uses nothing up, since mail programs open links to scan them."""
    form, visitor = dict(await session.small_form(request)), session.visitor(request)

    def view() -> Response[Any]:
        shown: dict[str, Any] = {
            "name": password_resets.opened(visitor, secret).name,
            "settings": visitor.services.settings,
        }
        if request.method == "GET":
            return html(request, "reset.html", 200, None, **shown)
        kept = Kept(keep_tokens="keep_tokens" in form, keep_identities="keep_identities" in form)
        try:
            user, new = password_resets.reset(visitor, secret, form.get("password", ""), kept)
        except Invalid as problem:
            return html(request, "reset.html", problem.code, None, problem=problem, **shown)
        secret_of_session, visit = start_session(visitor, user, "reset"), Visit(request, visitor.as_user(user))
        response = session.with_session(request, secret_of_session, _SIGN_INS)
        done = f"Your password is set, and your other browsers are signed out.{new.caution()}"
        response.cookies.extend(visit.go(_SIGN_INS, done).cookies)
        return response

    return await public_page(request, view)
