"""Search, as the person types."""

from functools import partial
from typing import Any

from litestar import Response

from keepyard.errors import Invalid
from keepyard.formats.marks import Marker
from keepyard.operations.search.query import search
from keepyard.operations.search.results import Hit
from keepyard.web.page import VAULT, Visit, page


def _runs(marker: Marker, hit: Hit) -> list[tuple[str, bool]]:
    """The snippet in pieces, each with whether it matched."""
    runs, position = [], 0
    for start, end in marker(hit.snippet):
        runs += [(hit.snippet[position:start], False), (hit.snippet[start:end], True)]
        position = end
    return [*runs, (hit.snippet[position:], False)]


@page(f"{VAULT}/search")
def search_page(visit: Visit) -> Response[Any]:
    asked = {name: visit.query(name) for name in ("q", "folder", "everywhere", "asOf", "match")}
    typing = "x-requested-with" in visit.request.headers
    values: dict[str, Any] = {"asked": asked}
    try:
        if asked["q"].strip():
            where = {
                "folder": asked["folder"],
                "all_vaults": bool(asked["everywhere"]),
                "as_of": asked["asOf"],
                "exact": asked["match"] == "exact",
                "regex": asked["match"] == "regex",
                "cursor": visit.query("cursor"),
            }
            hits = visit.call(search, Invalid, query=asked["q"], facets=True, typing=typing, **where)
            values |= {"hits": hits, "runs": partial(_runs, Marker(hits.stems))}
    except Invalid as problem:
        # A filter that is half typed is no failure of the page.
        values["problem"] = problem
    if typing:
        return visit.part("results.html", **values)
    return visit.show("search.html", **values)
