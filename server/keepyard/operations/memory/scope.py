"""Which vaults feed a caller's agent when a call names none."""

from typing import Annotated

from pydantic import AfterValidator

from keepyard.access.names import split_vault_name
from keepyard.access.permissions import Access, is_default, reachable
from keepyard.db import accounts
from keepyard.db.vaults import Role, VaultRecord
from keepyard.errors import Invalid
from keepyard.operations.common.options import Option
from keepyard.operations.common.services import Context
from keepyard.operations.search.engine import worth_opening
from keepyard.vault.kinds import NOTES


def _full_name(text: str) -> str:
    try:
        return "/".join(split_vault_name(text))
    except Invalid:
        raise ValueError("each vault is named as owner/name") from None


_VaultNames = list[Annotated[str, AfterValidator(_full_name)]]

FOLLOWED = Option[list[str]](
    "followed_vaults",
    _VaultNames,
    [],
    "Vaults shared with you that feed your agents' context, as your own and your teams' do. Each is owner/name.",
    ("user",),
    lists_vaults=True,
)
MUTED = Option[list[str]](
    "muted_vaults",
    _VaultNames,
    [],
    "Your own or your teams' vaults that feed your agents only when a call or token names them. Each is owner/name.",
    ("user",),
    lists_vaults=True,
)


def feeding(context: Context) -> list[Access]:
    """The caller's default vault, then the others that they chose or belong to. Empty ones are left out.

    Anyone can grant a role to anyone, or to a team, so a grant alone never lets a vault speak to an agent. Ownership
    does: a person joins a team only by accepting, and a vault changes hands only when its new owner accepts it.
    """
    user, token = context.caller.user, context.caller.token
    if user is None:
        return []
    with context.database.read() as connection:
        readable = reachable(connection, context.caller)
        owners = {user.name, *accounts.teams_of(connection, user.id)}
    followed, muted = FOLLOWED.of(user.settings), MUTED.of(user.settings)

    def feeds(access: Access) -> bool:
        record = access.record
        if (token and token.vault_ids) or is_default(access) or record.full_name in followed:
            return True
        return _is_live(record) and record.owner in owners and record.full_name not in muted

    chosen = sorted(filter(feeds, readable), key=lambda access: not is_default(access))
    return list(worth_opening(context, chosen))


def team_vaults(context: Context) -> list[str]:
    """Where the caller can remember something so that it feeds their colleagues' agents. Empty ones count."""
    user = context.caller.user
    if user is None or context.caller.read_only:
        return []
    with context.database.read() as connection:
        readable, teams = reachable(connection, context.caller), accounts.teams_of(connection, user.id)
    records = [access.record for access in readable if access.role >= Role.WRITER and access.record.owner in teams]
    return [each.full_name for each in records if _is_live(each) and each.full_name not in MUTED.of(user.settings)]


def _is_live(record: VaultRecord) -> bool:
    """A memory store belongs to the program that mounts it, and an archive is no longer kept true."""
    return record.kind == NOTES.name and not record.archived_at
