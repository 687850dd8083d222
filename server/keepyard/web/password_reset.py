"""The page on which a reset link leads to a new password."""

from typing import Any

from litestar import Response, route
from litestar.params import FromPath

from keepyard.errors import Invalid
from keepyard.http.requests import AnyRequest
from keepyard.operations.admin import password_resets
from keepyard.operations.admin.sessions import start_session
from keepyard.operations.admin.tokens import list_apps, list_tokens
from keepyard.web import session
from keepyard.web.html import html
from keepyard.web.login import public_page
from keepyard.web.page import Visit, page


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
        return session.with_session(request, start_session(visitor, user, "reset"), "/account/after-reset")

    return await public_page(request, view)


@page("/account/after-reset")
def after_reset(visit: Visit) -> Response[Any]:
    now = visit.context.now()
    unrevoked = (each for each in visit.call(list_tokens).items if not each.revoked_at)
    tokens = [each for each in unrevoked if not each.expires_at or each.expires_at > now]
    return visit.show("after_reset.html", tokens=tokens, apps=visit.call(list_apps).items)
