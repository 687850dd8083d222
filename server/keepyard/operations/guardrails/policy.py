"""Which of an agent's effects run, which ask, and which are refused for now."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, Field

from keepyard.access.permissions import Access, holds
from keepyard.db import accounts, approvals
from keepyard.db.approvals import Standing
from keepyard.db.engine import Connection
from keepyard.db.vaults import Role
from keepyard.errors import Forbidden, quoted
from keepyard.operations.common.options import Option
from keepyard.operations.guardrails.effects import EFFECTS, INSTRUCT, is_hidden
from keepyard.vault.storage import Storage

PRESETS = {"permissive": (), "balanced": ("move", "delete", "run"), "restrictive": tuple(EFFECTS)}
HIDDEN = "is hidden, and hidden files can make programs run on people's machines"


def _checked(policy: str) -> str:
    words = list(dict.fromkeys(policy.lower().replace(",", " ").split()))
    if not words or not set(words) <= {*PRESETS, *EFFECTS}:
        raise ValueError(f"must be {', '.join(PRESETS)}, or a list of the effects that ask: {', '.join(EFFECTS)}")
    return ",".join(words)


Policy = Annotated[str, AfterValidator(_checked)]

APPROVALS: Option[str] = Option(
    "approvals",
    Policy,
    "permissive",
    f"Which of an agent's effects ask a person: {', '.join(PRESETS)}, or a list from {', '.join(EFFECTS)}.",
)
PARANOID = Option(
    "paranoid",
    bool,
    False,
    "Ask about all that an agent does but read and observe.",
    ("vault", "user"),
    label="Paranoid mode",
)
TIMEOUT: Option[float | None] = Option(
    "approval_timeout_minutes",
    Annotated[float, Field(ge=0, le=525_600)] | None,
    None,
    "Minutes until an unanswered request is denied. 0 waits forever. Default: the server's setting.",
)


@dataclass(frozen=True, slots=True)
class Question:
    effects: list[str]
    why: str


def asking(policy: str | None) -> set[str]:
    return {effect for word in policy.split(",") for effect in PRESETS.get(word, (word,))} if policy else set()


def is_paranoid(access: Access) -> bool:
    user = access.caller.user
    return PARANOID.of(access.record.settings) or bool(user and PARANOID.of(user.settings))


def standing_now(connection: Connection, vault_id: str, now: datetime) -> list[Standing]:
    """An approval for a while lapses with its giver's right to approve. A denial stays, since it opens nothing."""

    def stands(decision: Standing) -> bool:
        giver = accounts.named(connection, decision.decided_by or "") if decision.allow else None
        return giver is None or holds(connection, giver, vault_id, Role.WRITER)

    return list(filter(stands, approvals.standing(connection, vault_id, now)))


def question_for(storage: Storage, access: Access, effects: Mapping[str, str]) -> Question | None:
    """What to ask before an agent has these effects, if anything. Raises if a person has denied one for a while."""
    token = access.caller.token
    assert token
    with storage.database.read() as connection:
        own, allowed, denied = approvals.rules_for(connection, token.id, storage.id, storage.clock())
        if allowed:
            standing = standing_now(connection, storage.id, storage.clock())
            allowed &= {each.effect for each in standing if each.token_id == token.id}
    if refused := next((effect for effect in effects if effect in denied), None):
        reason = f" Their reason: {quoted(denied[refused] or '', 1000)}." if denied[refused] else ""
        message = f"A person has denied this token the effect {refused} in this vault, for a while.{reason}"
        raise Forbidden(message, "Do other work, or ask them.", "denied_by_person")
    if is_paranoid(access):
        return Question(list(effects), "Paranoid mode is on, so all that an agent does needs approval.")
    policy = asking(APPROVALS.of(access.record.settings)) | asking(own)
    asked = [effect for effect in effects if effect == INSTRUCT or effect in policy - allowed]
    if INSTRUCT in asked:
        path = effects[INSTRUCT]
        does = HIDDEN if is_hidden(path) else "instructs or configures agents"
        return Question(asked, f"{quoted(path)} {does}, so it needs approval.")
    if asked:
        return Question(asked, f"This token needs approval to {' and '.join(EFFECTS[each] for each in asked)} here.")
    return None
