"""Queues events for webhooks in the transaction that makes them true, and sends them, signed, with retries."""

import base64
import hmac
import json
import threading
from datetime import datetime, timedelta
from typing import Any

from keepyard.access import outbound
from keepyard.access.permissions import why_suspended
from keepyard.db import vaults, webhooks
from keepyard.db.approvals import Approval
from keepyard.db.engine import Connection
from keepyard.db.webhooks import Delivery, Webhook
from keepyard.errors import KeepyardError
from keepyard.formats.text import timestamp
from keepyard.operations.common.holders import Copy, Holder, PurgeSearch
from keepyard.operations.common.services import Services
from keepyard.paths import is_unicode
from keepyard.vault.changes import RefUpdate
from keepyard.vault.purge_target import Purged, Target
from keepyard.vault.storage import Storage

RETRY_SECONDS = (5, 30, 120, 600, 1800, 7200, 28_800, 50_400)
KEPT = timedelta(days=7)
_PATHS = 100
_AT_ONCE = 200


def approval_pending(connection: Connection, approval: Approval, link: str, paths: list[str]) -> None:
    data = {"id": approval.id, "link": link, "summary": approval.summary, "effects": approval.effects}
    who = {"user": approval.requester["user"], "token": approval.requester["token"]}
    until = {"expiresAt": approval.expires_at and timestamp(approval.expires_at)}
    _announce(connection, approval.vault_id, "approval.pending", data | who | until, paths, approval.created_at)


def commit_landed(connection: Connection, storage: Storage, update: RefUpdate) -> None:
    event = update.event
    data = {"commit": update.new, "previous": update.old, "action": event.action}
    who = {"actor": event.actor, "user": event.user_name, "token": event.token_label}
    paths = [delta.path for delta in update.deltas if is_unicode(delta.path)]
    _announce(connection, storage.id, "commit", data | who, paths, event.at)


def _holding(connection: Connection, storage: Storage, target: Target) -> list[Delivery]:
    hooked = webhooks.of_vault(connection, storage.id) if target.text else ()
    deliveries = (each for webhook in hooked for each in webhooks.recent(connection, webhook.id, None))
    return [each for each in deliveries if target.touches("", json.dumps(each.data).encode())]


def _find_purged(sought: PurgeSearch, _: frozenset[str]) -> list[Copy]:
    with sought.storage.database.read() as connection:
        found = _holding(connection, sought.storage, sought.target)
    return [Copy(kind="webhook delivery", name=each.id, effect="removed") for each in found]


def _forget_purged(connection: Connection, storage: Storage, done: Purged) -> None:
    for delivery in _holding(connection, storage, done.target):
        webhooks.change(connection, delivery.id, data={}, due_at=None, problem="It held purged text.")


HOLDER = Holder(find=_find_purged, mend=_forget_purged)


def _announce(
    connection: Connection, vault_id: str, event: str, data: dict[str, Any], paths: list[str], at: datetime
) -> None:
    for webhook in webhooks.of_vault(connection, vault_id):
        if event in webhook.events:
            webhooks.enqueue(
                connection, webhook.id, event, data | {"paths": paths[:_PATHS], "totalPaths": len(paths)}, at
            )


def signing_key(services: Services, webhook_id: str) -> bytes:
    """Derived, so that the database alone is not enough to forge a message."""
    return hmac.digest(services.secret("webhooks"), webhook_id.encode(), "sha256")


def deliver_due(services: Services, webhook: Webhook, stop: threading.Event) -> None:
    """It stops at the first failure, so that a host that is down costs one timeout in each round."""
    with services.database.read() as connection:
        waiting = webhooks.due(connection, webhook.id, services.clock(), _AT_ONCE)
    for delivery in waiting:
        if stop.is_set() or deliver(services, webhook, delivery):
            return


def deliver(services: Services, webhook: Webhook, delivery: Delivery, *, retry: bool = True) -> str | None:
    """One attempt. Returns what went wrong, if anything."""
    problem, now = _send(services, webhook, delivery), services.clock()
    again = problem and retry and delivery.attempts < len(RETRY_SECONDS)
    due_at = now + timedelta(seconds=RETRY_SECONDS[delivery.attempts]) if again else None
    outcome = {"problem": problem, "due_at": due_at, "delivered_at": None if problem else now}
    with services.database.write() as connection:
        webhooks.change(connection, delivery.id, attempts=delivery.attempts + 1, **outcome)
    return problem


def suspension(connection: Connection, webhook: Webhook) -> str | None:
    why = why_suspended(connection, webhook.vault_id, webhook.set_by)
    return why and f"{why} If you trust the address, add the webhook again."


def _send(services: Services, webhook: Webhook, delivery: Delivery) -> str | None:
    with services.database.read() as connection:
        if problem := suspension(connection, webhook):
            return problem
        vault = vaults.with_id(connection, webhook.vault_id)
    if vault is None:
        return "Nothing was sent while the vault was deleted."
    data = {"vault": vault.full_name, **delivery.data}
    body = json.dumps({"type": delivery.event, "timestamp": timestamp(delivery.created_at), "data": data}).encode()
    sent = str(int(services.clock().timestamp()))
    signature = hmac.digest(signing_key(services, webhook.id), f"{delivery.id}.{sent}.".encode() + body, "sha256")
    headers = {
        "Content-Type": "application/json",
        "webhook-id": delivery.id,
        "webhook-timestamp": sent,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    private = services.settings.webhook_allow_private
    try:
        reply = outbound.request(
            "POST", webhook.url, headers=headers, body=body, max_bytes=1 << 20, allow_private=private
        )
    except KeepyardError as error:
        return error.message
    return None if 200 <= reply.status < 300 else f"It answered {reply.status}."
