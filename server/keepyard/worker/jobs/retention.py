"""Keeps the audit trail from growing without bound."""

import threading
import time
from datetime import timedelta
from functools import cache, partial

from keepyard.db import audit, audit_expiry
from keepyard.operations.common.services import Services

_BATCH = 500
_LEAST_REST_SECONDS = 0.1
"""A writer that waits for SQLite looks again this often, so it gets in between two batches."""


def expire_audit_rows(services: Services, stop: threading.Event) -> None:
    if not (days := services.settings.audit_retention_days):
        return
    before = services.clock() - timedelta(days=days)
    first_call, last = cache(partial(_first_call, services)), None
    while not stop.is_set():
        with services.database.read() as connection:
            rows = audit_expiry.older_than(connection, before, last, _BATCH)
            # Without the newest row its id would be given out again, and cursors and purges go by ids.
            newest = audit.latest_id(connection)
        if not rows:
            return
        last = rows[-1]
        if ids := [row.id for row in rows if row.id not in (newest, first_call(row.vault_id))]:
            started = time.monotonic()
            with services.database.write() as connection:
                audit_expiry.remove(connection, ids)
            stop.wait(max(_LEAST_REST_SECONDS, 4 * (time.monotonic() - started)))


def _first_call(services: Services, vault_id: str | None) -> int | None:
    """By this row, a vault's page knows that an agent has been connected."""
    with services.database.read() as connection:
        return audit.first_id_by_agent(connection, vault_id) if vault_id else None
