"""Reading and exporting the audit trail."""

import csv
import io
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from pydantic import Field

from keepyard.access.caller import one_line
from keepyard.db import audit_search
from keepyard.db.audit_search import Filter, Row, Visibility
from keepyard.db.vaults import Role
from keepyard.operations.admin.authority import is_server_admin
from keepyard.operations.admin.times import Instant
from keepyard.operations.common.audit_trail import AuditBuffer
from keepyard.operations.common.call import call
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments, Page, Result, Timestamp, make_row_cursor, read_row_cursor

# Only these are shown without a vault. Any other such row could, by being there, show that a vault does not exist.
ACCOUNT_ACTIONS = (
    *("sign_in", "sign_out", "link_identity", "unlink_identities", "authenticate", "rate_limit"),
    *("add_passkey", "rename_passkey", "remove_passkey", "revoke_session", "end_sign_ins"),
    *("add_user", "update_user", "change_password", "reset_password", "set_user_settings"),
    *("export_account", "delete_user", "restore_user", "delete_team", "adopt_team"),
    *("add_team", "join_team", "leave_team", "create_invitation", "revoke_invitation", "accept_invitation"),
    *("decline_invitation", "accept_invitation_link", "change_email", "confirm_email"),
    *("request_reset", "create_reset_link"),
    *("create_token", "revoke_token", "authorize_app", "issue_token", "refresh_token", "backup", "restore"),
)
MEDIA_TYPES = {"jsonl": "application/x-ndjson", "csv": "text/csv"}
# Where the list separator is a semicolon or a tab, a spreadsheet starts a new cell after one, inside our quotes.
_FORMULA = re.compile(r"""(?:^|(?<=[;\t\r\n]))(?=[\s"]*[=+\-@＝＋－＠])|^(?=[\t\r])""")


class ListAudit(Arguments):
    vault: str | None = None
    user: str | None = Field(None, description="Who acted.")
    token: str | None = Field(None, description="A token's id or label.")
    action: str | None = None
    outcome: Literal["ok", "refused", "failed"] | None = None
    since: Instant | None = None
    until: Instant | None = Field(None, description="Only rows before this.")
    limit: int = Field(100, ge=1, le=5000)
    cursor: str | None = None


class ExportAudit(ListAudit):
    format: Literal["jsonl", "csv"] = "jsonl"
    limit: int = Field(5000, ge=1, le=5000, description="How many rows to fetch at a time.")


class AuditRow(Result):
    id: int
    at: Timestamp
    action: str
    outcome: str
    user: str | None
    actor: str
    token_id: str | None
    token_label: str | None
    channel: str
    client: str | None
    vault: str | None
    commit: str | None
    paths: list[str]
    request_id: str
    detail: dict[str, Any]


class AuditText(Result):
    text: str
    cursor: str | None


@operation(
    Effect.READ,
    "List audit rows, newest first: those of vaults of which you are an admin, and of your account. "
    "A server admin also sees those of every account.",
    human_only=True,
)
def list_audit(context: Context, arguments: ListAudit) -> Page[AuditRow]:
    sight, names = _sight(context, arguments.vault)
    rows, cursor = _rows(context, sight, names, arguments)
    with context.database.read() as connection:
        return Page(items=rows, total=audit_search.count(connection, sight, _filter(arguments)), cursor=cursor)


@operation(Effect.READ, "Export the audit rows that you may see, as JSON lines or CSV.", human_only=True)
def export_audit(context: Context, arguments: ExportAudit) -> AuditText:
    rows, cursor = _rows(context, *_sight(context, arguments.vault), arguments)
    if arguments.format == "jsonl":
        return AuditText(text="".join(json.dumps(row.wire()) + "\n" for row in rows), cursor=cursor)
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    if not arguments.cursor:
        writer.writerow(field.alias or name for name, field in AuditRow.model_fields.items())
    writer.writerows(map(inert_cell, row.wire().values()) for row in rows)
    return AuditText(text=text.getvalue(), cursor=cursor)


def whole_export(context: Context, given: Mapping[str, Any]) -> Iterator[str]:
    """Every part of an export, in turn. The first raises whatever is wrong with the request."""
    while True:
        part = call(context, export_audit, given)
        yield part.text
        if not part.cursor:
            return
        given = {**given, "cursor": part.cursor}


def own_rows(context: Context, names: dict[str, str]) -> Iterator[AuditRow]:
    """What the user and their agents did to their account, and in these vaults, which are names by id."""
    sight = Visibility(list(names), ACCOUNT_ACTIONS, context.user.id)
    given = ListAudit(user=context.user.name, limit=500)
    while True:
        rows, cursor = _rows(context, sight, names, given)
        yield from rows
        if not cursor:
            return
        given = given.model_copy(update={"cursor": cursor})


def inert_cell(value: Any) -> str:
    """A value as text that no spreadsheet takes for a formula."""
    text = json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else str(value or "")
    return _FORMULA.sub("'", text)


def _sight(context: Context, vault: str | None) -> tuple[Visibility, dict[str, str]]:
    caller = context.caller
    accesses = [context.access(vault)] if vault else context.reachable()
    if vault:
        accesses[0].require(Role.ADMIN)
    names = {each.record.id: each.record.full_name for each in accesses if each.role is Role.ADMIN}
    if vault or caller.narrowed:
        return Visibility(list(names)), names
    only_user = None if is_server_admin(context) else caller.user_id
    return Visibility(list(names), ACCOUNT_ACTIONS, only_user, everything=caller.is_shell), names


def _filter(given: ListAudit) -> Filter:
    user, token, action = (one_line(text or "") for text in (given.user, given.token, given.action))
    return Filter(user.lower(), token, action, given.outcome, given.since, given.until)


def _rows(
    context: Context, sight: Visibility, names: dict[str, str], given: ListAudit
) -> tuple[list[AuditRow], str | None]:
    context.services.part(AuditBuffer).flush()
    with context.database.read() as connection:
        found = audit_search.rows(connection, sight, _filter(given), read_row_cursor(given.cursor), given.limit + 1)
    last = found[given.limit - 1] if len(found) > given.limit else None
    cursor = make_row_cursor(last.event.at, last.id) if last else None
    return [_shown(row, names) for row in found[: given.limit]], cursor


def _shown(row: Row, names: dict[str, str]) -> AuditRow:
    event = row.event
    same = {name: value for name, value in event.values().items() if name in AuditRow.model_fields}
    vault = event.vault_id and names.get(event.vault_id, event.vault_id)
    return AuditRow(**same, id=row.id, user=event.user_name, vault=vault, commit=event.commit_id, paths=row.paths)
