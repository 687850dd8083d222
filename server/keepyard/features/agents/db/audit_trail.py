"""Reads what agents did in one vault from the audit trail."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import BigInteger, Connection, Tuple, literal, select, tuple_

from keepyard.db.audit import audit, audit_files
from keepyard.db.schema import Moment

# Reads are recorded in batches, so a row's id alone does not say when it happened.
_ORDER = tuple_(audit.c.at, audit.c.id)
Position = tuple[datetime, int]


class Row(NamedTuple):
    id: int
    at: datetime
    action: str
    outcome: str
    user_name: str | None
    token_id: str | None
    request_id: str
    commit_id: str | None
    detail: dict[str, Any]
    paths: list[str]


def of_agents(connection: Connection, vault_id: str, reported: str, after: Position | None, limit: int) -> list[Row]:
    """Oldest first: what agents and MCP clients did, and every row with the action `reported`."""
    by_agent = (audit.c.actor == "agent") | (audit.c.channel == "mcp") | (audit.c.action == reported)
    query = select(*(audit.c[name] for name in Row._fields[:-1])).where(audit.c.vault_id == vault_id, by_agent)
    if after:
        query = query.where(_placed(*after) < _ORDER)
    found = connection.execute(query.order_by(audit.c.at, audit.c.id).limit(limit))
    rows = {each.id: Row._make([*each, []]) for each in found}
    files = select(audit_files.c.audit_id, audit_files.c.path).where(audit_files.c.audit_id.in_(list(rows)))
    for audit_id, path in connection.execute(files.order_by(audit_files.c.id)):
        rows[audit_id].paths.append(path)
    return list(rows.values())


def last_before(connection: Connection, vault_id: str, action: str, row: Row) -> dict[str, Any] | None:
    """The detail of the last such action by the same token."""
    query = (
        select(audit.c.detail)
        .where(audit.c.vault_id == vault_id, audit.c.action == action, audit.c.token_id == row.token_id)
        .where(_placed(row.at, row.id) > _ORDER)
    )
    detail: dict[str, Any] | None = connection.scalar(query.order_by(audit.c.at.desc(), audit.c.id.desc()).limit(1))
    return detail


def _placed(at: datetime, audit_id: int) -> Tuple:
    return tuple_(literal(at, Moment), literal(audit_id, BigInteger))
