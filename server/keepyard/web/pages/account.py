"""The person's own account and vaults."""

from typing import Any

from litestar import Response

from keepyard.http.replies import json_response
from keepyard.operations.admin.demo import create_demo_vault
from keepyard.operations.admin.identities import list_identities, unlink_identities
from keepyard.operations.admin.passkeys import list_passkeys, may_use_passkeys
from keepyard.operations.admin.passwords import Kept, change_password
from keepyard.operations.admin.preferences import list_user_settings, set_user_settings
from keepyard.operations.admin.proof import signed_in_lately
from keepyard.operations.admin.users import whoami
from keepyard.operations.admin.vaults import VAULT_TEMPLATES, create_vault
from keepyard.operations.common.time_zones import TIME_ZONE
from keepyard.web.html import url
from keepyard.web.option_forms import as_fields, changed_values
from keepyard.web.page import Visit, page
from keepyard.web.passkey_site import passkey_site


@page("/account")
def account(visit: Visit) -> Response[Any]:
    settings, identities = visit.context.settings, visit.call(list_identities).items
    return visit.show(
        "account.html",
        me=visit.call(whoami),
        fields=as_fields(visit.call(list_user_settings).items),
        passkeys=visit.call(list_passkeys).items,
        may_use_passkeys=may_use_passkeys(settings, visit.context.user),
        signed_in_lately=signed_in_lately(visit.context),
        site=passkey_site(visit.request),
        identities=identities,
        linked_here=any((settings.oidc_issuer or "").startswith(each.issuer.rstrip("/")) for each in identities),
        settings=settings,
        # Browsers apply form-action to every redirect after the form, and a provider's own cannot be known.
        policy={"form-action": "*"} if settings.oidc_issuer else None,
    )


@page("/account/unlink", "POST")
def unlink(visit: Visit) -> Response[Any]:
    visit.call(unlink_identities)
    return visit.go("/account", "Unlinked, and your other browsers are signed out.")


@page("/account/password", "POST")
def password(visit: Visit) -> Response[Any]:
    kept = {name: bool(visit.field(name)) for name in Kept.model_fields}
    removed = " Your passkeys are removed." if visit.call(list_passkeys).items and not kept["keep_passkeys"] else ""
    new = visit.call(change_password, current_password=visit.field("current"), new_password=visit.field("new"), **kept)
    done = f"Your password is changed, and your other browsers are signed out.{removed}{new.caution()}"
    return visit.go("/account", done)


@page("/account/settings", "POST")
def settings(visit: Visit) -> Response[Any]:
    visit.call(set_user_settings, settings=changed_values(visit))
    return visit.go("/account", "Saved.")


@page("/account/time-zone", "POST")
def time_zone(visit: Visit) -> Response[Any]:
    """The browser tells its own."""
    visit.call(set_user_settings, settings={TIME_ZONE.name: visit.json.get("zone")})
    return json_response({})


@page("/vaults")
def vaults(visit: Visit) -> Response[Any]:
    return visit.show("vaults.html", me=visit.call(whoami), templates=dict(visit.context.wiring[VAULT_TEMPLATES]))


@page("/vaults", "POST")
def create(visit: Visit) -> Response[Any]:
    name = f"{visit.field('owner')}/{'-'.join(visit.field('name').split())}"
    created = visit.call(create_vault, name=name, template=visit.field("template") or None)
    return visit.go(url("v", created.name), f"Created {created.name}.")


@page("/vaults/demo", "POST")
def demo(visit: Visit) -> Response[Any]:
    return visit.go(url("v", visit.call(create_demo_vault).name, "notes", "Start here.md"))
