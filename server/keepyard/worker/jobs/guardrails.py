"""Sends webhooks' messages, and deletes what has expired."""

import threading
from concurrent.futures import Future, ThreadPoolExecutor

from keepyard.db import results, webhooks
from keepyard.logs import log_failure
from keepyard.operations.common.services import Services
from keepyard.operations.guardrails import lifecycle, webhook_delivery


class _Senders:
    """At most one at work for each webhook, so that a slow host holds up no other."""

    def __init__(self, _: Services) -> None:
        self.pool = ThreadPoolExecutor(8, "webhook")
        self.running: dict[str, Future[None]] = {}

    def close(self) -> None:
        self.pool.shutdown(wait=False, cancel_futures=True)


def send_webhooks(services: Services, stop: threading.Event) -> None:
    senders = services.part(_Senders)
    for webhook_id in [key for key, future in senders.running.items() if future.done()]:
        if error := senders.running.pop(webhook_id).exception():
            log_failure("a webhook's messages could not be sent", error, webhook=webhook_id)
    with services.database.read() as connection:
        waiting = webhooks.with_work(connection, services.clock())
    for webhook in waiting:
        if webhook.id not in senders.running:
            senders.running[webhook.id] = senders.pool.submit(webhook_delivery.deliver_due, services, webhook, stop)


def forget_expired(services: Services, stop: threading.Event) -> None:
    now = services.clock()
    with services.database.write() as connection:
        results.drop_expired(connection, now)
        webhooks.drop_old(connection, now - webhook_delivery.KEPT)
        lifecycle.forget_old(connection, now)
