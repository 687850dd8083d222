"""What deleting an account would do, for whoever is about to."""

from collections.abc import Iterator
from contextlib import closing

from pydantic import Field

from keepyard.db import accounts, approvals, mirrors, oauth, tokens, vaults, webhooks
from keepyard.db.accounts import Account
from keepyard.db.approvals import PENDING
from keepyard.db.engine import Connection
from keepyard.db.vaults import Role, VaultRecord
from keepyard.git import archiving
from keepyard.index import listing
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments, Result
from keepyard.operations.leaving.succession import Succession, leaver, others_on, plan_for
from keepyard.paths import fold


class WhoLeaves(Arguments):
    user: str
    heirs: dict[str, str] = Field(
        {},
        description="From a vault's full name, or a team's name, to the user who takes it over. Empty text deletes "
        "the vault, or leaves the team without an admin. Only for your own account.",
    )


class Takeover(Result):
    name: str
    others: list[str] = Field(description="Who else uses it.")
    heir: str | None = Field(description="Who takes it over. Null: the vault is deleted, or the team has no admin.")


class OpenTask(Result):
    vault: str
    title: str
    status: str


class Unseen(Result):
    """Counts of what is in vaults that you cannot read."""

    deleted_vaults: int
    staying_vaults: int
    last_admin_of: int
    tasks: int


class DeletionSummary(Result):
    user: str
    vaults: list[Takeover] = Field(description="Those that they own, and that are handed over or deleted.")
    staying_vaults: list[str] = Field(description="Those that they share, if a server admin deletes them. These stay.")
    teams: list[Takeover] = Field(description="Those of which they are the last admin.")
    last_admin_of: list[str] = Field(description="Others' vaults that will have no admin left.")
    tasks: list[OpenTask] = Field(description="Open tasks that are assigned to them. These stay as they are.")
    unseen: Unseen
    tokens: int
    apps: int
    waiting_approvals: int
    mirrors: int = Field(description="How many will stop.")
    webhooks: int = Field(description="How many will stop.")
    last_server_admin: bool = Field(description="If so, the account cannot be deleted.")


@operation(Effect.READ, "Show what deleting an account would do. For its user, or a server admin.", human_only=True)
def preview_user_deletion(context: Context, arguments: WhoLeaves) -> DeletionSummary:
    sight, now = {each.record.id for each in context.reachable()}, context.now()
    with context.database.read() as connection:
        user = leaver(context, connection, arguments.user)
        plan, held = plan_for(context, connection, user, arguments.heirs), vaults.granted(connection, user.id)
        ids, doomed = [record.id for record, _ in held], {each.id for each in plan.vaults if not each.heir}
        led = {each.id for each in plan.teams if each.heir}
        orphaned = [
            record
            for record, role in held
            if role is Role.ADMIN and record.owner_id not in {user.id, *led}
            if all(other < Role.ADMIN for _, other in others_on(connection, record, user))
        ]
        owned = [token for token, _ in tokens.find(connection, user_id=user.id)]
        working = {
            each.id for each in owned if not each.revoked_at and not (each.expires_at and each.expires_at <= now)
        }
        apps = working & oauth.apps_by_token(connection, user.id).keys()
        waiting = [each for each in approvals.in_vaults(connection, ids, [PENDING]) if is_from(each, user)]
        mirrored = mirrors.every(connection)
        hooked = [each for vault_id in ids for each in webhooks.of_vault(connection, vault_id)]
        is_last = is_last_server_admin(connection, user)
    tasks = [(record.id, task) for record, _ in held for task in _open_tasks(context, record, user)]
    return DeletionSummary(
        user=user.name,
        vaults=[_shown(each) for each in plan.vaults if each.id in sight],
        staying_vaults=[record.full_name for record in plan.staying if record.id in sight],
        teams=[_shown(each) for each in plan.teams],
        last_admin_of=[record.full_name for record in orphaned if record.id in sight],
        tasks=[task for vault_id, task in tasks if vault_id in sight],
        unseen=Unseen(
            deleted_vaults=len(doomed - sight),
            staying_vaults=sum(record.id not in sight for record in plan.staying),
            last_admin_of=sum(record.id not in sight for record in orphaned),
            tasks=sum(vault_id not in sight for vault_id, _ in tasks),
        ),
        tokens=len(working - apps),
        apps=len(apps),
        waiting_approvals=sum(not (each.expires_at and each.expires_at <= now) for each in waiting),
        mirrors=sum(each.vault_id in doomed or (each.set_by == user.id and each.vault_id in ids) for each in mirrored),
        webhooks=sum(each.vault_id in doomed or each.set_by == user.id for each in hooked),
        last_server_admin=is_last,
    )


def is_from(approval: approvals.Approval, user: Account) -> bool:
    return bool(approval.requester["user"] == user.name)


def is_last_server_admin(connection: Connection, user: Account) -> bool:
    return [each.id for each in accounts.every(connection, "user") if each.is_admin and not each.disabled_at] == [
        user.id
    ]


def _shown(succession: Succession) -> Takeover:
    others = [each.name for each in succession.others]
    return Takeover(name=succession.name, others=others, heir=succession.heir.name if succession.heir else None)


def _open_tasks(context: Context, record: VaultRecord, user: Account) -> Iterator[OpenTask]:
    if not archiving.opens(context.services.vaults.root(record.id)):
        return
    with closing(context.services.vaults.open_aside(record.id).index) as index:
        tasks = index.ask(listing.tasks)
    names = {user.name, fold(user.email or user.name)}
    for path, task in tasks:
        if task["status"] != "done" and fold(str(task.get("assignee") or "")).strip().removeprefix("@") in names:
            yield OpenTask(vault=record.full_name, title=str(task.get("title") or path), status=task["status"])
