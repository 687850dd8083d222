"""Who takes over a leaving person's shared vaults, and the teams that they alone lead."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from keepyard.db import accounts, vaults
from keepyard.db.accounts import Account
from keepyard.db.engine import Connection
from keepyard.db.vaults import Role, VaultRecord
from keepyard.errors import Forbidden, Invalid, quoted
from keepyard.operations.admin.authority import account_named, require_full_rights, require_server_admin
from keepyard.operations.admin.grants import roles_on
from keepyard.operations.common.services import Context


@dataclass(frozen=True, slots=True)
class Succession:
    id: str
    name: str
    """A team's name, or a vault's full name."""
    others: list[Account]
    """Who else uses it."""
    heir: Account | None


@dataclass(frozen=True, slots=True)
class Plan:
    vaults: list[Succession]
    """Those that they own and that do not stay. One without an heir is deleted."""
    staying: list[VaultRecord]
    """Shared ones that keep their name and grants, with no owner to act for them until the shell names one."""
    teams: list[Succession]
    """Those of which they are the last admin. One without an heir is left to the shell."""


def leaver(context: Context, connection: Connection, name: str) -> Account:
    """The user to be deleted, if the caller is that user, a server admin or the shell."""
    require_full_rights(context)
    if context.caller.is_shell or name.strip().lower() != context.user.name:
        require_server_admin(context)
    return account_named(connection, name, "user")


def decides(context: Context, user: Account) -> bool:
    """Whether the caller may hand anything on.

    A server admin may not, even to a default heir: they could steer that by disabling people, and be the heir
    themselves by acting through a second admin.
    """
    return context.caller.user_id in (None, user.id)


def plan_for(context: Context, connection: Connection, user: Account, heirs: Mapping[str, str] = {}) -> Plan:
    """`heirs` overrides the defaults, none of which lets anyone read more than they do now."""
    if heirs and not decides(context, user):
        raise Forbidden("Only the person, or the server's shell, can choose who takes over.", "Leave the choice out.")
    records = vaults.every(connection, deleted_too=True)
    owned = [each for each in records if each.owner_id == user.id and not each.deleted_at]
    led = [name for name, role in accounts.teams_of(connection, user.id).items() if role == "admin"]
    of_teams = [found for name in led if (found := _of_team(connection, user, name, records))]
    if not decides(context, user):
        shared = [record for record in owned if roles_on(connection, record).keys() - {user.name}]
        private = [Succession(record.id, record.full_name, [], None) for record in owned if record not in shared]
        return Plan(private, shared, [replace(team, heir=None) for team in of_teams])
    of_vaults = [_of_vault(connection, user, record) for record in owned]
    if unknown := heirs.keys() - {each.name for each in of_vaults + of_teams}:
        message = f"{quoted(min(unknown))} is neither a vault of {user.name} nor a team that only they lead."
        raise Invalid(message, "Look at the summary again.")
    return Plan([_chosen(each, heirs) for each in of_vaults], [], [_chosen(each, heirs) for each in of_teams])


def others_on(connection: Connection, record: VaultRecord, user: Account) -> list[tuple[Account, Role]]:
    """Everyone else who can use the vault now, the highest role first."""
    best = [held[0] for _, held in sorted(roles_on(connection, record).items())]
    active = [(each.user, each.role) for each in best if each.user.id != user.id and not each.user.disabled_at]
    return sorted(active, key=lambda pair: -pair[1])


def _of_vault(connection: Connection, user: Account, record: VaultRecord) -> Succession:
    others = [other for other, _ in others_on(connection, record, user)]
    return Succession(record.id, record.full_name, others, next(iter(others), None))


def _of_team(connection: Connection, user: Account, name: str, records: list[VaultRecord]) -> Succession | None:
    team = account_named(connection, name)
    members = [pair for pair in accounts.members(connection, team.id) if pair[0].id != user.id]
    active = [(member, role) for member, role in members if not member.disabled_at]
    if any(role == "admin" for _, role in active):
        return None
    # A team's admin is an admin of all its vaults, even those that its members cannot read.
    readers = [roles_on(connection, record) for record in records if record.owner_id == team.id]
    others = [member for member, _ in active]
    fit = (each for each in others if all(each.name in who for who in readers))
    return Succession(team.id, name, others, next(fit, None))


def _chosen(succession: Succession, heirs: Mapping[str, str]) -> Succession:
    if succession.name not in heirs:
        return succession
    wanted = heirs[succession.name].strip().lower()
    heir = next((each for each in succession.others if each.name == wanted), None)
    if wanted and not heir:
        names = ", ".join(each.name for each in succession.others)
        remedy = f"Choose from those who use it: {names}." if names else "No one else uses it. Share it first."
        raise Invalid(f"{quoted(wanted)} cannot take over {succession.name}.", remedy)
    return replace(succession, heir=heir)
