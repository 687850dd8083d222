"""Which vaults are gone for good. Their audit rows are all that says so."""

from collections.abc import Iterable

from sqlalchemy import Connection, select

from keepyard.db import vaults
from keepyard.db.audit import audit

ACTION = "erase_vault"
_ACTIONS = (ACTION, "delete_vault")
"""In the rows that 0.1.0 wrote, a deletion was final."""


def among(connection: Connection, vault_ids: Iterable[str]) -> list[str]:
    latest = select(audit.c.id).where(audit.c.action.in_(_ACTIONS)).order_by(audit.c.id.desc()).limit(1)
    unrecorded = (each for each in vault_ids if not vaults.with_id(connection, each, deleted_too=True))
    return [each for each in unrecorded if connection.scalar(latest.where(audit.c.vault_id == each))]
