"""Finding audit rows."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, func, select

from keepyard.db.audit import EVENT_COLUMNS, Event, audit, audit_files

_FIELDS = list(Event.__dataclass_fields__)


class Visibility(NamedTuple):
    """Which rows someone may see."""

    vault_ids: Sequence[str]
    actions: Sequence[str] = ()
    """Of rows without a vault."""
    user_id: str | None = None
    """If set, those rows must be this user's."""
    everything: bool = False


class Filter(NamedTuple):
    user: str | None
    token: str | None
    action: str | None
    outcome: str | None
    since: datetime | None
    until: datetime | None


class Row(NamedTuple):
    id: int
    event: Event
    paths: list[str]


def count(connection: Connection, sight: Visibility, wanted: Filter) -> int:
    return connection.scalar(select(func.count()).select_from(audit).where(*_conditions(sight, wanted))) or 0


def rows(
    connection: Connection, sight: Visibility, wanted: Filter, before: tuple[datetime, int] | None, limit: int
) -> list[Row]:
    """Newest first. Rows written in batches are numbered late, so the order is by time before number."""
    query = select(audit.c.id, *EVENT_COLUMNS).where(*_conditions(sight, wanted))
    if before:
        query = query.where(audit.c.at <= before[0], (audit.c.at < before[0]) | (audit.c.id < before[1]))
    found = connection.execute(query.order_by(audit.c.at.desc(), audit.c.id.desc()).limit(limit)).all()
    paths = defaultdict(list)
    files = select(audit_files.c.audit_id, audit_files.c.path).order_by(audit_files.c.id)
    for number, path in connection.execute(files.where(audit_files.c.audit_id.in_([row.id for row in found]))):
        paths[number].append(path)
    return [Row(number, Event(**dict(zip(_FIELDS, rest, strict=True))), paths[number]) for number, *rest in found]


def written_by(connection: Connection, vault_id: str, user_id: str) -> list[tuple[str, int, datetime]]:
    """Each path that a user or their agents changed, with how often and when last."""
    path, theirs = audit_files.c.path, (audit_files.c.vault_id == vault_id, audit.c.user_id == user_id)
    query = select(path, func.count(), func.max(audit.c.at)).join_from(audit_files, audit).where(*theirs)
    return [(name, changes, at) for name, changes, at in connection.execute(query.group_by(path).order_by(path))]


def team_deleters(connection: Connection, name: str) -> set[str | None]:
    """The ids of those who have deleted a team of this name. None stands for the shell."""
    deletions = audit.c.vault_id.is_(None), audit.c.action == "delete_team", audit.c.outcome == "ok"
    return set(
        connection.scalars(select(audit.c.user_id).where(*deletions, audit.c.detail["team"].as_string() == name))
    )


def _conditions(sight: Visibility, wanted: Filter) -> list[ColumnElement[bool]]:
    of_accounts = audit.c.vault_id.is_(None) & audit.c.action.in_(sight.actions)
    if sight.user_id:
        of_accounts &= audit.c.user_id == sight.user_id
    conditions: list[ColumnElement[bool]] = []
    if not sight.everything:
        conditions.append(audit.c.vault_id.in_(sight.vault_ids) | of_accounts)
    exact = (audit.c.user_name, wanted.user), (audit.c.action, wanted.action), (audit.c.outcome, wanted.outcome)
    conditions += [column == value for column, value in exact if value]
    if wanted.token:
        conditions.append((audit.c.token_id == wanted.token) | (audit.c.token_label == wanted.token))
    if wanted.since:
        conditions.append(audit.c.at >= wanted.since)
    if wanted.until:
        conditions.append(audit.c.at < wanted.until)
    return conditions
