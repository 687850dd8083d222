"""The audit rows that say who made a vault's commits."""

from dataclasses import replace

from sqlalchemy import Connection, bindparam, select

from keepyard.db import purges
from keepyard.db.audit import Event, audit

_FIELDS = list(Event.__dataclass_fields__)
_SINCE = (
    select(audit.c.id, *(audit.c[name] for name in _FIELDS))
    .where(audit.c.vault_id == bindparam("vault"), audit.c.id > bindparam("after"))
    .where(audit.c.commit_id.is_not(None), audit.c.outcome == "ok")
    .order_by(audit.c.id)
)


def since(connection: Connection, vault_id: str, after: int) -> list[tuple[int, Event]]:
    """The rows after the one numbered `after`, oldest first, with the ids that their commits have after any purge.

    The vault's lock keeps their numbers in order.
    """
    rows = connection.execute(_SINCE, {"vault": vault_id, "after": after})
    events = [(number, Event(**dict(zip(_FIELDS, rest, strict=True)))) for number, *rest in rows]
    renamed = purges.commit_map(connection, vault_id) if events else {}
    return [(number, _followed(event, renamed)) for number, event in events] if renamed else events


def _followed(event: Event, renamed: dict[str, str]) -> Event:
    detail = dict(event.detail)
    if old := detail.get("old"):
        detail["old"] = renamed.get(old, old)
    if undone := detail.get("undone"):
        detail["undone"] = [renamed.get(commit, commit) for commit in undone]
    return replace(event, commit_id=renamed.get(event.commit_id or "", event.commit_id), detail=detail)
