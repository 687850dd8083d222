"""Tells people of requests that wait for them, in few messages."""

import threading
from datetime import datetime, timedelta

from keepyard.db import accounts, approvals, vaults
from keepyard.db.accounts import Account
from keepyard.db.approvals import PENDING, Approval
from keepyard.db.engine import Connection
from keepyard.db.vaults import Role
from keepyard.features.mail.db import outbox
from keepyard.features.mail.db.outbox import Mail
from keepyard.features.mail.queueing import DAY, queue
from keepyard.operations.common.options import Option
from keepyard.operations.common.services import Services
from keepyard.operations.guardrails import lifecycle

MAIL_APPROVALS = Option[bool](
    "mail_about_approvals",
    bool,
    True,
    "Whether you get a message when requests wait for your approval, if the server sends mail.",
    ("user",),
)
_GRACE = timedelta(minutes=2)
"""Someone who is watching their agent answers within this, and needs no mail."""
_GAP = timedelta(hours=1)


def announce_approvals(services: Services, stop: threading.Event) -> None:
    if not services.settings.smtp_url:
        return
    now, wanted = services.clock(), []
    with services.database.read() as connection:
        if not (requests := waiting(connection, now)):
            return
        told = outbox.latest(connection, "approvals")
        for user in accounts.every(connection, "user"):
            if address := address_of(user):
                theirs = [request for _, request in to_decide(connection, user, requests)]
                news = _news(theirs, told.get(user.id), now)
                if asker := news and accounts.named(connection, news.requester["user"] or ""):
                    wanted.append((user.id, address, asker.id))
    for user_id, address, asker_id in wanted:
        with services.database.write() as connection:
            queue(services, connection, "approvals", user_id, address, asker_id)


def address_of(user: Account) -> str | None:
    return user.own_email if not user.disabled_at and MAIL_APPROVALS.of(user.settings) else None


def waiting(connection: Connection, now: datetime) -> list[Approval]:
    stored = approvals.in_vaults(connection, approvals.count_waiting(connection, now), [PENDING])
    return [each for each in stored if lifecycle.as_of(each, now).status == PENDING]


def to_decide(connection: Connection, user: Account, requests: list[Approval]) -> list[tuple[str, Approval]]:
    """Those that the user may answer, except what they proposed in person, each with its vault's name."""
    names = {record.id: record.full_name for record, role in vaults.granted(connection, user.id) if role >= Role.WRITER}
    others = (each for each in requests if each.requester.get("person") != user.id)
    return [(names[each.vault_id], each) for each in others if each.vault_id in names]


def _news(requests: list[Approval], last: Mail | None, now: datetime) -> Approval | None:
    """A request that is worth a message. For a day, more from a requester whom the last one covered is not."""
    if last:
        if last.due_at or now - last.created_at < _GAP:
            return None
        covered = {_requester(each) for each in requests if each.created_at <= last.created_at}
        quiet = covered if now - last.created_at < DAY else set()
        requests = [each for each in requests if each.created_at > last.created_at and _requester(each) not in quiet]
    return next((each for each in requests if now - each.created_at >= _GRACE), None)


def _requester(request: Approval) -> str | None:
    return request.token_id or request.requester.get("person")
