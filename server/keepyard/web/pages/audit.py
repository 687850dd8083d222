"""The audit trail, of a vault or of accounts."""

from typing import Any

from litestar import Response

from keepyard.http.downloads import audit_response
from keepyard.operations.admin.audit import list_audit
from keepyard.web import audit_text
from keepyard.web.page import VAULT, Visit, page

_FILTERS = ("user", "token", "action", "outcome", "since", "until")


def audit(visit: Visit) -> Response[Any]:
    asked = {name: value for name in _FILTERS if (value := visit.query(name).strip())}
    if suffix := visit.query("format"):
        where = {"vault": visit.vault.record.full_name} if visit.in_vault else {}
        return audit_response(visit.request, visit.context, asked | where | {"format": suffix})
    rows = visit.call(list_audit, cursor=visit.query("cursor") or None, **asked)
    actions = {*audit_text.ACTIONS, *(row.action for row in rows.items), *filter(None, [asked.get("action")])}
    return visit.show(
        "audit.html",
        rows=rows,
        asked=asked,
        actions=sorted((audit_text.action_words(action), action) for action in actions),
        words=audit_text,
        in_vault=visit.in_vault,
        address=visit.request.scope["path"],
    )


accounts_audit, vault_audit = page("/admin/audit")(audit), page(f"{VAULT}/settings/audit")(audit)
