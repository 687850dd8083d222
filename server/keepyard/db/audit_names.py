"""The only changes that the audit trail allows: names lose a purged text, and go when their vault does."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, Text, bindparam, cast, delete, exists, select, update

from keepyard.db.audit import audit, audit_files
from keepyard.db.trigger_bypass import bypassing_triggers

Scrub = Callable[[str], str]

_NAMING = ("session", "tool", "path", "moves", "carried", "old_names", "originals")
"""The keys of a row's detail that hold names. Who did what, and when, can never be purged."""
_ABOUT_ACCESS = (
    *("create_vault", "rename_vault", "offer_vault", "transfer_vault", "archive_vault", "grant", "revoke_grant"),
    *("delete_vault", "restore_vault", "erase_vault"),
)
"""The actions whose detail names only the vault and who could use it."""


def holding(connection: Connection, vault_id: str, scrub: Scrub) -> list[str]:
    """The names that `scrub` would change."""
    names = set(connection.scalars(select(audit_files.c.path).where(audit_files.c.vault_id == vault_id).distinct()))

    def collect(name: str) -> str:
        names.add(name)
        return name

    for stored in connection.scalars(select(cast(audit.c.detail, Text)).where(audit.c.vault_id == vault_id).distinct()):
        _scrubbed([value for key, value in json.loads(stored).items() if key in _NAMING], collect)
    return sorted(name for name in names if scrub(name) != name)


def scrub_files(connection: Connection, vault_id: str, scrub: Scrub) -> None:
    ours = audit_files.c.vault_id == vault_id
    paths = connection.scalars(select(audit_files.c.path).where(ours).distinct()).all()
    changes = [{"key": path, "value": new} for path in paths if (new := scrub(path)) != path]
    _overwrite(connection, audit_files, "path", ours & (audit_files.c.path == bindparam("key")), changes)


def scrub_details(
    connection: Connection, vault_id: str, scrub: Scrub, between: tuple[datetime, datetime] | None = None
) -> bool:
    """Whether any row held the text."""
    text = cast(audit.c.detail, Text)
    rows = [audit.c.vault_id == vault_id, *([audit.c.at.between(*between)] if between else [])]
    mended = {}
    # Most rows are reads, and most of those repeat one another.
    for stored in connection.scalars(select(text).where(*rows).distinct()).all():
        detail = json.loads(stored)
        if (new := detail | {key: _scrubbed(detail[key], scrub) for key in _NAMING if key in detail}) != detail:
            mended[stored] = new
    found = connection.execute(select(audit.c.id, text).where(*rows)) if mended else ()
    changes = [{"key": number, "value": mended[stored]} for number, stored in found if stored in mended]
    _overwrite(connection, audit, "detail", audit.c.id == bindparam("key"), changes)
    return bool(changes)


def forget_contents(connection: Connection, vault_id: str) -> None:
    """Leave only who did what, and when, and who had access."""
    files = audit_files.c.vault_id == vault_id
    detailed = [audit.c.vault_id == vault_id, audit.c.action.not_in(_ABOUT_ACCESS), cast(audit.c.detail, Text) != "{}"]
    # Lifting a trigger holds up every vault's writes. The order is that in which a write locks the two tables.
    if connection.scalar(select(exists().where(*detailed) | exists().where(files))):
        with bypassing_triggers(connection, audit), bypassing_triggers(connection, audit_files, "delete"):
            connection.execute(update(audit).where(*detailed).values(detail={}))
            connection.execute(delete(audit_files).where(files))


def _scrubbed(value: Any, scrub: Scrub) -> Any:
    if isinstance(value, dict):
        return {scrub(key): _scrubbed(inner, scrub) for key, inner in value.items()}
    if isinstance(value, list):
        return [_scrubbed(inner, scrub) for inner in value]
    return scrub(value) if isinstance(value, str) else value


def _overwrite(
    connection: Connection, table: Table, column: str, which: ColumnElement[bool], changes: list[dict[str, Any]]
) -> None:
    if changes:
        with bypassing_triggers(connection, table):
            connection.execute(update(table).where(which).values({column: bindparam("value")}), changes)
