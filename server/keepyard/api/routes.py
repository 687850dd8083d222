"""The core's REST routes."""

from keepyard.api import audit, conditional, files, health, leaving, reference
from keepyard.api.conditional import serve_read, serve_write
from keepyard.api.route import PAGE, ROUTES, VAULT, Route
from keepyard.extensions import Wiring
from keepyard.http.requests import handlers_of
from keepyard.operations.admin import (
    grants,
    identities,
    invitations,
    ownership,
    passkeys,
    passwords,
    preferences,
    sign_ins,
    teams,
    tokens,
    users,
    vaults,
)
from keepyard.operations.browse.folders import find_by_name, list_folder
from keepyard.operations.browse.links import get_graph, list_mentions
from keepyard.operations.guardrails import configuring, deciding, promoting, proposing, reviewing, webhooks
from keepyard.operations.history.deleted import list_deleted, restore_note
from keepyard.operations.history.listing import get_commit, history
from keepyard.operations.history.undo import preview_undo_token, undo, undo_token
from keepyard.operations.hosting.quotas import vault_usage
from keepyard.operations.memory import review, tending
from keepyard.operations.memory.beliefs import list_beliefs
from keepyard.operations.memory.recall import get_context, recall_memory
from keepyard.operations.memory.remember import remember
from keepyard.operations.memory.session import get_session_context
from keepyard.operations.notes.batch import apply_batch
from keepyard.operations.notes.brief import get_brief, write_brief
from keepyard.operations.notes.capture import capture
from keepyard.operations.notes.deleting import delete_note
from keepyard.operations.notes.editing import edit_note
from keepyard.operations.notes.listing import get_backlinks, list_notes
from keepyard.operations.notes.moving import move_folder, move_note
from keepyard.operations.notes.reading import read_note
from keepyard.operations.notes.reading_many import read_notes
from keepyard.operations.notes.tags import list_tags, rename_tag
from keepyard.operations.notes.tasks import list_tasks, write_task
from keepyard.operations.notes.writing import write_note
from keepyard.operations.purging.purge import lift_purge, list_purges, purge_history
from keepyard.operations.search.query import search, search_vaults
from keepyard.operations.search.reindexing import reindex, search_status
from keepyard.operations.syncing.branches import delete_branch, list_branches, merge_branch, preview_merge
from keepyard.operations.syncing.mirrors import get_mirror, remove_mirror, set_mirror, sync_mirror

NOTE = VAULT + "/notes/{path}"
_CLEARS = {"due": "", "priority": "", "assignee": "", "source": "", "tags": []}
"""As in a JSON merge patch."""
_UPDATE_TASK = conditional.GUARDED | {"operationId": "update_task"}
WEBHOOK = VAULT + "/webhooks/{id}"

_TABLE = ROUTES(
    # Notes, and what is derived from them.
    Route("GET", f"{VAULT}/notes", list_notes),
    Route("GET", NOTE, read_note, serve=serve_read, openapi=conditional.READ),
    Route("GET", f"{VAULT}/note-texts", read_notes),
    Route("PUT", NOTE, write_note, serve=serve_write, openapi=conditional.WRITE),
    Route("PATCH", NOTE, edit_note, serve=serve_write, openapi=conditional.GUARDED),
    Route("POST", f"{VAULT}/moves", move_note, serve=serve_write, openapi=conditional.GUARDED),
    Route("POST", f"{VAULT}/folder-moves", move_folder),
    Route("POST", f"{VAULT}/batches", apply_batch),
    Route("DELETE", NOTE, delete_note, serve=serve_write, openapi=conditional.GUARDED),
    Route("GET", VAULT + "/backlinks/{path}", get_backlinks),
    Route("GET", f"{VAULT}/tags", list_tags),
    Route("POST", f"{VAULT}/tag-renames", rename_tag),
    Route("GET", f"{VAULT}/tasks", list_tasks),
    Route("POST", f"{VAULT}/tasks", write_task, nulls=_CLEARS, serve=serve_write, openapi=conditional.GUARDED),
    Route("PATCH", VAULT + "/tasks/{id}", write_task, nulls=_CLEARS, serve=serve_write, openapi=_UPDATE_TASK),
    Route("GET", f"{VAULT}/brief", get_brief),
    Route("POST", f"{VAULT}/brief", write_brief, serve=serve_write, openapi=conditional.GUARDED),
    Route("POST", f"{VAULT}/captures", capture),
    Route("POST", f"{VAULT}/memories", remember, serve=serve_write, openapi=conditional.GUARDED),
    Route("POST", f"{VAULT}/memories/verify", tending.verify_memory, serve=serve_write, openapi=conditional.GUARDED),
    Route("POST", f"{VAULT}/memories/pin", tending.pin_memory, serve=serve_write, openapi=conditional.GUARDED),
    Route("POST", f"{VAULT}/memories/confirm", tending.confirm_memory, serve=serve_write, openapi=conditional.GUARDED),
    Route("POST", f"{VAULT}/memories/correct", tending.correct_memory, serve=serve_write, openapi=conditional.GUARDED),
    Route("POST", f"{VAULT}/memories/forget", tending.forget_memory, serve=serve_write, openapi=conditional.GUARDED),
    # Search and recall.
    Route("GET", "/search", search_vaults),
    Route("GET", f"{VAULT}/search", search),
    Route("GET", f"{VAULT}/search/status", search_status),
    Route("POST", f"{VAULT}/search/reindex", reindex),
    Route("GET", "/context", get_context, openapi={"operationId": "get_context_across_vaults"}),
    Route("GET", "/recall", recall_memory, openapi={"operationId": "recall_memory_across_vaults"}),
    Route("GET", f"{VAULT}/context", get_context),
    Route("POST", "/session-context", get_session_context),
    Route("GET", f"{VAULT}/memories/review", review.list_review),
    Route("POST", f"{VAULT}/memories/keep", review.keep_memories),
    Route("POST", f"{VAULT}/memories/merge", review.merge_memories),
    Route("GET", f"{VAULT}/recall", recall_memory),
    # History, undo and restoring.
    Route("GET", f"{VAULT}/history", history),
    Route("GET", VAULT + "/commits/{commit}", get_commit),
    Route("POST", VAULT + "/commits/{commit}/undo", undo),
    Route("GET", VAULT + "/tokens/{token}/undo", preview_undo_token),
    Route("POST", VAULT + "/tokens/{token}/undo", undo_token),
    Route("GET", f"{VAULT}/deleted", list_deleted, defaults=PAGE),
    Route("POST", f"{VAULT}/restores", restore_note),
    # Looking around a vault.
    Route("GET", f"{VAULT}/tree", list_folder, defaults=PAGE),
    Route("GET", f"{VAULT}/names", find_by_name),
    Route("GET", VAULT + "/mentions/{path}", list_mentions),
    Route("GET", f"{VAULT}/graph", get_graph),
    Route("GET", f"{VAULT}/memories", list_beliefs),
    # Vaults, their grants and their settings.
    Route("GET", "/vaults", vaults.list_vaults, defaults=PAGE),
    Route("POST", "/vaults", vaults.create_vault, 201),
    Route("GET", VAULT, vaults.get_vault),
    Route("POST", f"{VAULT}/rename", ownership.rename_vault),
    Route("POST", f"{VAULT}/transfer", ownership.transfer_vault),
    Route("POST", f"{VAULT}/archive", vaults.archive_vault),
    Route("GET", f"{VAULT}/access", grants.list_access, defaults=PAGE),
    Route("GET", f"{VAULT}/grants", grants.list_grants, defaults=PAGE),
    Route("PUT", VAULT + "/grants/{to}", grants.grant),
    Route("DELETE", VAULT + "/grants/{to}", grants.revoke_grant),
    Route("GET", f"{VAULT}/usage", vault_usage),
    Route("GET", f"{VAULT}/settings", preferences.list_vault_settings),
    Route("PATCH", f"{VAULT}/settings", preferences.set_vault_settings),
    # Users, teams, invitations, tokens and authorised apps.
    Route("GET", "/me", users.whoami),
    Route("POST", "/me/password", passwords.change_password),
    Route("GET", "/me/identities", identities.list_identities),
    Route("DELETE", "/me/identities", identities.unlink_identities),
    Route("GET", "/me/passkeys", passkeys.list_passkeys),
    Route("PATCH", "/me/passkeys/{id}", passkeys.rename_passkey),
    Route("POST", "/me/passkeys/{id}/remove", passkeys.remove_passkey),
    Route("GET", "/me/sessions", sign_ins.list_sessions, defaults=PAGE),
    Route("DELETE", "/me/sessions/{id}", sign_ins.revoke_session),
    Route("DELETE", "/me/sign-ins", sign_ins.end_sign_ins),
    Route("GET", "/users", users.list_users, defaults=PAGE),
    Route("POST", "/users", users.add_user, 201),
    Route("PATCH", "/users/{name}", users.update_user),
    Route("GET", "/users/{user}/settings", preferences.list_user_settings),
    Route("PATCH", "/users/{user}/settings", preferences.set_user_settings),
    Route("GET", "/teams", teams.list_teams, defaults=PAGE),
    Route("POST", "/teams", teams.add_team, 201),
    Route("PUT", "/teams/{team}/members/{user}", teams.join_team),
    Route("DELETE", "/teams/{team}/members/{user}", teams.leave_team),
    Route("GET", "/invitations", invitations.list_invitations, defaults=PAGE),
    Route("POST", "/invitations", invitations.create_invitation, 201),
    Route("DELETE", "/invitations/{id}", invitations.revoke_invitation),
    Route("GET", "/me/invitations", invitations.list_received_invitations, defaults=PAGE),
    Route("POST", "/me/invitations/{id}/accept", invitations.accept_invitation),
    Route("POST", "/me/invitations/{id}/decline", invitations.decline_invitation),
    Route("POST", "/me/teams", invitations.accept_invitation_link),
    Route("GET", "/tokens", tokens.list_tokens, defaults=PAGE),
    Route("POST", "/tokens", tokens.create_token, 201),
    Route("DELETE", "/tokens/{id}", tokens.revoke_token),
    Route("GET", "/apps", tokens.list_apps, defaults=PAGE),
    Route("DELETE", "/apps/{id}", tokens.revoke_token, openapi={"operationId": "revoke_app"}),
    # Approvals, policies and webhooks.
    Route("GET", "/approvals", reviewing.list_approvals, defaults=PAGE),
    Route("GET", "/approvals/{id}", reviewing.get_approval),
    Route("POST", "/approvals/{id}/approve", deciding.approve),
    Route("POST", "/approvals/{id}/deny", deciding.deny),
    Route("GET", f"{VAULT}/proposals/preview", promoting.preview_promotion),
    Route("POST", f"{VAULT}/proposals", proposing.propose_changes, status=202),
    Route("GET", f"{VAULT}/standing-decisions", configuring.list_standing_decisions),
    Route("DELETE", VAULT + "/standing-decisions/{id}", configuring.end_standing_decision),
    Route("GET", "/tokens/{id}/policy", configuring.get_token_policy),
    Route("PUT", "/tokens/{id}/policy", configuring.set_token_policy),
    Route("GET", f"{VAULT}/webhooks", webhooks.list_webhooks),
    Route("POST", f"{VAULT}/webhooks", webhooks.add_webhook, status=201),
    Route("DELETE", WEBHOOK, webhooks.remove_webhook),
    Route("POST", f"{WEBHOOK}/ping", webhooks.ping_webhook),
    Route("GET", f"{WEBHOOK}/deliveries", webhooks.list_webhook_deliveries, defaults=PAGE),
    # Branches and mirrors. A branch's name may hold slashes, so it goes in the query or the body.
    Route("GET", f"{VAULT}/branches", list_branches),
    Route("DELETE", f"{VAULT}/branches", delete_branch),
    Route("GET", f"{VAULT}/merges", preview_merge),
    Route("POST", f"{VAULT}/merges", merge_branch),
    Route("GET", f"{VAULT}/mirror", get_mirror),
    Route("PUT", f"{VAULT}/mirror", set_mirror),
    Route("DELETE", f"{VAULT}/mirror", remove_mirror),
    Route("POST", f"{VAULT}/mirror/sync", sync_mirror),
    # Purges.
    Route("POST", f"{VAULT}/purges", purge_history),
    Route("GET", f"{VAULT}/purges", list_purges, defaults=PAGE),
    Route("DELETE", VAULT + "/purges/{id}/block", lift_purge),
    *files.ROUTES,
    *audit.ROUTES,
    *leaving.ROUTES,
)
REST_API = Wiring(_TABLE, handlers_of(health, reference))
