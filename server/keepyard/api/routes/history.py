"""History, undo and restoring."""

from keepyard.api.route import PAGE, VAULT, Route
from keepyard.operations.history.deleted import list_deleted, restore_note
from keepyard.operations.history.listing import get_commit, history
from keepyard.operations.history.undo import preview_undo_token, undo, undo_token

ROUTES = [
    Route("GET", f"{VAULT}/history", history),
    Route("GET", VAULT + "/commits/{commit}", get_commit),
    Route("POST", VAULT + "/commits/{commit}/undo", undo),
    Route("GET", VAULT + "/tokens/{token}/undo", preview_undo_token),
    Route("POST", VAULT + "/tokens/{token}/undo", undo_token),
    Route("GET", f"{VAULT}/deleted", list_deleted, defaults=PAGE),
    Route("POST", f"{VAULT}/restores", restore_note),
]
