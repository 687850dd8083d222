"""Deleting vaults, teams and accounts, and exporting an account."""

from keepyard.api.route import PAGE, VAULT, Route
from keepyard.operations.leaving import deleted_vaults

ROUTES = [
    Route("DELETE", VAULT, deleted_vaults.delete_vault),
    Route("GET", "/deleted-vaults", deleted_vaults.list_deleted_vaults, defaults=PAGE),
    Route("POST", "/deleted-vaults/{id}/restore", deleted_vaults.restore_vault),
    Route("DELETE", "/deleted-vaults/{id}", deleted_vaults.erase_vault),
]
