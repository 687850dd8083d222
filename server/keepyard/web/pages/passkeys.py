"""The forms of the account's passkeys."""

from typing import Any

from litestar import Response

from keepyard.http.replies import json_response
from keepyard.operations.admin.passkeys import add_passkey, begin_adding, remove_passkey, rename_passkey
from keepyard.web.page import Visit, page
from keepyard.web.passkey_site import passkey_origin

_SECTION = "/account#passkeys"


@page("/account/passkeys/options", "POST")
def options(visit: Visit) -> Response[Any]:
    return json_response(begin_adding(visit.context, passkey_origin(visit.request), visit.field("password")))


@page("/account/passkeys", "POST")
def add(visit: Visit) -> Response[Any]:
    origin, user_agent = passkey_origin(visit.request), visit.request.headers.get("user-agent", "")
    added = add_passkey(visit.context, origin, visit.field("answer"), visit.field("name"), user_agent)
    return visit.go(_SECTION, f"Added the passkey “{added.name}”.")


@page("/account/passkeys/rename", "POST")
def rename(visit: Visit) -> Response[Any]:
    visit.call(rename_passkey, id=visit.field("id"), name=visit.field("name"))
    return visit.go(_SECTION, "Renamed.")


@page("/account/passkeys/remove", "POST")
def remove(visit: Visit) -> Response[Any]:
    removed = visit.call(remove_passkey, id=visit.field("id"), password=visit.field("password"))
    return visit.go(_SECTION, f"Removed the passkey “{removed.name}”. You can now delete it from your device.")
