"""Search."""

from keepyard.api.route import VAULT, Route
from keepyard.operations.notes.search import search, search_vaults

ROUTES = [Route("GET", f"{VAULT}/search", search), Route("GET", "/search", search_vaults)]
