"""The docket: classes, a chart over time, and deciding on a selection."""

from datetime import date, timedelta
from typing import Any

from litestar import Response

from keepyard.errors import Conflict, Invalid, NotFound, quoted
from keepyard.features.docket.chart import COLOURS, chart_of
from keepyard.features.docket.db import observations
from keepyard.features.docket.deciding import Decision, adjudicate, list_adjudications, observations_of
from keepyard.features.docket.reviewing import (
    observation_timeline,
    read_observation,
    review_observations,
    review_undecided,
)
from keepyard.formats.line_ends import for_editing
from keepyard.operations.common.services import Context
from keepyard.vault.handle import Vault
from keepyard.web.error_text import for_person
from keepyard.web.page import VAULT, Visit, page

_FILTERS = ("class", "scope_kind", "scope_ref", "from", "to", "undecided")
_FIELDS = ("decision", "rationale", "note", "supersedes")


def _midnight(day: str, later: int = 0) -> str:
    try:
        return f"{date.fromisoformat(day) + timedelta(later)}T00:00:00Z" if day else ""
    except (ValueError, OverflowError):
        raise Invalid(f"{quoted(day)} is not a date.", "Write it as 2026-01-31.") from None


def _form(visit: Visit) -> dict[str, Any]:
    """What was typed and ticked, so that a refusal loses none of it."""
    typed = {name: for_editing(visit.field(name)) for name in _FIELDS}
    return {**typed, "observations": visit.fields.get("observations", [])}


def _observations(visit: Visit, status: int = 200, problem: str = "") -> Response[Any]:
    filters = {name: visit.query(name) for name in _FILTERS}
    matching: dict[str, Any] = {name: filters[name] for name in ("class", "scope_kind", "scope_ref")}
    matching |= {"since": _midnight(filters["from"]), "before": _midnight(filters["to"], 1)}
    undecided = bool(filters["undecided"])
    days = visit.call(observation_timeline, **matching, undecided=undecided).days
    cursor = {name: visit.query(name) for name in ("before", "before_id") if visit.query(name)}
    review = visit.call(review_undecided if undecided else review_observations, **matching | cursor)
    # A review's counts shrink with its cursor, and these must not.
    counts: dict[str, int] = {}
    for each in days:
        counts[each.class_] = counts.get(each.class_, 0) + each.count
    classes = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))
    colours = {name: number for number, (name, _) in enumerate(classes[:COLOURS])}
    ids = [row.id for row in review.observations]
    return visit.show(
        "docket.html",
        status,
        filters=filters,
        filtered=lambda **changes: visit.here("docket", **filters | changes),
        review=review,
        total=sum(counts.values()),
        classes=classes,
        colour=lambda name: colours.get(name, COLOURS),
        chart=chart_of(days, colours),
        decisions=visit.call(list_adjudications, observations=ids, standing=True, limit=500).items if ids else [],
        form=_form(visit),
        problem=problem,
    )


def _decide(visit: Visit) -> Decision:
    form = _form(visit)
    if not form["observations"]:
        raise Invalid("No observation is selected.", "Tick those that this decision is about.")
    return visit.call(adjudicate, **form | {"note": form["note"].strip() or None})


@page(f"{VAULT}/docket")
def docket_page(visit: Visit) -> Response[Any]:
    return _observations(visit)


@page(f"{VAULT}/docket", "POST")
def decide(visit: Visit) -> Response[Any]:
    try:
        _decide(visit)
    except (Invalid, NotFound) as error:
        return _observations(visit, error.code, for_person(error))
    place = {name: visit.query(name) for name in (*_FILTERS, "before", "before_id")}
    return visit.go(visit.here("docket", **place), "The decision is recorded.")


@page(f"{VAULT}/docket/observations/{{id}}")
def observation_page(visit: Visit) -> Response[Any]:
    row = visit.call(read_observation, id=visit.params["id"])
    decisions = visit.call(list_adjudications, observations=[row.id], limit=500).items
    return visit.show("docket_observation.html", row=row, decisions=decisions)


@page(f"{VAULT}/docket/decisions")
def decisions_page(visit: Visit) -> Response[Any]:
    return visit.show("docket_decisions.html", listed=visit.call(list_adjudications, cursor=visit.query("cursor")))


def _decision(visit: Visit, status: int = 200, problem: str = "") -> Response[Any]:
    found = visit.call(list_adjudications, id=visit.params["id"]).items
    if not found or found[0].id != visit.params["id"]:
        raise NotFound("This docket has no such decision.", "Choose one from the list of decisions.")
    decision = found[0]
    rows = observations_of(visit.context, visit.vault, decision)
    form = _form(visit) if problem else {"observations": decision.observations, "note": decision.note or ""}
    return visit.show("docket_decision.html", status, decision=decision, rows=rows, form=form, problem=problem)


@page(f"{VAULT}/docket/decisions/{{id}}")
def decision_page(visit: Visit) -> Response[Any]:
    return _decision(visit)


@page(f"{VAULT}/docket/decisions/{{id}}", "POST")
def supersede(visit: Visit) -> Response[Any]:
    try:
        decision = _decide(visit)
    except (Invalid, NotFound, Conflict) as error:
        return _decision(visit, error.code, for_person(error))
    return visit.go(visit.here("docket/decisions", decision.id), "The earlier decision is superseded.")


def has_observations(context: Context, vault: Vault | None) -> bool:
    with context.database.read() as connection:
        return vault is not None and observations.any_in(connection, vault.record.id, context.user.id)
