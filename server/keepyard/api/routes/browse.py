"""Looking around a vault."""

from keepyard.api.route import PAGE, VAULT, Route
from keepyard.operations.browse.folders import find_by_name, list_folder
from keepyard.operations.browse.links import get_graph, list_mentions
from keepyard.operations.browse.memories import list_beliefs

ROUTES = [
    Route("GET", f"{VAULT}/tree", list_folder, defaults=PAGE),
    Route("GET", f"{VAULT}/names", find_by_name),
    Route("GET", VAULT + "/mentions/{path}", list_mentions),
    Route("GET", f"{VAULT}/graph", get_graph),
    Route("GET", f"{VAULT}/memories", list_beliefs),
]
