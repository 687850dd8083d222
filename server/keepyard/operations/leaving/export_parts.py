"""The core's records in a person's export."""

from typing import Any

from keepyard.db import accounts, approvals, audit_search, vaults
from keepyard.formats.text import timestamp
from keepyard.git import archiving
from keepyard.operations.admin.audit import own_rows
from keepyard.operations.admin.identities import list_identities
from keepyard.operations.admin.invitations import list_received_invitations
from keepyard.operations.admin.passkeys import list_passkeys
from keepyard.operations.admin.preferences import list_user_settings
from keepyard.operations.admin.sign_ins import list_sessions
from keepyard.operations.admin.tokens import list_apps, list_tokens
from keepyard.operations.admin.users import whoami
from keepyard.operations.common.operation import A, Operation
from keepyard.operations.common.services import Context
from keepyard.operations.guardrails import lifecycle
from keepyard.operations.leaving.export import EXPORT_PARTS, ExportPart, Rows, folder_of, owned, readable
from keepyard.operations.leaving.summary import is_from


def listed(name: str, description: str, operation: Operation[A, Any]) -> ExportPart:
    """A part that holds what an operation lists when it is given no arguments."""

    def rows(context: Context) -> Rows:
        return (item.wire() for item in operation.run(context, operation.arguments()).items)

    return ExportPart(name, description, rows)


def _profile(context: Context) -> Rows:
    yield whoami.run(context, whoami.arguments()).wire()


def _teams(context: Context) -> Rows:
    with context.database.read() as connection:
        return [{"team": team, "role": role} for team, role in accounts.teams_of(connection, context.user.id).items()]


def _grants(context: Context) -> Rows:
    return [{"vault": access.record.full_name, "role": str(access.role)} for access in context.reachable()]


def _vaults(context: Context) -> Rows:
    for record in owned(context):
        with context.database.read() as connection:
            grants = {account.name: str(role) for account, role in vaults.grants_on(connection, record.id)}
        times = {"createdAt": record.created_at, "archivedAt": record.archived_at, "deletedAt": record.deleted_at}
        row = {"name": record.full_name, "kind": record.kind, "folder": folder_of(record)}
        if not archiving.opens(context.services.vaults.root(record.id)):
            row["leftOut"] = "The server cannot read its repository. Ask the server's operator."
        yield (
            row
            | {key: at and timestamp(at) for key, at in times.items()}
            | {"settings": record.settings, "grants": grants}
        )


def _audit(context: Context) -> Rows:
    return (row.wire() for row in own_rows(context, {record.id: record.full_name for record in readable(context)}))


def _approvals(context: Context) -> Rows:
    for record in readable(context):
        with context.database.read() as connection:
            found = [lifecycle.as_of(each, context.now()) for each in approvals.in_vaults(connection, [record.id])]
        for each in found:
            if is_from(each, context.user) or each.decided_by == context.user.name:
                yield {
                    "vault": record.full_name,
                    "user": each.requester["user"],
                    "token": each.requester["token"],
                    "summary": each.summary,
                    "why": each.why,
                    "status": each.status,
                    "createdAt": timestamp(each.created_at),
                    "decidedAt": each.decided_at and timestamp(each.decided_at),
                    "decidedBy": each.decided_by,
                    "reason": each.reason,
                }


def _shared_work(context: Context) -> Rows:
    for record in readable(context):
        if record.owner_id != context.user.id:
            with context.database.read() as connection:
                written = audit_search.written_by(connection, record.id, context.user.id)
            for path, changes, at in written:
                yield {"vault": record.full_name, "path": path, "changes": changes, "lastChangedAt": timestamp(at)}


CORE_PARTS = EXPORT_PARTS(
    ExportPart("profile", "Your account", _profile),
    listed("settings", "Your settings", list_user_settings),
    listed("identities", "Your linked accounts at sign-in providers", list_identities),
    listed("passkeys", "The names of your passkeys", list_passkeys),
    listed("sign-ins", "The browsers in which you are signed in", list_sessions),
    listed("invitations", "The invitations that wait for your answer", list_received_invitations),
    ExportPart("teams", "Your teams", _teams),
    ExportPart("grants", "Your role on each vault that you can read", _grants),
    ExportPart("vaults", "The vaults that you own, with their settings and grants", _vaults),
    listed("tokens", "Your tokens, without their secrets", list_tokens),
    listed("apps", "The apps that you have authorised", list_apps),
    ExportPart("audit", "What you and your agents did, the latest first", _audit),
    ExportPart("approvals", "Requests that you or your agents made, or that you answered", _approvals),
    ExportPart("shared-work", "The files that you or your agents changed in others' vaults", _shared_work),
)
