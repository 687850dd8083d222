"""Folders, names, tags and the graph."""

from typing import Any

from litestar import Response

from keepyard.errors import counted
from keepyard.http.replies import json_response
from keepyard.operations.browse.folders import find_by_name, list_folder
from keepyard.operations.browse.links import get_graph
from keepyard.operations.notes.folders import folder_hash
from keepyard.operations.notes.tags import list_tags, rename_tag
from keepyard.paths import vault_folder
from keepyard.web.page import VAULT, Visit, page


@page(f"{VAULT}/names")
def names(visit: Visit) -> Response[Any]:
    return json_response(visit.call(find_by_name, name=visit.query("name")[:300]).wire())


@page(f"{VAULT}/folders")
def folder_page(visit: Visit) -> Response[Any]:
    folder = vault_folder(visit.query("folder"))
    # Before the listing, so that the hash never stands for a file that came too late to be shown.
    seen = folder_hash(visit.vault, folder)
    listed = visit.call(list_folder, folder=folder, cursor=visit.query("cursor"), limit=200)
    return visit.show("folder.html", folder=folder, listed=listed, hash=seen, open_path=f"{folder}/")


@page(f"{VAULT}/tags")
def tags_page(visit: Visit) -> Response[Any]:
    if tag := visit.query("tag"):
        return visit.go(visit.here("search", q=f"tag:{tag}"))
    return visit.show("tags.html", tags=visit.call(list_tags, cursor=visit.query("cursor"), limit=500))


@page(f"{VAULT}/tags", "POST")
def tag_renamed(visit: Visit) -> Response[Any]:
    renamed = visit.call(rename_tag, tag=visit.field("tag"), to=visit.field("to"))
    return visit.go(visit.here("tags"), f"Renamed in {counted(renamed.updated_count, 'note')}.")


@page(f"{VAULT}/graph")
def graph_page(visit: Visit) -> Response[Any]:
    around, depth = visit.query("around"), visit.query("depth") or "1"
    if "x-requested-with" in visit.request.headers:
        return json_response(visit.call(get_graph, around=around, depth=depth).wire())
    return visit.show("graph.html", policy={"worker-src": "'self'"}, around=around, depth=depth, open_path=around)
