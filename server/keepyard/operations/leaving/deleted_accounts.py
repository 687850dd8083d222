"""Deleting a user, which the shell can undo for 30 days, and deleting an empty team."""

import threading
from dataclasses import asdict, replace
from itertools import count
from typing import Any

from pydantic import BaseModel, Field

from keepyard.access.credentials import secret_hash
from keepyard.access.names import NO_MAIL, checked_name
from keepyard.db import account_erasure, accounts, approvals, mirrors, purges, sign_in, vaults
from keepyard.db.accounts import Account, TeamRole
from keepyard.db.approvals import PENDING
from keepyard.db.engine import Connection
from keepyard.db.vaults import Role, VaultRecord
from keepyard.errors import Conflict, Forbidden, Invalid, NotFound, quoted
from keepyard.operations.admin.authority import account_named, is_server_admin, leads
from keepyard.operations.admin.ownership import give_name
from keepyard.operations.admin.proof import require_proof
from keepyard.operations.admin.teams import WhichTeam, set_member
from keepyard.operations.admin.vault_removal import without_writers
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context, Services
from keepyard.operations.common.shapes import Arguments, Result, Timestamp
from keepyard.operations.leaving.deleted_vaults import RESTORABLE_FOR, bring_back, restorable, set_aside
from keepyard.operations.leaving.succession import leaver, plan_for
from keepyard.operations.leaving.summary import WhoLeaves, is_from, is_last_server_admin
from keepyard.operations.memory.scope import FOLLOWED, MUTED


class DeleteUser(WhoLeaves):
    confirm: str = Field(description="The user's name again.")
    password: str | None = Field(None, description="Yours, if the account is your own.")


class RestoreUser(Arguments):
    user: str


class DeletedUser(Result):
    name: str
    restorable_until: Timestamp


class RestoredUser(Result):
    name: str
    vaults: list[str]
    teams: list[str]


class DeletedTeam(Result):
    name: str


class _HandedOver(BaseModel):
    name: str
    heir: str
    grant: Role | None
    """What the heir had before."""


class _Undo(BaseModel):
    """Stored with a deleted user. Vaults, teams and people are named by id."""

    admin: bool
    disabled: bool
    settings: dict[str, Any]
    teams: dict[str, TeamRole]
    grants: dict[str, Role]
    deleted: list[str] = []
    handed_over: dict[str, _HandedOver] = {}
    promoted: dict[str, str] = {}


@operation(
    Effect.MANAGE,
    "Delete your account or, as a server admin, someone's. Vaults that no one else uses are deleted. "
    "You hand your shared ones over; someone else's stay as they are.",
)
def delete_user(context: Context, arguments: DeleteUser) -> DeletedUser:
    with context.database.read() as connection:
        user = leaver(context, connection, arguments.user)
        owned = [each.id for each in plan_for(context, connection, user, arguments.heirs).vaults]
    if arguments.confirm.strip().lower() != user.name:
        raise Invalid("That is not the account's name.", f"Type {user.name} to go ahead.").about("confirm")
    if user.id == context.caller.user_id:
        require_proof(context, arguments.password)
    with without_writers(context.services, *owned) as fences, context.database.write(*fences) as connection:
        accounts.serialise(connection)
        _delete(context, connection, leaver(context, connection, user.name), arguments.heirs)
    purges.empty_log(context.database)
    return DeletedUser(name=user.name, restorable_until=context.now() + RESTORABLE_FOR)


@operation(Effect.MANAGE, "Undo a user's deletion. Their password, address, tokens and sign-ins stay erased.")
def restore_user(context: Context, arguments: RestoreUser) -> RestoredUser:
    if not context.caller.is_shell:
        raise Forbidden("Only the server's shell can restore an account.", "Ask the server's operator.")
    with context.database.write() as connection:
        accounts.serialise(connection)
        user = accounts.named(connection, checked_name(arguments.user, "user"))
        if not (user and user.deleted_at):
            raise NotFound(f"There is no deleted user {quoted(arguments.user)}.", "Check the name.")
        if not user.undo or user.deleted_at + RESTORABLE_FOR <= context.now():
            raise Conflict(f"{user.name} was deleted more than 30 days ago.", "Add them again under another name.")
        _restore(context, connection, user, _Undo.model_validate(user.undo))
        owned = [record.full_name for record in vaults.every(connection) if record.owner_id == user.id]
        return RestoredUser(name=user.name, vaults=owned, teams=list(accounts.teams_of(connection, user.id)))


@operation(Effect.MANAGE, "Delete a team that has no vaults and no other members. For its admin, or a server admin.")
def delete_team(context: Context, arguments: WhichTeam) -> DeletedTeam:
    with context.database.write() as connection:
        accounts.serialise(connection)
        name = checked_name(arguments.team, "team")
        if not (leads(context, connection, name) or is_server_admin(context)):
            raise Forbidden("Only a team's admin, or a server admin, can delete it.", "Ask one.")
        team = account_named(connection, name, "team")
        if any(member.id != context.caller.user_id for member, _ in accounts.members(connection, team.id)):
            raise Conflict(f"The team {name} still has members.", "They have to leave, or be removed, first.")
        if any(record.owner_id == team.id for record in vaults.every(connection, deleted_too=True)):
            remedy = "Give them away, or delete them. A deleted vault counts until it is erased."
            raise Conflict(f"The team {name} still owns vaults.", remedy)
        account_erasure.remove_team(connection, team.id)
        context.audit(connection, "delete_team", team=name)
    return DeletedTeam(name=name)


def forget_expired(services: Services, stop: threading.Event) -> None:
    """Drop what would have restored the users who were deleted too long ago."""
    with services.database.read() as connection:
        expired = accounts.with_undo(connection, services.clock() - RESTORABLE_FOR)
    for user_id in expired:
        with services.database.write() as connection:
            accounts.change(connection, user_id, undo=None)


def _delete(context: Context, connection: Connection, user: Account, heirs: dict[str, str]) -> None:
    if is_last_server_admin(connection, user):
        raise Conflict("That would leave the server with no admin.", "Make another admin first.")
    plan, now, teams = plan_for(context, connection, user, heirs), context.now(), accounts.teams_of(connection, user.id)
    undo = _Undo(
        admin=user.is_admin,
        disabled=user.disabled_at is not None,
        settings=user.settings,
        teams={account_named(connection, name).id: role for name, role in teams.items()},
        grants=vaults.grants_to(connection, user.id),
    )
    records = {record.id: record for record in vaults.every(connection)}
    for vault in plan.vaults:
        if vault.heir:
            undo.handed_over[vault.id] = _hand_over(context, connection, records[vault.id], vault.heir.name)
        else:
            set_aside(context, connection, records[vault.id], now)
            undo.deleted.append(vault.id)
    for record in plan.staying:
        vaults.change(connection, record.id, offered_to=None, offered_by=None)
    for team in plan.teams:
        if team.heir:
            set_member(context, connection, account_named(connection, team.name), team.heir, "admin")
            undo.promoted[team.id] = team.heir.id
    for approval in approvals.in_vaults(connection, records, [PENDING]):
        if is_from(approval, user):
            reason = "The account that asked was deleted."
            approvals.change(connection, approval.id, PENDING, status="failed", decided_at=now, reason=reason)
    mirrors.forget_credentials(connection, user.id)
    sign_in.clear_attempts(connection, secret_hash(user.name))
    account_erasure.reduce_to_name(connection, user, now, undo.model_dump(mode="json"))
    context.audit(connection, "delete_user", user=user.name)


def _hand_over(context: Context, connection: Connection, record: VaultRecord, to: str) -> _HandedOver:
    heir = account_named(connection, to)
    before = _HandedOver(name=record.name, heir=heir.id, grant=vaults.grants_to(connection, heir.id).get(record.id))
    name = _free_name(connection, heir, record)
    _move(context, connection, record, heir, name)
    # A person's own vaults feed their agents, and the heir has not agreed to that unless they followed this one.
    if record.full_name not in FOLLOWED.of(heir.settings):
        _set_muted(connection, heir, f"{heir.name}/{name}", muted=True)
    return before


def _set_muted(connection: Connection, user: Account, vault: str, *, muted: bool) -> None:
    names = [each for each in MUTED.of(user.settings) if each != vault] + [vault] * muted
    accounts.change(connection, user.id, settings=user.settings | {MUTED.name: names})


def _free_name(connection: Connection, heir: Account, record: VaultRecord) -> str:
    """It starts with the old owner's name, since the heir has not accepted it.

    Its own name could be one that the heir's agents are set to use, and a clash would reveal one of the heir's vaults.
    """
    stem = f"{record.owner}-{record.name}"[:56].rstrip(".-")
    longer = (f"{stem}-{number}" if number > 1 or stem.endswith(".git") else stem for number in count(1))
    return next(name for name in longer if not vaults.named(connection, heir.name, name))


def _move(context: Context, connection: Connection, record: VaultRecord, owner: Account, name: str) -> None:
    vaults.change(connection, record.id, offered_to=None, offered_by=None)
    vaults.set_grant(connection, record.id, owner.id, Role.ADMIN)
    give_name(context, connection, record, "transfer_vault", owner, name)


def _restore(context: Context, connection: Connection, user: Account, undo: _Undo) -> None:
    # A request that was under way at the deletion may have stored a credential, which must not come to life.
    account_erasure.erase_references(connection, user.id)
    again = Account(user.id, user.name, user.kind, user.created_at, email=user.name + NO_MAIL)
    disabled_at = user.disabled_at if undo.disabled else None
    again = replace(again, is_admin=undo.admin, settings=undo.settings, disabled_at=disabled_at)
    accounts.change(connection, user.id, **asdict(again))
    for vault_id, role in undo.grants.items():
        if vaults.with_id(connection, vault_id, deleted_too=True):
            vaults.set_grant(connection, vault_id, user.id, role)
    for record in restorable(context, connection):
        if record.id in undo.deleted and record.deleted_name:
            bring_back(context, connection, record, record.deleted_name)
    for vault_id, handed in undo.handed_over.items():
        if (given := vaults.with_id(connection, vault_id)) and given.owner_id == handed.heir:
            _set_muted(connection, account_named(connection, given.owner), given.full_name, muted=False)
            _move(context, connection, given, user, handed.name)
            vaults.set_grant(connection, vault_id, handed.heir, handed.grant)
    for team_id, rank in undo.teams.items():
        if team := accounts.with_id(connection, team_id):
            set_member(context, connection, team, user, rank)
            for member, _ in accounts.members(connection, team_id):
                if member.id == undo.promoted.get(team_id) and not undo.disabled:
                    set_member(context, connection, team, member, "member")
    context.audit(connection, "restore_user", user=user.name)
