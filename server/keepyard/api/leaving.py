"""Deleting vaults, teams and accounts, and exporting an account."""

from keepyard.api.files import ZIP, serve_archive
from keepyard.api.route import PAGE, VAULT, Route
from keepyard.operations.leaving import deleted_accounts, deleted_vaults, export, summary

ROUTES = [
    Route("DELETE", VAULT, deleted_vaults.delete_vault),
    Route("GET", "/deleted-vaults", deleted_vaults.list_deleted_vaults, defaults=PAGE),
    Route("POST", "/deleted-vaults/{id}/restore", deleted_vaults.restore_vault),
    Route("DELETE", "/deleted-vaults/{id}", deleted_vaults.erase_vault),
    Route("GET", "/me/export", export.export_account, serve=serve_archive, openapi=ZIP),
    Route("GET", "/users/{user}/deletion", summary.preview_user_deletion),
    Route("POST", "/users/{user}/deletion", deleted_accounts.delete_user),
    Route("DELETE", "/teams/{team}", deleted_accounts.delete_team),
]
