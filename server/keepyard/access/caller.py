"""The authenticated party behind one request."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

from keepyard.db.accounts import Account
from keepyard.db.audit import Event
from keepyard.db.tokens import Token

Channel = Literal["mcp", "rest", "web", "git", "stores", "shell", "disk"]


def new_request_id() -> str:
    return f"req_{secrets.token_hex(8)}"


class Consent(NamedTuple):
    vault_id: str
    files: frozenset[tuple[str, str | None, str | None]]
    """What the person saw. Empty if they approved a call, whose output they could not see."""


@dataclass(frozen=True, slots=True)
class Caller:
    """A user with a token, a user signed in to the web app, or the server's shell."""

    user: Account | None
    """None only for the shell and for edits found on disk."""
    token: Token | None
    channel: Channel
    client: str | None = None
    """Self-reported, so for display only."""
    request_id: str = field(default_factory=new_request_id)
    session: str | None = field(default=None, repr=False)
    """The hash of a browser's session secret."""
    reason: str | None = None
    """Why they make this change, for the commit's subject."""
    consent: Consent | None = None
    """What a person has approved, which does not ask again."""
    purges_at_start: tuple[str, int] | None = None
    """A vault's id, and how often it had been purged when a slow call began."""
    committed: list[tuple[str, str]] | None = None
    """If it is a list, the gate adds the vault's id and the path of each file that this caller changes."""
    before_write: Callable[[], None] | None = None
    """Runs before a change that the gate does not check, such as one to the records, and raises to stop it."""
    default_vault: str | None = None
    """The vault that this request means where it names none, in place of the token's. It grants nothing."""

    @classmethod
    def shell(cls) -> "Caller":
        return cls(None, None, "shell")

    @property
    def is_shell(self) -> bool:
        return self.user is None

    @property
    def is_agent(self) -> bool:
        return self.token is not None and self.token.kind == "agent"

    @property
    def kind(self) -> Literal["agent", "human"]:
        return "agent" if self.is_agent else "human"

    @property
    def user_id(self) -> str | None:
        return self.user.id if self.user else None

    @property
    def read_only(self) -> bool:
        return self.token is not None and self.token.read_only

    @property
    def narrowed(self) -> bool:
        """Whether the token has fewer rights than its user."""
        token = self.token
        return token is not None and bool(token.vault_ids or token.folders or token.read_only)

    def event(
        self,
        at: datetime,
        action: str,
        vault_id: str | None = None,
        *,
        outcome: str = "ok",
        commit: str | None = None,
        detail: dict[str, Any] | None = None,
    ) -> Event:
        """The audit row for something that this caller did."""
        return Event(
            at=at,
            action=action,
            outcome=outcome,
            actor=self.kind,
            user_id=self.user_id,
            user_name=self.user.name if self.user else None,
            token_id=self.token.id if self.token else None,
            token_label=self.token.label if self.token else None,
            channel=self.channel,
            client=self.client,
            request_id=self.request_id,
            vault_id=vault_id,
            commit_id=commit,
            detail=detail or {},
        )


def one_line(text: str, limit: int = 100) -> str:
    """Self-reported text made fit for a commit trailer, a header or a log."""
    if not (text := text[: limit * 4]).isprintable():
        text = "".join(c if c.isprintable() else " " for c in text)
    return " ".join(text.split())[:limit].strip()
