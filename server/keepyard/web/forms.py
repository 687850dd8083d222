"""A form acts once, however often it is sent, and what came of it is shown once on the page that it came from.

Each form that a page shows has a random field, `once`. The first request with that field and those values claims a
row in the database, which all workers share, and its repeats get the redirect that it got. A reply that is a page,
such as the one with a new token, waits in the row for the browser to follow that redirect.
"""

import base64
import hashlib
import json
import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from litestar import Response
from litestar.datastructures import Cookie

from keepyard.db import submissions
from keepyard.errors import Conflict, KeepyardError
from keepyard.http.requests import AnyRequest, services_of
from keepyard.operations.common.holders import Holder
from keepyard.web.error_text import for_person
from keepyard.web.session import cookie, local_path, see_other, signature

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

Fields = Mapping[str, list[str]]

_TICKET = "outcome"
_PATIENCE_SECONDS, _POLL_SECONDS = 30, 0.05
_OUTCOME_LIFETIME = timedelta(minutes=10)
_WORTH_KEEPING = ("text", "notes", "value")
_NOT_SENT_BACK = {"csrf", "once", "password", "current", "new", "secret"}

HOLDER = Holder(mend=lambda connection, *_: submissions.erase_contents(connection))
"""The server cannot read the rows to see which hold a purged text, so a purge empties them all."""


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why a form was refused, and what `forms.js` needs to fill it in again."""

    message: str
    status: int
    action: str
    argument: str
    fields: dict[str, list[str]]


def grouped(pairs: Iterable[tuple[str, str]]) -> dict[str, list[str]]:
    fields: dict[str, list[str]] = {}
    for name, value in pairs:
        fields.setdefault(name, []).append(value)
    return fields


def typed_text(fields: Fields) -> str:
    """What a person would be sorry to type again, if the form's page is gone."""
    return next((fields[name][-1] for name in _WORTH_KEEPING if name in fields), "")


def once(request: AnyRequest, fields: Fields, act: Callable[[], Response[Any]]) -> Response[Any]:
    """Run `act`, unless this session has sent the same form with the same values. A refused form may be sent again."""
    if "once" not in fields:
        return act()
    database = services_of(request.scope).database
    sent = [cookie(request, "session"), request.url.path, request.url.query, fields]
    ticket = signature(request, "form", json.dumps(sent))
    if earlier := _claim(request, ticket):
        return earlier
    # After an unexpected failure no one knows whether it acted, so the claim stays.
    refused = False
    try:
        response = act()
        status = response.status_code or 200
        refused = status >= 400 and status != 500
    except KeepyardError as error:
        refused = error.code != 500
        raise
    finally:
        if refused:
            with database.write() as connection:
                submissions.release(connection, ticket)
    if status >= 400:
        return response
    if status == 303:
        return _finish(request, ticket, response)
    page = {"body": response.content.decode(), "headers": dict(response.headers)}
    return _finish(request, ticket, see_other(_back(request, ticket)), {"page": page})


def refuse(request: AnyRequest, fields: Fields, error: KeepyardError) -> Response[Any] | None:
    """Send the browser back to the form, to be shown the error there. None if it came from no page."""
    if "once" not in fields or "referer" not in request.headers:
        return None
    typed = {name: values for name, values in fields.items() if name not in _NOT_SENT_BACK}
    action = request.scope["raw_path"].decode("latin-1")
    refusal, ticket = Refusal(for_person(error), error.code, action, error.argument, typed), secrets.token_hex(32)
    _claim(request, ticket)
    return _finish(request, ticket, see_other(_back(request, ticket)), {"refusal": asdict(refusal)})


def outcome(request: AnyRequest) -> Response[Any] | Refusal | None:
    """What this page has to show of the form that led to it. It is erased by being asked for."""
    ticket, services = request.query_params.get(_TICKET, ""), services_of(request.scope)
    if request.method != "GET" or not (ticket.isascii() and ticket.isalnum()):
        return None
    with services.database.read() as connection:
        row = submissions.find(connection, ticket)
    if not (row and row.outcome and (kept := _opened(request, ticket, row.outcome))):
        return None
    with services.database.write() as connection:
        if not submissions.erase_outcome(connection, ticket) or services.clock() - row.created_at > _OUTCOME_LIFETIME:
            return None
    if page := kept.get("page"):
        return Response(page["body"].encode(), media_type="text/html", headers=page["headers"])
    return Refusal(**kept["refusal"])


def _claim(request: AnyRequest, ticket: str) -> Response[Any] | None:
    """None if this request is the first. Otherwise the first one's reply, as soon as it has one."""
    services, deadline = services_of(request.scope), time.monotonic() + _PATIENCE_SECONDS
    while time.monotonic() < deadline:
        with services.database.read() as connection:
            row = submissions.find(connection, ticket)
        if row is None:
            with services.database.write() as connection:
                # A form is good only in the session that showed it.
                submissions.forget_before(connection, services.clock() - timedelta(services.settings.session_days))
                if submissions.claim(connection, ticket, services.clock()):
                    return None
        elif row.reply == "":
            break
        elif row.reply and (reply := _opened(request, ticket, row.reply)):
            response = see_other(reply["location"])
            response.cookies.extend(Cookie(**each) for each in reply["cookies"])
            return response
        time.sleep(_POLL_SECONDS)
    raise Conflict("This form was sent before, and may have taken effect.", "Check that before you send it again.")


def _finish(request: AnyRequest, ticket: str, redirect: Response[Any], shown: Any = None) -> Response[Any]:
    def sealed(value: Any) -> str:
        return _cipher(request, ticket).encrypt(json.dumps(value).encode()).decode()

    reply = sealed({"location": redirect.headers["location"], "cookies": [asdict(each) for each in redirect.cookies]})
    with services_of(request.scope).database.write() as connection:
        submissions.finish(connection, ticket, reply, shown and sealed(shown))
    return redirect


def _opened(request: AnyRequest, ticket: str, sealed: str) -> Any:
    """None for any session but the one that sent the form."""
    from cryptography.fernet import InvalidToken

    try:
        return json.loads(_cipher(request, ticket).decrypt(sealed))
    except InvalidToken:
        return None


def _cipher(request: AnyRequest, ticket: str) -> "Fernet":
    """The server keeps only a hash of the session's cookie, so neither it nor a backup holds this key."""
    from cryptography.fernet import Fernet

    key = signature(request, "form key", f"{cookie(request, 'session')}:{ticket}")
    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(key.encode()).digest()))


def _back(request: AnyRequest, ticket: str) -> str:
    came_from = urlsplit(request.headers.get("referer", ""))
    query = [pair for pair in parse_qsl(came_from.query, keep_blank_values=True) if pair[0] != _TICKET]
    return f"{local_path(came_from.path or '/account')}?{urlencode([*query, (_TICKET, ticket)])}"
