"""Where a person can go. The sidebar, its menus and the switcher's commands all read this one list."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from keepyard.extensions import ExtensionPoint
from keepyard.operations.admin.vaults import summary_of
from keepyard.operations.common.services import Context
from keepyard.vault.handle import Vault
from keepyard.web.html import url

Ask = Callable[[Context, Vault | None], int]
Place = Literal["sidebar", "more", "vault menu", "person menu", "switcher"]


@dataclass(frozen=True, slots=True)
class Nav:
    label: str
    path: str
    """From the vault's page if the scope is `vault`, else from the server's root."""
    icon: str
    """An id in `static/icons.svg`."""
    scope: Literal["vault", "user"] = "vault"
    place: Place = "more"
    """The sidebar itself is full. The switcher offers every entry, wherever else it stands."""
    shown: Ask | None = None
    """Whether this person may go there. It is asked for every page, so it must be cheap, as must the next two."""
    used: Ask | None = None
    """Whether the vault uses it. Until it does, only the switcher offers it."""
    count: Ask | None = None
    """A number to show beside it."""
    words: str = ""
    """Other words by which the switcher finds it."""
    press: str = ""
    """For a command that leads to no page: a selector of the control in `base.html` that it presses."""

    def href(self, vault: Vault | None) -> str:
        return (url("v", vault.record.full_name) if vault and self.scope == "vault" else "") + self.path


NAV = ExtensionPoint[Nav]()


@dataclass(frozen=True, slots=True)
class Link:
    entry: Nav
    href: str
    current: bool
    count: int


def may_write(_: Context, vault: Vault | None) -> bool:
    return vault is not None and summary_of(vault.access).writable


def offered(context: Context, vault: Vault | None) -> Iterator[Nav]:
    for entry in context.wiring[NAV]:
        if (vault or entry.scope == "user") and (entry.shown is None or entry.shown(context, vault)):
            yield entry


def links(context: Context, vault: Vault | None, page: str) -> list[Link]:
    """What the sidebar and its menus show on the page at this path."""
    hrefs = {entry: entry.href(vault) for entry in offered(context, vault) if entry.place != "switcher"}
    above = [href for entry, href in hrefs.items() if page == href or (entry.path and page.startswith(f"{href}/"))]
    current = max(above, key=len, default=None)
    return [
        Link(entry, href, href == current, entry.count(context, vault) if entry.count else 0)
        for entry, href in hrefs.items()
        if href == current or entry.used is None or entry.used(context, vault)
    ]
