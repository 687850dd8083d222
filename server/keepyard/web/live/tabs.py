"""One open page, as its worker knows it."""

import asyncio
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Annotated

from pydantic import BaseModel, Field

from keepyard.access.caller import Caller
from keepyard.access.permissions import Access
from keepyard.web.live.versions import Topic


class Ending(IntEnum):
    """The codes with which a socket is closed. `static/live.js` says to the person what each means."""

    BAD_REPORT = 4400
    SIGNED_OUT = 4401
    NO_VAULT = 4404
    TOO_MANY = 4429
    TRY_LATER = 1013


class Report(BaseModel):
    """What a page shows. It sends one when it connects, and another after each refresh."""

    csrf: str
    vault: str | None = None
    path: str | None = None
    """The note that it has open."""
    editing: bool = False
    seen: dict[Topic, Annotated[str, Field(max_length=64)]] = {}
    """The version of each topic that it follows. A topic is taken out once the page has been told that it changed, so a
    page is told no faster than it refreshes."""


@dataclass(eq=False, slots=True)
class Tab:
    caller: Caller
    report: Report | None = None
    reached: dict[str, Access] | None = None
    """The person's vaults by name, at the last check. Only a new check allows anything to be sent."""
    examined: str | None = None
    """The vault's commit against which this report's note and files were last compared."""
    outbox: asyncio.Queue[list[Topic] | Ending] = field(default_factory=asyncio.Queue)

    @property
    def access(self) -> Access | None:
        return self.reached.get(self.report.vault or "") if self.reached and self.report else None
