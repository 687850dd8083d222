"""Deleting and restoring vaults, exporting an account, and deleting an account or a team."""

from typing import Any

from litestar import Response, get

from keepyard.errors import Invalid
from keepyard.http.downloads import archive_response
from keepyard.http.requests import AnyRequest
from keepyard.operations.admin.proof import signed_in_lately
from keepyard.operations.leaving import deleted_accounts, deleted_vaults
from keepyard.operations.leaving.export import export_account
from keepyard.operations.leaving.summary import preview_user_deletion
from keepyard.web.html import html, url
from keepyard.web.login import public_page
from keepyard.web.page import VAULT, Visit, page
from keepyard.web.session import see_other, signed_in, with_cookie

_DELETED, _HEIR = "/vaults/deleted", "heir."


@page(f"{VAULT}/settings/delete", "POST")
def delete_vault(visit: Visit) -> Response[Any]:
    record = visit.vault.record
    if visit.field("confirm").strip().lower() not in (record.name, record.full_name):
        raise Invalid("That is not this vault's name.", f"Type {record.full_name} to go ahead.").about("confirm")
    return visit.go(_DELETED, f"Deleted {visit.call(deleted_vaults.delete_vault).name}.")


@page(_DELETED)
def deleted(visit: Visit) -> Response[Any]:
    return visit.show("deleted_vaults.html", deleted=visit.call(deleted_vaults.list_deleted_vaults).items)


@page(f"{_DELETED}/restore", "POST")
def restore_vault(visit: Visit) -> Response[Any]:
    name = "-".join(visit.field("name").split()) or None
    vault = visit.call(deleted_vaults.restore_vault, id=visit.field("id"), name=name)
    return visit.go(url("v", vault.name), f"Restored {vault.name}.")


@page(f"{_DELETED}/erase", "POST")
def erase_vault(visit: Visit) -> Response[Any]:
    return visit.go(_DELETED, f"Erased {visit.call(deleted_vaults.erase_vault, id=visit.field('id')).name}.")


@page("/account/data")
def data(visit: Visit) -> Response[Any]:
    return visit.show("account_data.html")


@page("/account/export")
def export(visit: Visit) -> Response[Any]:
    return archive_response(visit.request, visit.call(export_account))


@page("/account/delete")
def summary(visit: Visit) -> Response[Any]:
    """One's own account, or for a server admin the one that `user` names."""
    found = visit.call(preview_user_deletion, user=visit.query("user") or visit.context.user.name)
    return visit.show("delete_account.html", summary=found, proven=signed_in_lately(visit.context))


@page("/account/delete", "POST")
def delete_account(visit: Visit) -> Response[Any]:
    heirs = {name.removeprefix(_HEIR): visit.field(name) for name in visit.fields if name.startswith(_HEIR)}
    typed = {name: visit.field(name) for name in ("user", "confirm", "password")}
    gone = visit.call(deleted_accounts.delete_user, heirs=heirs, **typed)
    if gone.name != visit.context.user.name:
        return visit.go("/admin/people", f"Deleted {gone.name}. The server's operator can undo that for 30 days.")
    return with_cookie(visit.request, visit.go("/goodbye"), "session", "", 0)


@get("/goodbye")
async def goodbye(request: AnyRequest) -> Response[Any]:
    return await public_page(request, lambda: see_other("/") if signed_in(request) else html(request, "goodbye.html"))


@page("/admin/teams/delete", "POST")
def delete_team(visit: Visit) -> Response[Any]:
    team = visit.call(deleted_accounts.delete_team, team=visit.field("team"))
    return visit.go("/admin/teams", f"Deleted the team {team.name}.")
