"""What an open page fetches when it hears of a change, where that is less than the whole page."""

from typing import Any

from litestar import Response

from keepyard.db import accounts
from keepyard.operations.memory.beliefs import last_writer
from keepyard.operations.notes.naming import path_now
from keepyard.paths import vault_path
from keepyard.web.live import versions
from keepyard.web.live.presence import Presence, others
from keepyard.web.page import VAULT, Visit, page


@page("/frame")
def frame(visit: Visit) -> Response[Any]:
    """The sidebar, with no page beside it."""
    return visit.show("base.html")


@page(f"{VAULT}/frame")
def vault_frame(visit: Visit) -> Response[Any]:
    return visit.show("base.html")


@page(VAULT + "/presence/{path}")
def presence(visit: Visit) -> Response[Any]:
    """For the editor: who else has the note open, and what became of it since `commit`, when it had `hash`."""
    vault, opened, base = visit.vault, vault_path(visit.params["path"]), visit.query("hash")
    path = path_now(vault, opened, visit.query("commit")) if base and not vault.read(opened) else opened
    seen = {"note": versions.settled(vault, versions.of_note(vault, path))}
    file, shared = vault.read(path), visit.context.services.part(Presence)
    there = others(shared.in_vault(vault.record.id), shared.note_key(path), visit.context.user.id)
    with visit.context.database.read() as connection:
        people = [(user.name, edits) for user_id, edits in there if (user := accounts.with_id(connection, user_id))]
    return visit.part(
        "presence_state.html",
        seen=seen | {"presence": versions.digest(there)},
        path=path,
        editors=sorted(name for name, edits in people if edits),
        readers=sorted(name for name, edits in people if not edits),
        is_moved=path != opened,
        is_deleted=bool(base and not file),
        writer=file and file.hash != base and last_writer(vault, file),
    )
