"""Search."""

from keepyard.api.route import VAULT, Route
from keepyard.operations.notes.search import search

ROUTES = [Route("GET", f"{VAULT}/search", search)]
