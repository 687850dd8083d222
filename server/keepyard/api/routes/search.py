"""Search and recall."""

from keepyard.api.route import VAULT, Route
from keepyard.operations.finding.recall import get_context, recall_memory
from keepyard.operations.finding.upkeep import reindex, search_status
from keepyard.operations.notes.search import search, search_vaults

ROUTES = [
    Route("GET", "/search", search_vaults),
    Route("GET", f"{VAULT}/search", search),
    Route("GET", f"{VAULT}/search/status", search_status),
    Route("POST", f"{VAULT}/search/reindex", reindex),
    Route("GET", f"{VAULT}/context", get_context),
    Route("GET", f"{VAULT}/recall", recall_memory),
]
