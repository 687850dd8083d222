"""Branches and mirrors."""

from keepyard.api.route import VAULT, Route
from keepyard.operations.syncing.branches import delete_branch, list_branches, merge_branch, preview_merge
from keepyard.operations.syncing.mirrors import get_mirror, remove_mirror, set_mirror, sync_mirror

# A branch's name may hold slashes, so it goes in the query or the body.
ROUTES = [
    Route("GET", f"{VAULT}/branches", list_branches),
    Route("DELETE", f"{VAULT}/branches", delete_branch),
    Route("GET", f"{VAULT}/merges", preview_merge),
    Route("POST", f"{VAULT}/merges", merge_branch),
    Route("GET", f"{VAULT}/mirror", get_mirror),
    Route("PUT", f"{VAULT}/mirror", set_mirror),
    Route("DELETE", f"{VAULT}/mirror", remove_mirror),
    Route("POST", f"{VAULT}/mirror/sync", sync_mirror),
]
