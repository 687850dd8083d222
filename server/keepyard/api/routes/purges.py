"""Purges."""

from keepyard.api.route import PAGE, VAULT, Route
from keepyard.operations.purging.purge import lift_purge, list_purges, purge_history

ROUTES = [
    Route("POST", f"{VAULT}/purges", purge_history),
    Route("GET", f"{VAULT}/purges", list_purges, defaults=PAGE),
    Route("DELETE", VAULT + "/purges/{id}/block", lift_purge),
]
