"""Audit rows in a person's words. The exports keep every name and id as it is stored."""

import re
from collections.abc import Mapping
from string import Formatter
from typing import Any

from keepyard.operations.admin.audit import AuditRow

ACTIONS: dict[str, tuple[str, ...]] = {
    "sign_in": ("Signed in",),
    "sign_out": ("Signed out",),
    "revoke_session": ("Signed a browser out", "Signed a browser of {user} out"),
    "end_sign_ins": ("Ended all other sign-ins", "Ended the sign-ins of {user}"),
    "add_passkey": ("Added a passkey",),
    "rename_passkey": ("Renamed a passkey",),
    "remove_passkey": ("Removed a passkey", "Removed a passkey of {user}"),
    "authenticate": ("Presented a token",),
    "rate_limit": ("Sent too many requests",),
    "link_identity": ("Linked a sign-in provider",),
    "unlink_identities": ("Unlinked a sign-in provider",),
    "add_user": ("Added a person", "Added {user}"),
    "update_user": ("Changed an account", "Changed the account of {user}"),
    "change_password": ("Changed their password",),
    "reset_password": ("Reset a password", "Reset the password of {user}"),
    "set_user_settings": ("Changed an account’s settings", "Changed the settings of {user}"),
    "export_account": ("Exported an account", "Exported the data of {user}"),
    "delete_user": ("Deleted an account", "Deleted the account of {user}"),
    "restore_user": ("Restored an account", "Restored the account of {user}"),
    "delete_team": ("Deleted a team", "Deleted the team {team}"),
    "adopt_team": ("Let a group fill a team", "Let a provider’s group fill the team {team}"),
    "add_team": ("Formed a team", "Formed the team {team}"),
    "join_team": ("Put someone in a team", "{user} is in the team {team}, as {role}"),
    "leave_team": ("Took someone out of a team", "{user} is no longer in the team {team}"),
    "create_invitation": ("Made an invitation", "Made an invitation to the team {team}"),
    "decline_invitation": ("Declined an invitation", "Declined to join the team {team}"),
    "accept_invitation_link": ("Accepted an invitation",),
    "change_email": ("Asked for another address", "Asked for the address {email}"),
    "confirm_email": ("Confirmed an address", "Confirmed the address {email}"),
    "request_reset": ("Was sent a link to reset their password",),
    "create_reset_link": ("Made a link to reset a password", "Made a link to reset the password of {user}"),
    "revoke_invitation": ("Withdrew an invitation",),
    "accept_invitation": ("Accepted an invitation",),
    "create_token": ("Made a token", "Made a token for {user}"),
    "revoke_token": ("Ended a token", "Ended a token of {user}"),
    "authorize_app": ("Authorised an app", "Authorised {app}"),
    "issue_token": ("Connected an app",),
    "refresh_token": ("Renewed an app’s access",),
    "backup": ("Made a backup",),
    "restore": ("Restored a backup",),
    "create_vault": ("Created the vault",),
    "delete_vault": ("Deleted the vault", "Deleted {vault}"),
    "restore_vault": ("Restored the vault", "Restored {vault}"),
    "grant": ("Gave a role", "Gave {to} the role {role}"),
    "revoke_grant": ("Took a role away", "Took the role of {to} away"),
    "rename_vault": ("Renamed the vault", "Renamed {was} to {to}"),
    "transfer_vault": ("Transferred the vault", "Transferred {was}, which became {to}"),
    "offer_vault": ("Offered the vault", "Offered the vault to {to}"),
    "set_vault_settings": ("Changed the vault’s settings",),
    "vault_location": ("Looked up the vault’s folder",),
    "open_page": ("Opened a page",),
    "send_form": ("Sent a form",),
    "read_note": ("Read a note",),
    "write_note": ("Wrote a note",),
    "edit_note": ("Edited a note",),
    "move_note": ("Moved a note",),
    "delete_note": ("Deleted a note",),
    "write_task": ("Saved a task",),
    "capture": ("Made a capture",),
    "history": ("Read the history",),
    "outside_edit": ("Edited on the server’s disk",),
    "earlier_commit": ("Changed it before it came here",),
    "request_approval": ("Asked for approval",),
    "mirror_failed": ("Could not reach the mirror",),
    "approve": ("Approved a request",),
    "deny": ("Denied a request",),
    "undo": ("Undid a change",),
    "undo_token": ("Undid what a token did",),
    "purge_history": ("Purged from the history",),
    "push": ("Pushed with git",),
    "fetch": ("Fetched with git",),
    "adjudicate": ("Recorded a decision",),
}
"""An action's words alone, then with its details. The audit page offers these as filters."""
_RARER = {
    "agent_event": "Reported an event",
    "apply_batch": "Changed several files at once",
    "chatgpt_fetch": "Read a note",
    "chatgpt_search": "Searched",
    "check_agent": "Checked the agent’s files",
    "commit_import": "Finished an import",
    "create_demo_vault": "Created the demo vault",
    "create_import": "Began an import",
    "describe_agent": "Read the agent’s description",
    "execute_recipe": "Converted a document",
    "export_agent_audit": "Exported the agent’s log",
    "export_audit": "Exported the audit trail",
    "file_as_note": "Made a capture into a note",
    "file_as_task": "Made a capture into a task",
    "find_by_name": "Looked for a file by name",
    "get_commit": "Looked at a change",
    "get_context": "Gathered notes on a topic",
    "get_session_context": "Gathered notes for a new session",
    "get_vault": "Opened the vault",
    "import": "Imported files",
    "ingest_deep": "Made notes from a document",
    "ingest_triage": "Decided what to do with a document",
    "list_access": "Listed who has access",
    "list_adjudications": "Listed decisions",
    "list_audit": "Read the audit trail",
    "list_beliefs": "Listed memories",
    "list_deleted": "Listed deleted files",
    "list_grants": "Listed roles",
    "list_review": "Listed memories to review",
    "list_triage": "Listed decisions on documents",
    "list_user_settings": "Read an account’s settings",
    "list_vault_settings": "Read the vault’s settings",
    "load_memory": "Read the agent’s memory",
    "memory": "Changed the agent’s memory",
    "observation_timeline": "Counted observations",
    "ping_webhook": "Tested a webhook",
    "preview_promotion": "Previewed a proposal",
    "preview_undo_token": "Previewed undoing what a token did",
    "preview_user_deletion": "Previewed deleting an account",
    "push_ref": "Pushed a branch or a tag",
    "query_notes": "Listed notes by their properties",
    "read_result": "Read the rest of a long result",
    "recall_memory": "Recalled memories",
    "reindex": "Rebuilt the search index",
    "remember": "Stored a memory",
    "review_undecided": "Reviewed undecided observations",
    "revoke_script": "Withdrew a script’s approval",
    "search_status": "Checked the search index",
    "search_vaults": "Searched every vault",
    "set_memory_metadata": "Changed a memory’s metadata",
    "set_mounts": "Chose the memory stores of a token",
    "set_token_policy": "Set a token’s policy",
    "get_token_policy": "Read a token’s policy",
    "store_create": "Created a memory",
    "store_delete": "Deleted a memory",
    "store_insert": "Edited a memory",
    "store_rename": "Renamed a memory",
    "store_replace": "Edited a memory",
    "store_view": "Read a memory",
    "vault_usage": "Checked the vault’s size",
    "whoami": "Looked up their own account",
}
"""Any action in neither table is spelled out from its name."""
_ONLY_ONE = ("agent", "brief", "docket", "graph", "mirror", "vault")
_IRREGULAR = (
    "get:read read:read write:wrote set:set find:found keep:kept undo:undid forget:forgot withdraw:withdrew send:sent "
    "run:ran pin:pinned unpin:unpinned leave:left make:made snapshot:copied commit:committed"
)
_PAST = dict(pair.split(":") for pair in _IRREGULAR.split())
_IDENTIFIER = re.compile(r"[a-z]{1,8}_[0-9A-Za-z]{8,}|[0-9a-f-]{32,}")
_UNSHOWN = ("path", "code", "old_names", "moves", "subject", "op", "digest", "effects")
_CHANNELS = {"shell": "the shell", "disk": "someone at the server"}


def actor(row: AuditRow) -> str:
    return row.user or _CHANNELS.get(row.channel, "a visitor")


def action_words(action: str) -> str:
    if action in ACTIONS:
        return ACTIONS[action][0]
    if action in _RARER:
        return _RARER[action]
    verb, *others = action.split("_")
    if others and not others[-1].endswith("s"):
        others.insert(0, "the" if others[-1] in _ONLY_ONE else "an" if others[0][0] in "aeiou" else "a")
    past = _PAST.get(verb) or re.sub(r"(?<![aeiou])y$", "i", verb).removesuffix("e") + "ed"
    return " ".join([past, *others]).capitalize()


def described(row: AuditRow) -> tuple[str, list[str]]:
    """What happened, and the details that this leaves out."""
    details = {name: value for name, value in row.detail.items() if name not in _UNSHOWN and _worth_showing(value)}
    sentence = action_words(row.action)
    for template in ACTIONS.get(row.action, ())[1:]:
        names = [name for _, name, _, _ in Formatter().parse(template) if name]
        if all(name in details for name in names):
            sentence = template.format_map({name: _text(details.pop(name)) for name in names})
    return sentence, [f"{_label(name).capitalize()}: {_text(value)}" for name, value in details.items()]


def _worth_showing(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_worth_showing, value))
    return value not in (None, "", {}) and not (isinstance(value, str) and _IDENTIFIER.fullmatch(value))


def _label(name: str) -> str:
    return re.sub(r"_|(?<=[a-z])(?=[A-Z])", " ", name).lower()


def _text(value: Any) -> str:
    if isinstance(value, Mapping):
        return ", ".join(f"{_label(name)} {_text(each)}" for name, each in value.items())
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "back to its default" if value is None else str(value)
