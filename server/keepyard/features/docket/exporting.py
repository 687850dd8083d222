"""A person's observations and decisions, for their export."""

from dataclasses import replace
from itertools import count

from keepyard.features.docket.db import adjudications, observations
from keepyard.features.docket.db.observations import Match
from keepyard.features.docket.deciding import as_decision
from keepyard.features.docket.reviewing import shown
from keepyard.operations.common.services import Context
from keepyard.operations.leaving.export import EXPORT_PARTS, ExportPart, Rows, readable

_BATCH = 500


def _observations(context: Context) -> Rows:
    for record in readable(context):
        match = Match(record.id, context.user.id)
        while True:
            with context.database.read() as connection:
                rows = observations.by_user(connection, match, context.user.id)
            if not rows:
                break
            yield from ({"vault": record.full_name} | shown(row, whole=True).wire() for row in rows)
            match = replace(match, before=rows[-1].recorded_at, before_id=rows[-1].id)


def _decisions(context: Context) -> Rows:
    for record in readable(context):
        for offset in count(0, _BATCH):
            with context.database.read() as connection:
                found, _ = adjudications.find(connection, record.id, context.user.id, offset=offset, limit=_BATCH)
            if not found:
                break
            own = (each for each in found if each.row.user_id == context.user.id)
            yield from ({"vault": record.full_name} | as_decision(each).wire() for each in own)


PARTS = EXPORT_PARTS(
    ExportPart("observations", "What you and your agents recorded in dockets", _observations),
    ExportPart("decisions", "Your decisions about observations", _decisions),
)
