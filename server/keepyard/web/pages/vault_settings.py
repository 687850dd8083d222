"""A vault's settings, and who has access to it."""

from typing import Any

from litestar import Response

from keepyard.db.vaults import Role
from keepyard.operations.admin.grants import grant, list_access, list_grants, revoke_grant
from keepyard.operations.admin.ownership import rename_vault, transfer_vault
from keepyard.operations.admin.preferences import list_vault_settings, set_vault_settings
from keepyard.operations.admin.users import whoami
from keepyard.operations.admin.vaults import archive_vault, get_vault
from keepyard.operations.guardrails import policy
from keepyard.operations.syncing.mirrors import get_mirror, remove_mirror, set_mirror, sync_mirror
from keepyard.web.html import url
from keepyard.web.option_forms import as_fields, changed_values
from keepyard.web.page import VAULT, Visit, page

SETTINGS = f"{VAULT}/settings"


@page(SETTINGS)
def settings(visit: Visit) -> Response[Any]:
    elsewhere = (policy.APPROVALS.name, policy.PARANOID.name, policy.TIMEOUT.name)
    fields = as_fields([each for each in visit.call(list_vault_settings).items if each.name not in elsewhere])
    details, me = visit.call(get_vault), visit.call(whoami)
    return visit.show("vault_settings.html", fields=fields, details=details, me=me, kind=visit.vault.storage.kind)


@page(SETTINGS, "POST")
def save(visit: Visit) -> Response[Any]:
    visit.call(set_vault_settings, settings=changed_values(visit))
    return visit.go(visit.here("settings"), "Saved.")


@page(f"{SETTINGS}/place", "POST")
def place(visit: Visit) -> Response[Any]:
    """Rename, transfer or archive, by which field was sent."""
    if archived := visit.field("archived"):
        vault = visit.call(archive_vault, archived=archived)
    elif owner := visit.field("owner"):
        vault = visit.call(transfer_vault, to=owner)
        if vault.name != visit.vault.record.full_name:
            return visit.go(
                url("v", vault.name, "settings", "access"), f"It is now {vault.name}. Check who has access."
            )
    else:
        vault = visit.call(rename_vault, to=visit.field("name"))
    return visit.go(url("v", vault.name, "settings"), "Saved.")


@page(f"{SETTINGS}/access")
def access(visit: Visit) -> Response[Any]:
    return visit.show("vault_access.html", grants=visit.call(list_grants).items, people=visit.call(list_access).items)


@page(f"{SETTINGS}/access", "POST")
def set_access(visit: Visit) -> Response[Any]:
    if role := visit.field("role"):
        message = f"{visit.call(grant, to=visit.field('to'), role=role).to} now has the role {role}."
    else:
        message = f"Removed {visit.call(revoke_grant, to=visit.field('to')).to}."
    still_admin = any(
        each.record.id == visit.vault.record.id and each.role is Role.ADMIN for each in visit.context.reachable()
    )
    return visit.go(visit.here("settings", "access") if still_admin else "/", message)


@page(f"{SETTINGS}/mirror")
def mirror(visit: Visit) -> Response[Any]:
    return visit.show("vault_mirror.html", mirror=visit.find(get_mirror))


@page(f"{SETTINGS}/mirror", "POST")
def change_mirror(visit: Visit) -> Response[Any]:
    if visit.field("do") == "remove":
        visit.call(remove_mirror)
    elif visit.field("do") == "sync":
        visit.call(sync_mirror)
    else:
        visit.call(set_mirror, **{name: visit.field(name) or None for name in ("url", "username", "password")})
    return visit.go(visit.here("settings", "mirror"))
