"""The audit trail, of a vault or of accounts."""

from itertools import chain
from typing import Any

from litestar import Response
from litestar.response import Stream

from keepyard.http.downloads import download_headers
from keepyard.operations.admin.audit import MEDIA_TYPES, list_audit, whole_export
from keepyard.web.page import VAULT, Visit, page

_FILTERS = ("user", "token", "action", "outcome", "since", "until")


def audit(visit: Visit) -> Response[Any]:
    asked = {name: value for name in _FILTERS if (value := visit.query(name).strip())}
    if suffix := visit.query("format"):
        where = {"vault": visit.vault.record.full_name} if visit.in_vault else {}
        parts = whole_export(visit.context, asked | where | {"format": suffix})
        # The first part raises whatever is wrong with the request, while a page can still say so.
        lines = chain([next(parts)], parts)
        return Stream(lines, media_type=MEDIA_TYPES[suffix], headers=download_headers(f"audit.{suffix}"))
    rows = visit.call(list_audit, cursor=visit.query("cursor") or None, **asked)
    return visit.show(
        "audit.html", rows=rows, asked=asked, in_vault=visit.in_vault, address=visit.request.scope["path"]
    )


HANDLERS = [page("/admin/audit")(audit), page(f"{VAULT}/settings/audit")(audit)]
