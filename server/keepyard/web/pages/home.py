"""Where a visit starts: what needs the person, and what has changed, in all their vaults."""

from datetime import datetime
from typing import Any

from litestar import Response
from pydantic import AwareDatetime, TypeAdapter, ValidationError

from keepyard.errors import Invalid
from keepyard.operations.admin.vaults import summary_of
from keepyard.operations.browse.chores import chores
from keepyard.operations.browse.news import Look, mark_read, news
from keepyard.operations.guardrails.reviewing import list_approvals
from keepyard.paths import is_reachable
from keepyard.vault.handle import Vault
from keepyard.web.live import versions
from keepyard.web.needs import needs
from keepyard.web.page import Visit, page
from keepyard.web.pages.overview import first_steps

_APPROVALS = 10
_MOMENTS = TypeAdapter(list[AwareDatetime])


@page("/")
def home(visit: Visit) -> Response[Any]:
    context, vaults = visit.context, visit.context.reachable()
    visit.seen["vaults"] = versions.of_home(context.services, vaults)
    writable = [access for access in vaults if summary_of(access).writable]
    # A newcomer has only their own empty vault, and so nothing to catch up on.
    is_new = len(vaults) == len(writable) == 1 and _is_empty(context.open(vaults[0]))
    return visit.show(
        "home.html",
        approvals=visit.call(list_approvals, limit=_APPROVALS),
        needs=needs(context),
        chores=chores(context, writable),
        news=news(context, _look(visit)),
        steps=first_steps(visit, context.open(vaults[0])) if is_new else None,
    )


def _is_empty(vault: Vault) -> bool:
    return not any(map(is_reachable, vault.storage.repository.names(vault.head(), "")))


def _look(visit: Visit) -> Look:
    headers = visit.request.headers
    if "x-requested-with" in headers or "prefetch" in headers.get("sec-purpose", ""):
        return "background"
    # A browser sends this header when its reload button is pressed.
    return "reload" if "cache-control" in headers else "visit"


@page("/read", "POST")
def read(visit: Visit) -> Response[Any]:
    try:
        moments: list[datetime] = _MOMENTS.validate_python(visit.fields.get("until", []))
    except ValidationError:
        raise Invalid("That form does not say which changes were read.", "Reload the page, and try again.") from None
    mark_read(visit.context, dict(zip(visit.fields.get("vault", []), moments, strict=False)))
    return visit.go("/")
