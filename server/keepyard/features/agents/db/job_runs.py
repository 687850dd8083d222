"""Each lease on a scheduled job, which is also the run log.

A schedule's runs are numbered without gaps. Two claims that race choose the same number, and only one gets in.
"""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from sqlalchemy import Connection, String, UniqueConstraint, delete, func, insert, select, update

from keepyard.db.schema import PRIMARY, Id, Name, VaultId, sql, table_of

State = Literal["running", "success", "error", "expired"]
KEPT = 1000
"""Of each schedule's runs."""


@dataclass(frozen=True, slots=True)
class Run:
    id: Annotated[Id, PRIMARY]
    vault_id: VaultId
    schedule: Annotated[str, sql(type_=String(100))]
    number: int
    attempt: int
    due_at: datetime
    claimed_at: datetime
    lease_until: datetime
    user_id: Id | None
    user_name: Name | None
    token_label: str | None
    state: Annotated[State, sql(type_=String(8))] = "running"
    finished_at: datetime | None = None
    result: str | None = None


schedule_runs = table_of(Run, "schedule_runs", UniqueConstraint("vault_id", "schedule", "number"))
_COLUMNS = schedule_runs.c


def add(connection: Connection, run: Run) -> None:
    connection.execute(insert(schedule_runs), asdict(run))
    same = _COLUMNS.vault_id == run.vault_id, _COLUMNS.schedule == run.schedule
    connection.execute(delete(schedule_runs).where(*same, _COLUMNS.number <= run.number - KEPT))


def with_id(connection: Connection, vault_id: str, run_id: str) -> Run | None:
    row = connection.execute(select(schedule_runs).where(_COLUMNS.vault_id == vault_id, _COLUMNS.id == run_id)).first()
    return Run(*row) if row else None


def latest(connection: Connection, vault_id: str) -> dict[str, Run]:
    """The last run of each schedule that has had one."""
    ours = _COLUMNS.vault_id == vault_id
    last = select(_COLUMNS.schedule, func.max(_COLUMNS.number).label("number")).where(ours).group_by(_COLUMNS.schedule)
    ends = last.subquery()
    query = select(schedule_runs).join(
        ends, (ends.c.schedule == _COLUMNS.schedule) & (ends.c.number == _COLUMNS.number)
    )
    return {row.schedule: Run(*row) for row in connection.execute(query.where(ours))}


def settle(connection: Connection, run: Run, **values: Any) -> bool:
    """Change a run that is under way. False if someone has ended or renewed it since it was read."""
    unchanged = (_COLUMNS.id == run.id, _COLUMNS.state == "running", _COLUMNS.lease_until == run.lease_until)
    return connection.execute(update(schedule_runs).where(*unchanged).values(values)).rowcount == 1


def log(connection: Connection, vault_id: str, schedule: str | None, offset: int, limit: int) -> tuple[list[Run], int]:
    """Newest first, and how many there are in all."""
    wanted = [_COLUMNS.vault_id == vault_id, *([_COLUMNS.schedule == schedule] if schedule else [])]
    query = select(schedule_runs).where(*wanted).order_by(_COLUMNS.claimed_at.desc(), _COLUMNS.number.desc())
    total = connection.scalar(select(func.count()).select_from(schedule_runs).where(*wanted)) or 0
    return [Run(*row) for row in connection.execute(query.offset(offset).limit(limit))], total


def results(connection: Connection, vault_id: str) -> dict[str, str]:
    """Each report, by its run's id."""
    query = select(_COLUMNS.id, _COLUMNS.result).where(_COLUMNS.vault_id == vault_id, _COLUMNS.result.is_not(None))
    return dict(connection.execute(query).all())


def set_result(connection: Connection, run_id: str, result: str | None) -> None:
    connection.execute(update(schedule_runs).where(_COLUMNS.id == run_id).values(result=result))
