"""Every browser, token and app that acts as the person, and ending them."""

from typing import Any

from litestar import Response

from keepyard.db.oauth import COMMAND_ID
from keepyard.operations.admin.sign_ins import end_sign_ins, list_sessions, revoke_session
from keepyard.operations.admin.tokens import TokenSummary, list_apps, list_tokens, revoke_token
from keepyard.web.page import Visit, page

_HERE = "/account/sign-ins"


@page(_HERE)
def sign_ins(visit: Visit) -> Response[Any]:
    now, tokens, apps = visit.context.now(), visit.call(list_tokens).items, visit.call(list_apps).items
    working = [each for each in tokens if not each.revoked_at and (not each.expires_at or each.expires_at > now)]
    apps = [each for each in apps if not each.revoked_at]
    return visit.show(
        "sign_ins.html",
        sessions=sorted(visit.call(list_sessions).items, key=lambda each: not each.current),
        logins=[each for each in apps if each.client_id == COMMAND_ID],
        apps=[each for each in apps if each.client_id != COMMAND_ID],
        tokens=[each for each in tokens if not each.revoked_at],
        made_by=_made_by(working, tokens),
        provider=visit.context.settings.oidc_name,
        now=now,
    )


@page(f"{_HERE}/browser", "POST")
def end_browser(visit: Visit) -> Response[Any]:
    ended = visit.call(revoke_session, id=visit.field("id"))
    return visit.go(_HERE, f"Signed out of {ended.browser or 'that browser'}.")


@page(f"{_HERE}/token", "POST")
def end_token(visit: Visit) -> Response[Any]:
    return visit.go(_HERE, f"Ended {visit.call(revoke_token, id=visit.field('id')).label}.")


@page(f"{_HERE}/others", "POST")
def end_others(visit: Visit) -> Response[Any]:
    visit.call(end_sign_ins)
    return visit.go(_HERE, "Everything else has ended. Only this browser is signed in.")


def _made_by(working: list[TokenSummary], every: list[TokenSummary]) -> dict[str, list[str]]:
    """For the id of a token or login, the labels of the working tokens that would end with it."""
    parents = {each.id: each.parent_id or each.login_id for each in every}
    made: dict[str, list[str]] = {}
    for token in working:
        ancestor = parents[token.id]
        while ancestor:
            made.setdefault(ancestor, []).append(token.label)
            ancestor = parents.get(ancestor)
    return made
