"""The sidebar's entries. A module of the web app adds its own by listing them in `NAV`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

from keepyard.discovery import modules_of
from keepyard.operations.services import Context
from keepyard.vault.handle import Vault

Ask = Callable[[Context, Vault | None], int]


@dataclass(frozen=True, slots=True)
class Nav:
    label: str
    path: str
    """From the vault's page if the scope is `vault`, else from the server's root."""
    icon: str
    """An id in `static/icons.svg`."""
    order: int
    scope: Literal["vault", "user"] = "vault"
    shown: Ask | None = None
    """Whether to offer it. It is asked for every page, so it must be cheap."""
    count: Ask | None = None
    """A number to show beside it."""


@cache
def entries() -> list[Nav]:
    found = (entry for module in modules_of("keepyard.web") for entry in getattr(module, "NAV", ()))
    return sorted(found, key=lambda entry: entry.order)
