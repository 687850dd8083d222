"""Renaming a vault and giving it away, which only its owner does."""

from dataclasses import replace

from pydantic import Field

from keepyard.access.names import PERSONAL, checked_name, split_vault_name
from keepyard.access.permissions import current, holds
from keepyard.db import accounts, vaults
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.vaults import Role, VaultRecord
from keepyard.errors import Conflict, Forbidden, Invalid
from keepyard.operations.admin.authority import (
    account_named,
    acts_for,
    keeping_admins,
    open_offer,
    owner_of,
    principals,
    require_owner,
)
from keepyard.operations.admin.vault_creation import require_free
from keepyard.operations.admin.vaults import VaultDetails, details_of
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.options import OPTIONS
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault
from keepyard.vault.handle import Vault


class RenameVault(InVault):
    to: str = Field(description="The new name, without the owner.")


class TransferVault(InVault):
    to: str = Field(description="The user or team that is to own it. Naming its present owner withdraws an offer.")


@operation(Effect.MANAGE, "Rename a vault. Tokens follow it; URLs and git remotes with the old name stop working.")
def rename_vault(context: Context, vault: Vault, arguments: RenameVault) -> VaultDetails:
    owner, name = split_vault_name(arguments.to if "/" in arguments.to else f"{vault.record.owner}/{arguments.to}")
    if owner != vault.record.owner:
        raise Invalid("Renaming a vault does not change its owner.", "Transfer it instead.")
    with keeping_admins(context) as connection:
        record = current(connection, vault.access)
        require_owner(context, connection, record, "rename it")
        if name != record.name:
            _move(context, connection, record, "rename_vault", owner_of(connection, record), name)
        return details_of(connection, replace(vault.access, record=current(connection, vault.access)))


@operation(
    Effect.MANAGE,
    "As its owner, move a vault to yourself or a team that you lead, or offer it to another of its admins, "
    "who accepts with the same call. No team gains a grant.",
)
def transfer_vault(context: Context, vault: Vault, arguments: TransferVault) -> VaultDetails:
    to = checked_name(arguments.to, "user or team")
    with keeping_admins(context) as connection:
        record, is_mine = current(connection, vault.access), acts_for(context, connection, to)
        offered = open_offer(connection, record)
        if not (is_mine and offered and offered.name == to):
            require_owner(context, connection, record, "give it away")
        if to == record.owner:
            if record.offered_to:
                vaults.change(connection, record.id, offered_to=None, offered_by=None)
                context.audit(connection, "withdraw_offer", record.id)
        elif is_mine:
            _hand_over(context, connection, record, account_named(connection, to))
        else:
            _offer(context, connection, record, to)
        return details_of(connection, replace(vault.access, record=current(connection, vault.access)))


def _offer(context: Context, connection: Connection, record: VaultRecord, to: str) -> None:
    """The other side has to accept: the vault will use their quota, and a clash of names would reveal one of theirs."""
    _require_movable(connection, record)
    taker = accounts.named(connection, to)
    if not taker or not any(holds(connection, user, record.id, Role.ADMIN) for user in principals(connection, taker)):
        raise Forbidden(
            "A vault can be offered only to one of its admins, or to a team that one of them leads.",
            "Grant that person the admin role first.",
        )
    vaults.change(connection, record.id, offered_to=taker.id, offered_by=context.user.id)
    context.audit(connection, "offer_vault", record.id, to=taker.name)


def _hand_over(context: Context, connection: Connection, record: VaultRecord, owner: Account) -> None:
    _move(context, connection, record, "transfer_vault", owner, record.name)
    vaults.change(connection, record.id, offered_to=None, offered_by=None)
    if owner.kind == "user":
        vaults.set_grant(connection, record.id, owner.id, Role.ADMIN)
    elif any(user.id == record.owner_id for user in principals(connection, owner)):
        # They are its admin through the team now. A grant of their own would keep them one after they had left it.
        vaults.set_grant(connection, record.id, record.owner_id, None)


def _move(context: Context, connection: Connection, old: VaultRecord, action: str, owner: Account, name: str) -> None:
    _require_movable(connection, old)
    require_free(connection, owner, name)
    give_name(context, connection, old, action, owner, name)


def give_name(
    context: Context, connection: Connection, old: VaultRecord, action: str, owner: Account, name: str
) -> None:
    """Put the vault under this owner and name, also in the settings of those who follow it or have muted it."""
    _rename_in_settings(context, connection, old, f"{owner.name}/{name}")
    vaults.change(connection, old.id, owner_id=owner.id, name=name)
    context.audit(connection, action, old.id, was=old.full_name, to=f"{owner.name}/{name}")


def _rename_in_settings(context: Context, connection: Connection, old: VaultRecord, new: str) -> None:
    """Or a muted vault would feed agents again. Someone who cannot read it must not learn its new name."""
    lists = [option.name for option in context.wiring[OPTIONS] if option.lists_vaults]
    for user in accounts.every(connection, "user"):
        renamed = {
            key: [new if each == old.full_name else each for each in user.settings[key]]
            for key in lists
            if old.full_name in user.settings.get(key, ())
        }
        if renamed and holds(connection, user, old.id, Role.READER):
            accounts.change(connection, user.id, settings=user.settings | renamed)


def _require_movable(connection: Connection, record: VaultRecord) -> None:
    owner = owner_of(connection, record)
    if record.name == PERSONAL and owner.kind == "user" and not owner.deleted_at:
        remedy = "Grant a role on it, or push its history to a new vault."
        raise Conflict(f"{record.full_name} is its user's default vault, so it keeps its name.", remedy)
