"""Asking for a password reset, and setting one's address."""

from collections.abc import Iterator, Sequence
from typing import Any

from litestar import Response, route

from keepyard.access.permissions import Access
from keepyard.errors import TooMany
from keepyard.features.mail import resets
from keepyard.features.mail.addresses import address_to_confirm, change_email, confirm_email
from keepyard.http.replies import error_headers
from keepyard.http.requests import AnyRequest
from keepyard.operations.common.services import Context
from keepyard.web import session
from keepyard.web.html import html
from keepyard.web.login import public_page
from keepyard.web.needs import Need
from keepyard.web.page import Visit, page


@route("/forgot", http_method=["GET", "POST"])
async def forgot(request: AnyRequest) -> Response[Any]:
    form, visitor = dict(await session.small_form(request)), session.visitor(request)

    def view() -> Response[Any]:
        resets.require_offered(visitor.services.settings)
        if request.method == "GET":
            return html(request, "mail/forgot.html", asked="asked" in request.query_params)
        try:
            resets.request_reset(visitor, form.get("name", ""))
        except TooMany as problem:
            refusal = html(request, "mail/forgot.html", problem.code, problem=problem, name=form.get("name", ""))
            refusal.headers.update(error_headers(problem))
            return refusal
        return session.see_other("/forgot?asked=1")

    return await public_page(request, view)


def unconfirmed_address(context: Context, _: Sequence[Access]) -> Iterator[Need]:
    """It is too late to confirm one once the password is forgotten."""
    if context.settings.smtp_url and context.user.password_hash and not context.user.own_email:
        yield Need(
            "Confirm your email address", "/account#email", "person", "To reset a password and hear of approvals"
        )


@page("/account/email", "POST")
def change(visit: Visit) -> Response[Any]:
    new = visit.call(change_email, email=visit.field("email"), current_password=visit.field("current"))
    done = f"To finish, open the link that is on its way to {new.email}." if new.pending else "Saved."
    return visit.go("/account", done)


@page("/account/email/{secret}")
def confirming(visit: Visit) -> Response[Any]:
    with visit.context.database.read() as connection:
        email = address_to_confirm(visit.context, connection, visit.params["secret"])
    return visit.show("mail/confirm.html", email=email)


@page("/account/email/{secret}", "POST")
def confirm(visit: Visit) -> Response[Any]:
    return visit.go("/account", f"Your address is now {visit.call(confirm_email, link=visit.params['secret']).email}.")
