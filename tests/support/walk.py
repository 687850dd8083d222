"""What the files in tests/access/samples give to the test that tries every operation and route as every caller.

Each file there may define:

SAMPLES   From an operation's name to arguments with which it works, by their wire names, or to a function from a
          `Scene` to such arguments. The walk adds `vault`. A function runs afresh before each call that should be let
          through, and may create what it needs as `scene.owner` (a person) or `scene.agent`. Routes in a `ROUTES` table
          are covered by their operation's sample.
REQUESTS  A `Request` for each method of any other route. One that is left out must need a session, and is tried
          with made-up values.
SHELL_ONLY  The operations that only the server's shell may call.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from support.yard import Client, Yard

VAULT = "alice/hideout"
NOTE = "drafts/plan.md"
"""It exists in `VAULT`. Tokens that are narrowed to a folder may write under `drafts/`, or else under `elsewhere/`."""
SECRET = "xyzzyplugh"
"""It is in that note's title and text, and must never reach someone who cannot read the vault."""


@dataclass
class Scene:
    yard: Yard
    owner: Client
    """Alice in person. Her default vault is her personal one, so pass `vault=VAULT`."""
    agent: Client
    """An agent of alice with every toolset, whose default vault is `VAULT`."""
    count: int = 0

    def fresh(self, stem="new"):
        """A name that has not been used."""
        self.count += 1
        return f"{stem}{self.count}"

    def note(self):
        """A new note in `VAULT`, as its `path`, `hash` and `commit`."""
        path = f"drafts/{self.fresh()}.md"
        return {"path": path, **self.agent("write_note", path=path, content=f"# {SECRET}\n")}


@dataclass
class Request:
    method: str
    url: str | Callable[[Scene], str]
    needs: Literal["nothing", "user", "reader", "writer", "admin"]
    """`nothing` is open to all, and `user` to anyone signed in. The others are roles on the vault that `url` names."""
    auth: Literal["bearer", "basic", "key", "session"] = "bearer"
    """`key` is X-Api-Key. With `session`, a POST is sent as a form, with its CSRF token."""
    body: dict[str, Any] | bytes | None = None
    headers: dict[str, str] = field(default_factory=dict)
