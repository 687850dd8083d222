"""Empties the outbox in the background, and tells `doctor` how that goes."""

import threading
from collections.abc import Iterator
from datetime import timedelta

from keepyard.features.mail import letters, smtp
from keepyard.features.mail.db import outbox
from keepyard.features.mail.db.outbox import Mail
from keepyard.features.mail.queueing import DAY
from keepyard.logs import log
from keepyard.operations.common.doctor_checks import Finding, ok, problem, warning
from keepyard.operations.common.services import Services

_RETRY_MINUTES = (1, 2, 5, 10, 20, 60)
_BATCH = 50
_KEPT = timedelta(days=7)


def send_mail(services: Services, stop: threading.Event) -> None:
    if not services.settings.smtp_url:
        return
    with services.database.read() as connection:
        due = outbox.due(connection, services.clock(), _BATCH)
    for mail in due:
        if stop.is_set():
            return
        _send(services, mail)


def forget_mail(services: Services, stop: threading.Event) -> None:
    with services.database.write() as connection:
        outbox.forget_before(connection, services.clock() - _KEPT)


def check_mail(services: Services) -> Iterator[Finding]:
    settings = services.settings
    if not settings.smtp_url:
        yield ok("No mail server is set, so people pass links on themselves.")
        return
    if not settings.public_url:
        yield warning(f"Links in mail start with {settings.base_url}.", "Set KEEPYARD_PUBLIC_URL.")
    try:
        with smtp.connected(settings):
            pass
    except smtp.NotSent as reason:
        yield problem(f"The mail server cannot be used: {reason}.", "Check it, and KEEPYARD_SMTP_URL.")
    else:
        yield ok(f"The mail server answers. Mail comes from {smtp.sender(settings).addr_spec}.")
    with services.database.read() as connection:
        failures = outbox.failures(connection, services.clock() - DAY)
    for error, count in failures.items():
        remedy = "See the mail server's log, and check KEEPYARD_MAIL_FROM."
        yield warning(f"The mail server has not taken {count} of the last day's messages: {error}.", remedy)


def _send(services: Services, mail: Mail) -> None:
    now, wait = services.clock(), _RETRY_MINUTES[min(mail.attempts, len(_RETRY_MINUTES) - 1)]
    with services.database.write() as connection:
        if not outbox.claim(connection, mail, now + timedelta(minutes=wait)):
            return
    with services.database.write() as connection:
        if not (letter := letters.write(services, connection, mail)):
            outbox.remove(connection, mail.id)
            return
    outcome: dict[str, str | None] = {"due_at": None, "error": None}
    try:
        smtp.send(services.settings, mail.id, mail.recipient, letter, now)
    except smtp.NotSent as reason:
        retry = not reason.final and now - mail.created_at < DAY
        log.warning("the mail server did not take a message", kind=mail.kind, reason=str(reason), retry=retry)
        outcome = {"error": str(reason)} | ({} if retry else {"due_at": None})
    with services.database.write() as connection:
        outbox.change(connection, mail.id, **outcome)
