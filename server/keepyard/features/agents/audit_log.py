"""A vault's audit trail in the form of GitAgent's `.gitagent/audit.jsonl`."""

from collections.abc import Iterator
from typing import Any, Literal

from pydantic import ConfigDict, Field

from keepyard.db.vaults import Role
from keepyard.features.agents.db import audit_trail
from keepyard.features.agents.db.audit_trail import Row
from keepyard.features.agents.formats.automation import read_automation
from keepyard.features.agents.snapshot import Snapshot
from keepyard.operations.common.audit_trail import AuditBuffer
from keepyard.operations.common.call import Outcome
from keepyard.operations.common.operation import Effect, catalogue, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault, Result, Timestamp, make_row_cursor, optional, read_row_cursor
from keepyard.vault.handle import Vault

EVENT_ACTION = "agent_event"

_EVENTS = {
    "on_session_start": "session_start",
    "on_session_end": "session_end",
    "pre_tool_use": "tool_use",
    "post_tool_use": "tool_result",
    "post_response": "response",
    "post_tool_failure": "error",
    "on_error": "error",
}


class ExportAgentAudit(InVault):
    limit: int = Field(1000, ge=1, le=10_000, description="How many audit rows to convert.")
    cursor: str | None = None


class AuditLine(Result):
    """GitAgent fixes these names."""

    model_config = ConfigDict(alias_generator=None)
    timestamp: Timestamp
    session_id: str = Field(alias="session_id")
    event: Literal["session_start", "tool_use", "tool_result", "response", "error", "session_end"]
    tool: str | None = optional()
    args: dict[str, Any] | None = optional()
    result: str | None = optional()
    error: str | None = optional()
    user: str | None = optional()


class AuditLines(Result):
    items: list[AuditLine]
    cursor: str | None
    """Set when there may be more."""

    def as_lines(self) -> str:
        return "".join(f"{line.model_dump_json()}\n" for line in self.items)


def record(context: Context, vault: Vault, action: str, *, refused: bool = False, **detail: str) -> None:
    outcome = "refused" if refused else "ok"
    event = context.caller.event(context.now(), action, vault.record.id, outcome=outcome, detail=dict(detail))
    context.services.part(AuditBuffer).add(event)


def log_reads(outcome: Outcome) -> None:
    """An agent's manifest can ask for its reads to be audited where the server would not do so."""
    context, vault = outcome.context, outcome.invocation.vault if outcome.invocation else None
    if context.settings.audit_reads or outcome.error or outcome.operation.effect is not Effect.READ:
        return
    if vault and context.caller.is_agent and Snapshot.of(context, vault).parsed(read_automation).value.logs_calls:
        record(context, vault, outcome.operation.name)


@operation(
    Effect.READ, "What agents did in a vault, oldest first, as GitAgent logs it.", role=Role.ADMIN, human_only=True
)
def export_agent_audit(context: Context, vault: Vault, arguments: ExportAgentAudit) -> AuditLines:
    context.services.part(AuditBuffer).flush()
    vault_id, after = vault.record.id, read_row_cursor(arguments.cursor)
    sessions: dict[str | None, str | None] = {}
    lines: list[AuditLine] = []
    with context.database.read() as connection:
        rows = audit_trail.of_agents(connection, vault_id, EVENT_ACTION, after, arguments.limit)
        for row in rows:
            if row.token_id not in sessions:
                earlier = audit_trail.last_before(connection, vault_id, EVENT_ACTION, row)
                sessions[row.token_id] = _session_after(earlier or {}, None)
            reported = row.detail if row.action == EVENT_ACTION else {}
            lines += _lines(
                context, row, reported.get("session") or sessions[row.token_id] or row.token_id or row.request_id
            )
            sessions[row.token_id] = _session_after(reported, sessions[row.token_id])
    cursor = make_row_cursor(rows[-1].at, rows[-1].id) if len(rows) == arguments.limit else None
    return AuditLines(items=lines, cursor=cursor)


def _session_after(reported: dict[str, Any], before: str | None) -> str | None:
    """A token's calls belong to the session that it last reported, until that ends."""
    return None if reported.get("event") == "on_session_end" else reported.get("session") or before


def _lines(context: Context, row: Row, session: str) -> Iterator[AuditLine]:
    def line(event: Any, **fields: Any) -> AuditLine:
        return AuditLine(timestamp=row.at, session_id=session, event=event, user=row.user_name, **fields)

    if row.action == EVENT_ACTION:
        if event := _EVENTS.get(row.detail.get("event", "")):
            yield line(event, tool=row.detail.get("tool"))
        if row.outcome != "ok":
            yield line("error", tool=row.detail.get("tool"), error=f"blocked by a hook on {row.detail.get('event')}")
    elif row.action != "report_event":
        tool, args = row.action, {key: value for key, value in row.detail.items() if key != "code"}
        if tool in ("memory_append", "memory_save"):
            tool, args["action"] = "memory", tool.removeprefix("memory_")
        elif tool in catalogue(context.wiring):
            tool = catalogue(context.wiring)[tool].tool_name
        paths = {"path": row.paths[0]} if len(row.paths) == 1 else {"paths": row.paths} if row.paths else {}
        yield line("tool_use", tool=tool, args=args | paths)
        if row.outcome == "ok":
            yield line("tool_result", tool=tool, result=f"commit {row.commit_id}" if row.commit_id else "ok")
        else:
            yield line("error", tool=tool, error=f"{row.outcome} {row.detail.get('code', '')}".strip())
