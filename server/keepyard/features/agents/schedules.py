"""Schedules become due jobs. A client claims one under a lease, does what it says, and completes it."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import accumulate
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from keepyard.db import audit
from keepyard.db.engine import Duplicate
from keepyard.db.schema import new_id
from keepyard.errors import Conflict, Forbidden, NotFound, TooLarge, quoted
from keepyard.features.agents.db import job_runs
from keepyard.features.agents.db.job_runs import Run, State
from keepyard.features.agents.formats.schedules import Schedule, read_schedules
from keepyard.features.agents.snapshot import Snapshot
from keepyard.formats.credentials import masked
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import (
    InVault,
    Page,
    Result,
    Timestamp,
    make_cursor,
    optional,
    page_of,
    read_offset,
)
from keepyard.operations.purging.scrubbing import without_purged
from keepyard.vault import provenance
from keepyard.vault.handle import Vault

_LONGEST_RESULT, _RESULTS_A_PAGE = 50_000, 100_000
"""In characters."""
Lease = Annotated[int | None, Field(ge=1, le=86_400, description="Seconds until someone else may take the job.")]
Identifier = Annotated[str, Field(max_length=100, pattern=r"^[^\x00]*$")]


class ClaimJob(InVault):
    schedule: Identifier | None = Field(None, description="Only this schedule's job.")
    lease_seconds: Lease = None


class RenewJob(InVault):
    id: Identifier
    lease_seconds: Lease = None


class CompleteJob(InVault):
    id: Identifier
    success: bool = True
    result: Annotated[str, AfterValidator(masked)] | None = Field(None, description="A short report, for the run log.")


class ListRuns(InVault):
    schedule: Identifier | None = None
    limit: int = Field(20, ge=1, le=1000)
    cursor: str | None = None


class JobRun(Result):
    id: str
    schedule: str
    state: State
    attempt: int
    due_at: Timestamp
    claimed_at: Timestamp
    lease_until: Timestamp
    user: str | None = optional()
    token: str | None = optional()
    finished_at: Timestamp | None = optional()
    result: str | None = optional()


class Job(JobRun):
    prompt: str


class Claim(Result):
    job: Job | None
    next_due_at: Timestamp | None = optional("With no job, when to ask again.")


class ScheduleState(Result):
    id: str
    path: str
    prompt: str
    cron: str | None = optional()
    run_at: Timestamp | None = optional()
    timezone: str
    once: bool
    enabled: bool
    due: bool
    """Whether it can be claimed now."""
    due_at: Timestamp | None
    """When its next job fell or falls due. Null if it has none."""
    last_run: JobRun | None = optional()


@operation(Effect.READ, "List the agent's schedules, when each is due, and how it last ran.", "agent")
def list_schedules(context: Context, vault: Vault, arguments: InVault) -> Page[ScheduleState]:
    now = context.now()
    states = [
        ScheduleState(
            **{name: getattr(schedule, name) for name in ("id", "path", "prompt", "cron", "run_at", "once", "enabled")},
            timezone=str(schedule.zone),
            due=due is not None and due <= now and not _is_held(last, now),
            due_at=due,
            last_run=last and JobRun(**_shown(last, now)),
        )
        for schedule, last, due in _timetable(context, vault, now)
    ]
    return page_of(states, None, None)


@operation(
    Effect.ADD,
    "Take the scheduled job that has been due longest, if any. Do what its prompt says, then call complete_job "
    "before its lease ends. No other client gets it meanwhile.",
    "agent",
)
def claim_job(context: Context, vault: Vault, arguments: ClaimJob) -> Claim:
    now, caller = context.now(), context.caller
    timetable = [row for row in _timetable(context, vault, now) if arguments.schedule in (None, row[0].id)]
    if arguments.schedule and not timetable:
        raise NotFound(f"There is no schedule {quoted(arguments.schedule)}.", hint="See list_schedules.")
    pending = sorted(((due, schedule, last) for schedule, last, due in timetable if due), key=lambda row: row[0])
    for due, schedule, last in pending:
        if due > now or _is_held(last, now):
            continue
        run = Run(
            id=new_id("job"),
            vault_id=vault.record.id,
            schedule=schedule.id,
            number=last.number + 1 if last else 1,
            attempt=last.attempt + 1 if last and last.due_at == due else 1,
            due_at=due,
            claimed_at=now,
            lease_until=_lease_end(context, arguments.lease_seconds),
            user_id=caller.user_id,
            user_name=caller.user.name if caller.user else None,
            token_label=caller.token.label if caller.token else None,
        )
        with suppress(Duplicate), context.database.write() as connection:
            if last and last.state == "running" and not job_runs.settle(connection, last, state="expired"):
                continue
            job_runs.add(connection, run)
            audit.add_routine(connection, caller.event(now, "claim_job", vault.record.id, detail={"job": run.id}))
            return Claim(job=Job(**_shown(run, now), prompt=schedule.prompt))
    later = (max(due, last.lease_until) if last and _is_held(last, now) else due for due, _, last in pending)
    return Claim(job=None, next_due_at=min((moment for moment in later if moment > now), default=None))


@operation(Effect.ADD, "Extend your lease on a job that is taking long.", "agent", idempotent=True)
def renew_job(context: Context, vault: Vault, arguments: RenewJob) -> JobRun:
    until = _lease_end(context, arguments.lease_seconds)
    return _settled(context, _own_run(context, vault, arguments.id), "renew_job", lease_until=until)


@operation(Effect.ADD, "Finish a job that you claimed, and say how it went.", "agent", idempotent=True)
def complete_job(context: Context, vault: Vault, arguments: CompleteJob) -> JobRun:
    run, state = _own_run(context, vault, arguments.id), "success" if arguments.success else "error"
    if run.state == state:
        return JobRun(**_shown(run, context.now()))
    with context.database.read() as connection:
        result = without_purged(connection, run.vault_id)((arguments.result or "").replace("\0", ""))
    if len(result) > _LONGEST_RESULT:
        message = f"The result is longer than the limit of {_LONGEST_RESULT:,} characters, so the job is still open."
        raise TooLarge(message, "Write it to a note, and give that note's path as the result.")
    return _settled(context, run, "complete_job", state=state, finished_at=context.now(), result=result or None)


@operation(Effect.READ, "The log of scheduled jobs, newest first.", "agent")
def list_job_runs(context: Context, vault: Vault, arguments: ListRuns) -> Page[JobRun]:
    start = read_offset(arguments.cursor)
    with context.database.read() as connection:
        runs, total = job_runs.log(connection, vault.record.id, arguments.schedule, start, arguments.limit)
    sizes = accumulate(len(run.result or "") for run in runs)
    runs = [run for run, size in zip(runs, sizes, strict=True) if size <= _RESULTS_A_PAGE]
    cursor = make_cursor(start + len(runs)) if start + len(runs) < total else None
    return Page(items=[JobRun(**_shown(run, context.now())) for run in runs], total=total, cursor=cursor)


def _timetable(context: Context, vault: Vault, now: datetime) -> list[tuple[Schedule, Run | None, datetime | None]]:
    """Each schedule with its last run, and when its next job fell or falls due."""
    snapshot = Snapshot.of(context, vault)
    with context.database.read() as connection:
        latest = job_runs.latest(connection, vault.record.id)
    schedules = snapshot.parsed(read_schedules).value.values()
    return [(each, latest.get(each.id), _due(snapshot, each, latest.get(each.id), now)) for each in schedules]


def _due(snapshot: Snapshot, schedule: Schedule, last: Run | None, now: datetime) -> datetime | None:
    """Times that were missed make one job, not one each. A job whose lease runs out is offered again."""
    if not schedule.enabled:
        return None
    attempts = snapshot.context.settings.max_job_attempts
    unfinished = last.due_at if last and last.state == "running" and last.attempt < attempts else None
    if schedule.run_at:
        ran = (last and last.due_at == schedule.run_at) or (
            schedule.last_run_at and schedule.last_run_at >= schedule.run_at
        )
        return schedule.run_at if not ran or unfinished == schedule.run_at else None
    if schedule.once and (last or schedule.last_run_at):
        return unfinished
    # The times that pass while a job runs are skipped, so that runs never pile up.
    passed = [last.due_at, now if _is_held(last, now) else last.finished_at] if last else []
    since = max(filter(None, [_written_at(snapshot, schedule), schedule.last_run_at, *passed]))
    if (latest := schedule.latest_by(now)) and latest > since:
        return latest
    return (None if _is_held(last, now) else unfinished) or schedule.next_after(max(since, now))


def _written_at(snapshot: Snapshot, schedule: Schedule) -> datetime:
    """No time counts from before the schedule said what it says now."""
    entry = snapshot.vault.storage.repository.entry(snapshot.commit, schedule.path)
    written = provenance.last_change(snapshot.vault.storage, schedule.path, entry.id if entry else None)
    return written.at if written else snapshot.vault.record.created_at


def _is_held(run: Run | None, now: datetime) -> bool:
    return run is not None and run.state == "running" and run.lease_until > now


def _lease_end(context: Context, seconds: int | None) -> datetime:
    return context.now() + timedelta(seconds=seconds or context.settings.job_lease_seconds)


def _own_run(context: Context, vault: Vault, run_id: str) -> Run:
    with context.database.read() as connection:
        run = job_runs.with_id(connection, vault.record.id, run_id)
    if run is None:
        raise NotFound(f"There is no job {quoted(run_id)} in this vault.", hint="Pass the id that claim_job gave.")
    if run.user_id != context.caller.user_id:
        raise Forbidden("Someone else claimed this job.", hint="Claim one of your own with claim_job.")
    return run


def _settled(context: Context, run: Run, action: str, **values: Any) -> JobRun:
    """A lease that has run out still counts until someone else takes the job."""
    with context.database.write() as connection:
        if not job_runs.settle(connection, run, **values):
            raise Conflict(
                "This job has been completed, or its lease ran out and it was claimed again.",
                hint="Stop working on it. list_job_runs shows what happened.",
            )
        context.audit(connection, action, run.vault_id, job=run.id)
    return JobRun(**_shown(replace(run, **values), context.now()))


def _shown(run: Run, now: datetime) -> dict[str, Any]:
    same = ("id", "schedule", "attempt", "due_at", "claimed_at", "lease_until", "finished_at", "result")
    state = "expired" if run.state == "running" and run.lease_until <= now else run.state
    return {name: getattr(run, name) for name in same} | {
        "state": state,
        "user": run.user_name,
        "token": run.token_label,
    }
