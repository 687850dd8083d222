"""Who wrote what, by the authenticated record. Content that has no record counts as a person's."""

from typing import Any

from keepyard.access.caller import Caller
from keepyard.db import audit
from keepyard.db.audit import Event
from keepyard.formats.text import timestamp
from keepyard.vault.store import Store

_LOOK_BACK = 200


def last_write(store: Store, path: str, blob: str | None) -> Event | None:
    """The record of the write that left `blob` at `path`. A `blob` of None asks who deleted it."""
    with store.database.read() as connection:
        writes = audit.writes_to(connection, store.id, path, 1)
    return writes[0][1] if writes and writes[0][0].blob_after == blob else None


def describe(event: Event | None) -> dict[str, Any]:
    if event is None:
        return {"kind": "human"}
    known = {"kind": event.actor, "user": event.user_name, "token": event.token_label, "at": timestamp(event.at)}
    return {key: value for key, value in known.items() if value}


def is_callers_own(store: Store, caller: Caller, path: str, blob: str, since: str | None = None) -> bool:
    """Whether no one but the caller's agents has written `path` since the caller's last `since`, or ever.

    A person's write is never an agent's own, even when they are the same user.
    """
    with store.database.read() as connection:
        writes = audit.writes_to(connection, store.id, path, _LOOK_BACK)
    explained: str | None = blob
    for change, event in writes:
        if change.blob_after != explained or event.user_id != caller.user_id:
            return False
        if event.action == since and event.actor in ("agent", caller.kind):
            return True
        if event.actor != "agent":
            return False
        if (explained := change.blob_before) is None:
            return True
    return False
