"""The audit rows that say who made a vault's commits."""

from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, select

from keepyard.db import purges
from keepyard.db.audit import Event, audit
from keepyard.db.vaults import vaults

_FIELDS = list(Event.__dataclass_fields__)
_SINCE = (
    select(audit.c.id, *(audit.c[name] for name in _FIELDS))
    .where(audit.c.vault_id == bindparam("vault"), audit.c.id > bindparam("after"))
    .where(audit.c.commit_id.is_not(None), audit.c.outcome == "ok")
    .order_by(audit.c.id)
)


def since(connection: Connection, vault_id: str, after: int) -> list[tuple[int, Event]]:
    """The rows after the one numbered `after`, oldest first, with the ids that their commits have after any purge.

    The vault's lock keeps their numbers in order.
    """
    rows = connection.execute(_SINCE, {"vault": vault_id, "after": after})
    events = [(number, Event(**dict(zip(_FIELDS, rest, strict=True)))) for number, *rest in rows]
    renamed = purges.commit_map(connection, vault_id) if events else {}
    return [(number, _followed(event, renamed)) for number, event in events] if renamed else events


def _followed(event: Event, renamed: dict[str, str]) -> Event:
    detail = dict(event.detail)
    if old := detail.get("old"):
        detail["old"] = renamed.get(old, old)
    if undone := detail.get("undone"):
        detail["undone"] = [renamed.get(commit, commit) for commit in undone]
    return replace(event, commit_id=renamed.get(event.commit_id or "", event.commit_id), detail=detail)


def latest(connection: Connection, vault_ids: Collection[str]) -> dict[str, int]:
    """The number of each vault's last row, for those that have one."""
    return _last(connection, vault_ids, audit.c.id)


def latest_by_others(connection: Connection, vault_ids: Collection[str], user_id: str) -> dict[str, datetime]:
    """When each vault was last changed by an agent, or by another person than this one."""
    other = (audit.c.actor == "agent") | audit.c.user_id.is_distinct_from(user_id)
    return _last(connection, vault_ids, audit.c.at, other, audit.c.action != "create_vault")


def _last(
    connection: Connection, vault_ids: Collection[str], column: ColumnElement[Any], *tests: ColumnElement[bool]
) -> dict[str, Any]:
    committed = audit.c.vault_id == vaults.c.id, audit.c.commit_id.is_not(None), audit.c.outcome == "ok"
    last = select(column).where(*committed, *tests).order_by(audit.c.id.desc()).limit(1).scalar_subquery()
    rows = connection.execute(select(vaults.c.id, last).where(vaults.c.id.in_(vault_ids)))
    return {vault_id: value for vault_id, value in rows if value}
