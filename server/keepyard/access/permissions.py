"""Which vaults a caller reaches, and in what role. A vault's record comes from here or not at all."""

from collections.abc import Iterable
from dataclasses import dataclass

from keepyard.access.caller import Caller
from keepyard.access.names import PERSONAL, split_vault_name
from keepyard.db import accounts, vaults
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.vaults import Role, VaultRecord
from keepyard.errors import Forbidden, Invalid, NotFound, quoted
from keepyard.paths import is_under

_WHERE_TO_LOOK = {
    "shell": "See `keepyard vault list`.",
    "mcp": "Pass one of the names that list_vaults gives.",
    "rest": "GET /api/v1/vaults lists those that you can.",
}


@dataclass(frozen=True, slots=True)
class Access:
    """Proof that a caller may read a vault."""

    caller: Caller
    record: VaultRecord
    role: Role
    """The user's role. The token may narrow it further, which `require` checks."""

    def require(self, role: Role) -> None:
        name = self.record.full_name
        if self.role < role:
            raise Forbidden(
                f"You are a {self.role} of {name}, and this needs the {role} role.",
                "Ask one of its admins.",
                "missing_role",
            )
        if role is Role.WRITER and self.caller.read_only:
            raise Forbidden("This token is read-only.", "Use a token that may write.", "read_only_token")
        if role is Role.WRITER and self.record.archived_at:
            raise Forbidden(
                f"The vault {name} is archived, so it can only be read.", "Ask one of its admins.", "archived"
            )

    def require_write(self, paths: Iterable[str]) -> None:
        self.require(Role.WRITER)
        folders = self.caller.token.folders if self.caller.token else []
        for path in paths if folders else ():
            if not any(is_under(path, folder) for folder in folders):
                allowed = ", ".join(quoted(f"{folder}/") for folder in folders)
                raise Forbidden(
                    f"This token may not change {quoted(path)}.", f"Write under {allowed}.", "outside_folders"
                )


def reachable(connection: Connection, caller: Caller) -> list[Access]:
    """Every vault that the caller may read, by name."""
    if caller.user is None:
        return [Access(caller, record, Role.ADMIN) for record in vaults.every(connection)]
    return _within_token(caller, vaults.granted(connection, caller.user.id))


def reach(connection: Connection, caller: Caller, name: str | None) -> Access:
    """The named vault, or the caller's default. One that they may not read fails exactly as an absent one does."""
    name = name or caller.default_vault
    if caller.user is None:
        if not name:
            raise Invalid("No vault was named.", "Give one as owner/name.")
        record = vaults.named(connection, *split_vault_name(name))
        found = [Access(caller, record, Role.ADMIN)] if record else []
    elif not name and caller.token and caller.token.vault_ids:
        found = _within_token(caller, vaults.granted(connection, caller.user.id, vault_id=caller.token.vault_ids[0]))
    else:
        found = _within_token(caller, vaults.granted(connection, caller.user.id, name=_full_name(caller, name)))
    if found:
        return found[0]
    raise no_vault(caller, name)


def no_vault(caller: Caller, name: str | None) -> NotFound:
    remedy = _WHERE_TO_LOOK.get(caller.channel, "Check its name, or ask one of its admins for access.")
    if name:
        return NotFound(f"There is no vault {quoted(name)} that you can read.", remedy, "unknown_vault")
    return NotFound("Your default vault is gone, or you can no longer read it.", remedy, "unknown_vault")


def current(connection: Connection, access: Access) -> VaultRecord:
    """The record as it is now. The vault may have changed hands, or been deleted, while a call waited for its turn."""
    if record := vaults.with_id(connection, access.record.id):
        return record
    raise no_vault(access.caller, access.record.full_name)


def require_undeleted(connection: Connection, access: Access) -> None:
    if not vaults.is_live(connection, access.record.id):
        raise no_vault(access.caller, access.record.full_name)


def reach_id(connection: Connection, caller: Caller, vault_id: str) -> Access | None:
    """The vault that another record points to, if the caller may read it."""
    if caller.user is None:
        record = vaults.with_id(connection, vault_id)
        return Access(caller, record, Role.ADMIN) if record else None
    return next(iter(_within_token(caller, vaults.granted(connection, caller.user.id, vault_id=vault_id))), None)


def holds(connection: Connection, user: Account, vault_id: str, role: Role) -> bool:
    """Whether a user who is not the caller could use this role now."""
    found = vaults.granted(connection, user.id, vault_id=vault_id)
    return not user.disabled_at and any(held >= role for _, held in found)


def why_suspended(connection: Connection, vault_id: str, set_by: str | None) -> str | None:
    """A mirror or a webhook sends to a place that one admin chose, so it runs only for as long as they are one."""
    user = accounts.with_id(connection, set_by) if set_by else None
    if user is None or holds(connection, user, vault_id, Role.ADMIN):
        return None
    return f"Nothing is sent, because {user.name} set this up and is now disabled or no admin of the vault."


def aimed_at(connection: Connection, caller: Caller, name: str | None) -> str | None:
    """The id of the vault that a refused call named, for that vault's audit trail. Never tell it to the caller."""
    name = name or caller.default_vault
    if not name and caller.token and caller.token.vault_ids:
        return caller.token.vault_ids[0]
    try:
        record = vaults.named(connection, *_full_name(caller, name))
    except Invalid:
        return None
    return record.id if record else None


def is_default(access: Access) -> bool:
    caller, record = access.caller, access.record
    if caller.default_vault:
        return record.full_name == caller.default_vault
    if caller.token and caller.token.vault_ids:
        return record.id == caller.token.vault_ids[0]
    return (record.owner_id, record.name) == (caller.user_id, PERSONAL)


def _full_name(caller: Caller, name: str | None) -> tuple[str, str]:
    if caller.user and "/" not in (name or ""):
        name = f"{caller.user.name}/{name or PERSONAL}"
    return split_vault_name(name or "")


def _within_token(caller: Caller, granted: list[tuple[VaultRecord, Role]]) -> list[Access]:
    only = caller.token.vault_ids if caller.token else []
    return [Access(caller, record, role) for record, role in granted if not only or record.id in only]
