"""Where a visit starts."""

from typing import Any

from litestar import Response

from keepyard.index import browse
from keepyard.operations.admin.tokens import list_apps, list_tokens
from keepyard.operations.browse.folders import list_folder
from keepyard.operations.history.listing import history
from keepyard.operations.notes.listing import list_notes
from keepyard.web.html import url
from keepyard.web.navigation import Nav
from keepyard.web.page import VAULT, Visit, page

_RECENT, _BULK = 8, 30


@page("/")
def start(visit: Visit) -> Response[Any]:
    vault = visit.current_vault()
    return visit.go(url("v", vault.record.full_name) if vault else "/vaults")


@page(VAULT)
def home(visit: Visit) -> Response[Any]:
    latest: dict[str, Any] = {}
    for entry in visit.call(history, limit=30).items:
        # An import touches everything, so it says nothing about what people are working on.
        for file in entry.files[:_RECENT] if entry.file_count <= _BULK else ():
            latest.setdefault(file.path, entry)
    titles = visit.vault.index.ask(browse.titles, list(latest))
    credentials = [*visit.call(list_tokens).items, *visit.call(list_apps).items]
    return visit.show(
        "home.html",
        recent=[(path, title, latest[path]) for path, title in titles.items()][:_RECENT],
        notes=visit.call(list_notes, limit=1).total,
        top=visit.call(list_folder, limit=24),
        connected=any(each.last_used_at for each in credentials),
    )


HANDLERS = [start, home]
NAV = [Nav("Home", "", "home", 10)]
