"""Adjudication: what was decided about a set of observations, and why."""

from typing import Annotated

from pydantic import Field

from keepyard.db.engine import Connection, Duplicate
from keepyard.errors import Conflict, Invalid, NotFound, quoted
from keepyard.features.docket.db import adjudications, observations
from keepyard.features.docket.db.adjudications import Adjudication, Found
from keepyard.features.docket.db.observations import SHARED, Match
from keepyard.features.docket.normalizing import Filled, Kept, Trimmed, authorship, new_uuid
from keepyard.features.docket.purging import cleaned
from keepyard.features.docket.reviewing import Observed, no_such_observation, shown, viewer_of
from keepyard.formats.text import timestamp
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault, Page, Result, make_cursor, optional, read_offset
from keepyard.paths import vault_path
from keepyard.vault.handle import Vault

MOST_OBSERVATIONS = 1000


class Adjudicate(InVault):
    observations: list[Trimmed] = Field(min_length=1, max_length=MOST_OBSERVATIONS, description="Their ids.")
    decision: Annotated[Kept, Filled] = Field(max_length=500, description="What was decided, in a line.")
    rationale: Annotated[Kept, Filled] = Field(max_length=20_000)
    note: str | None = Field(None, description="The path of a note that says more.")
    supersedes: Trimmed = Field("", description="The id of a decision that this replaces.")


class ListAdjudications(InVault):
    observations: list[Trimmed] = Field([], max_length=MOST_OBSERVATIONS, description="Only those about any of these.")
    id: Trimmed = ""
    standing: bool = Field(False, description="Leave out superseded ones.")
    limit: int = Field(50, ge=1, le=500)
    cursor: str | None = None


class Decision(Result):
    id: str
    decided_at: str
    decision: str
    rationale: str
    observations: list[str]
    note: str | None = optional()
    supersedes: str | None = optional()
    superseded_by: str | None = optional()
    private: bool = Field(description="It points at a user observation, so only its author sees it.")
    decided_by: str
    actor: str
    token_label: str | None = optional()


def as_decision(found: Found) -> Decision:
    row = found.row
    return Decision(
        id=row.id,
        decided_at=row.decided_at,
        decision=row.decision,
        rationale=row.rationale,
        observations=found.observation_ids,
        note=row.note,
        supersedes=row.supersedes,
        superseded_by=found.superseded_by,
        private=row.private_to != SHARED,
        decided_by=row.user_name,
        actor=row.actor,
        token_label=row.token_label,
    )


@operation(
    Effect.ADD,
    "Record a decision about a set of observations, with the reason. It is permanent: to change it, supersede it. "
    "If any of them is a user observation, only you see the decision.",
    "docket",
)
def adjudicate(context: Context, vault: Vault, arguments: Adjudicate) -> Decision:
    now, user, ids = context.now(), context.user, sorted(set(arguments.observations))
    if arguments.note and vault.read(vault_path(arguments.note)) is None:
        raise NotFound(
            f"There is no note {quoted(arguments.note)}.",
            hint="Write it first, or leave out `note`.",
            reason="unknown_note",
        )
    with context.database.read() as connection:
        seen = observations.newest(connection, Match(vault.record.id, user.id, ids=ids), len(ids))
    if absent := set(ids).difference(each.id for each in seen):
        raise no_such_observation(min(absent))
    row = Adjudication(
        id=new_uuid(now),
        vault_id=vault.record.id,
        decided_at=timestamp(now),
        decision=arguments.decision,
        rationale=arguments.rationale,
        note=arguments.note or None,
        supersedes=arguments.supersedes or None,
        private_to=user.id if any(each.private_to for each in seen) else SHARED,
        **authorship(context.caller),
    )
    if row.private_to != SHARED:
        # Every writer can read a held call, so a private decision, which changes nothing for them, is never held.
        context = context.without_approval()
    try:
        with context.database.write() as connection:
            _require_replaceable(connection, row)
            (row,) = cleaned(connection, [row])
            adjudications.add(connection, row, ids)
            if row.private_to == SHARED:
                # The vault's admins read its audit trail, and must not learn of a private decision there.
                context.audit(connection, "adjudicate", vault.record.id, id=row.id, observations=len(ids))
    except Duplicate:
        with context.database.read() as connection:
            _require_replaceable(connection, row)
        raise
    return as_decision(Found(row, ids, None))


def _require_replaceable(connection: Connection, new: Adjudication) -> None:
    if new.supersedes is None:
        return
    found, _ = adjudications.find(connection, new.vault_id, new.user_id, identifier=new.supersedes)
    if not found:
        raise NotFound(
            f"This docket has no decision {quoted(new.supersedes)}.", hint="Take an id from list_adjudications."
        )
    if later := found[0].superseded_by:
        remedy = "Read that one, and supersede it if you still disagree."
        raise Conflict(f"That decision has already been superseded by {later}.", remedy, supersededBy=later)
    if found[0].row.private_to != new.private_to:
        raise Invalid(
            "A private decision and a shared one cannot replace each other.",
            hint="A decision is private if it points at a user observation. Choose others, or leave out `supersedes`.",
        )


@operation(Effect.READ, "List the decisions about the docket's observations, newest first.", "docket")
def list_adjudications(context: Context, vault: Vault, arguments: ListAdjudications) -> Page[Decision]:
    start = read_offset(arguments.cursor)
    with context.database.snapshot() as connection:
        found, total = adjudications.find(
            connection,
            vault.record.id,
            viewer_of(context),
            identifier=arguments.id or None,
            about=arguments.observations,
            standing=arguments.standing,
            offset=start,
            limit=arguments.limit,
        )
    end = start + len(found)
    return Page(items=list(map(as_decision, found)), total=total, cursor=make_cursor(end) if end < total else None)


def observations_of(context: Context, vault: Vault, decision: Decision) -> list[Observed]:
    match = Match(vault.record.id, viewer_of(context), ids=decision.observations)
    with context.database.read() as connection:
        return [shown(row, whole=False) for row in observations.newest(connection, match, MOST_OBSERVATIONS)]
