"""How to connect a client, and making a token for one."""

import json
from datetime import timedelta
from typing import Any

from litestar import Response

from keepyard.errors import Invalid
from keepyard.http.requests import origin_of
from keepyard.operations.admin.tokens import CreatedToken, create_token
from keepyard.operations.common.operation import ALL_TOOLSETS, OPERATIONS
from keepyard.operations.common.services import Context
from keepyard.web.page import Visit, page

_LIFETIMES = {"7": "In a week", "30": "In 30 days", "90": "In 90 days", "365": "In a year"}


def wired(context: Context, toolsets: tuple[str, ...]) -> list[str]:
    """Those of the toolsets in which this server has a tool."""
    return [name for name in toolsets if any(each.toolset == name for each in context.wiring[OPERATIONS])]


def _snippets(address: str, secret: str | None) -> list[tuple[str, str, str]]:
    """For each client: its name, where the text goes, and the text. Without a token, a client signs in by OAuth."""
    headers = {"headers": {"Authorization": f"Bearer {secret}"}} if secret else {}
    flag = f' --header "Authorization: Bearer {secret}"' if secret else ""
    cursor = {"mcpServers": {"keepyard": {"url": address, **headers}}}
    code = {"servers": {"keepyard": {"type": "http", "url": address, **headers}}}
    local = [
        ("Claude Code", "Run this in a terminal.", f"claude mcp add --transport http keepyard {address}{flag}"),
        ("Cursor", "Put this in ~/.cursor/mcp.json.", json.dumps(cursor, indent=2)),
        ("VS Code", "Put this in your user profile’s mcp.json.", json.dumps(code, indent=2)),
    ]
    hosted = "Add a custom connector with this URL. It must be reachable from the internet, over HTTPS."
    return local if secret else [*local, ("claude.ai and ChatGPT", hosted, address)]


def _connect(visit: Visit, created: CreatedToken | None = None) -> Response[Any]:
    origin = origin_of(visit.request.scope)
    address = f"{origin}/mcp/{visit.context.user.name}"
    return visit.show(
        "connect.html",
        origin=origin,
        address=address,
        snippets=_snippets(address, created.token if created else None),
        created=created,
        toolsets=wired(visit.context, ALL_TOOLSETS),
        lifetimes=_LIFETIMES,
    )


@page("/connect")
def connect(visit: Visit) -> Response[Any]:
    return _connect(visit)


@page("/connect", "POST")
def create(visit: Visit) -> Response[Any]:
    days, toolsets, folders = visit.field("days"), visit.fields.get("toolset", []), visit.field("folders").strip()
    human, default = visit.field("kind") == "human", visit.field("default")
    if days and days not in _LIFETIMES:
        raise Invalid("That is not one of the lifetimes on offer.", "Choose one from the list.")
    created = visit.call(
        create_token,
        label=visit.field("label"),
        human=human,
        vaults=sorted(visit.fields.get("vault", []), key=lambda name: name != default) or None,
        read_only=bool(visit.field("read_only")),
        folders=[folder.strip() for folder in folders.split(",") if folder.strip()] if folders else None,
        # A person's own token keeps all of REST unless they change the ticks.
        toolsets=None if human and toolsets == ["core"] else toolsets,
        expires_at=visit.context.now() + timedelta(days=int(days)) if days else None,
    )
    return _connect(visit, created)
