"""A vault's own page, and the first steps in a new one."""

from datetime import timedelta
from typing import Any

from litestar import Response

from keepyard.db import audit
from keepyard.db.vaults import Role
from keepyard.http.requests import origin_of
from keepyard.index import browse
from keepyard.operations.admin.vaults import summary_of
from keepyard.operations.browse.folders import list_folder
from keepyard.operations.history.listing import Entry, history
from keepyard.operations.notes.listing import list_notes
from keepyard.vault.handle import Vault
from keepyard.web.page import VAULT, Visit, page

_RECENT, _BULK = 8, 30
_NEW = timedelta(days=14)


@page(VAULT)
def overview(visit: Visit) -> Response[Any]:
    vault = visit.vault
    latest: dict[str, Any] = {}
    for entry in visit.call(history, limit=30).items:
        # An import touches everything, so it says nothing about what people are working on.
        for file in entry.files[:_RECENT] if isinstance(entry, Entry) and entry.file_count <= _BULK else ():
            latest.setdefault(file.path, entry)
    titles = vault.index.ask(browse.titles, list(latest))
    notes = visit.call(list_notes, limit=1).total
    is_new = not notes or visit.context.now() - vault.record.created_at < _NEW
    return visit.show(
        "vault.html",
        recent=[(path, title, latest[path]) for path, title in list(titles.items())[:_RECENT]],
        notes=notes,
        top=visit.call(list_folder, limit=24),
        steps=first_steps(visit, vault) if is_new and summary_of(vault.access).writable else None,
    )


@page(f"{VAULT}/first-call")
def first_call(visit: Visit) -> Response[Any]:
    """The page asks again and again, since an agent's first call is often a read, which changes nothing."""
    return visit.part("first_call.html", steps=first_steps(visit, visit.vault))


def first_steps(visit: Visit, vault: Vault) -> dict[str, Any]:
    with visit.context.database.read() as connection:
        call = audit.first_by_agent(connection, vault.record.id)
    return {
        "call": call,
        # Who read what is for the vault's admins to see.
        "is_named": call and (call.user_id == visit.context.user.id or vault.access.role is Role.ADMIN),
        "sees_reads": visit.context.settings.audit_reads,
        "origin": origin_of(visit.request.scope),
    }
