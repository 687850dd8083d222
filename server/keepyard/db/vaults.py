"""Vaults, and the grants that give roles on them. No lookup finds a deleted vault unless it says so."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import IntEnum
from typing import Annotated, Any

from sqlalchemy import (
    Column,
    Connection,
    ForeignKey,
    String,
    Table,
    UniqueConstraint,
    bindparam,
    delete,
    insert,
    select,
    union_all,
    update,
)

from keepyard.db import purges
from keepyard.db.accounts import Account, accounts, memberships
from keepyard.db.lookups import Lookup
from keepyard.db.schema import PRIMARY, AccountId, Id, Keyword, Name, metadata, table_of
from keepyard.db.trigger_bypass import delete_append_only

grants = Table(
    "grants",
    metadata,
    Column("vault_id", ForeignKey("vaults.id"), primary_key=True),
    Column("account_id", ForeignKey("accounts.id"), primary_key=True, index=True),
    Column("role", String(8), nullable=False),
)


class Role(IntEnum):
    READER = 1
    WRITER = 2
    ADMIN = 3

    def __str__(self) -> str:
        return self.name.lower()


@dataclass(frozen=True, slots=True)
class VaultRecord:
    owner: str
    id: Annotated[Id, PRIMARY]
    owner_id: AccountId
    name: Name
    created_at: datetime
    kind: Keyword = "notes"
    archived_at: datetime | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    offered_to: Id | None = None
    """The id of the user or team that may take the vault over."""
    offered_by: Id | None = None
    """The id of the user who offered it."""
    deleted_at: datetime | None = None
    deleted_name: Name | None = None
    """What a deleted vault was called. Its `name` is then one that no one can type, which frees the old one."""

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.deleted_name or self.name}"


vaults = table_of(VaultRecord, "vaults", UniqueConstraint("owner_id", "name"), joined="owner")

LIVE_IDS = select(vaults.c.id).where(vaults.c.deleted_at.is_(None))
"""For a query of another table that must pass over the rows of deleted vaults."""

_STORED = select(accounts.c.name, vaults).join_from(vaults, accounts).order_by(accounts.c.name, vaults.c.name)
_RECORDS = _STORED.where(vaults.c.deleted_at.is_(None))
_LIVE = Lookup(LIVE_IDS.where(vaults.c.id == bindparam("id")))
_OWNED = vaults.alias("owned")
_ROLES = union_all(
    select(grants.c.vault_id, grants.c.role).where(grants.c.account_id == bindparam("user")),
    # A join, because for `IN` SQLite builds a temporary table, which takes longer than all the rest.
    select(grants.c.vault_id, grants.c.role)
    .join(memberships, memberships.c.team_id == grants.c.account_id)
    .where(memberships.c.user_id == bindparam("user")),
    # A team's admins are admins of the vaults that it owns.
    select(_OWNED.c.id, memberships.c.role)
    .join(memberships, memberships.c.team_id == _OWNED.c.owner_id)
    .where(memberships.c.user_id == bindparam("user"), memberships.c.role == "admin"),
).subquery()
_GRANTED = _RECORDS.add_columns(_ROLES.c.role).join(_ROLES, _ROLES.c.vault_id == vaults.c.id)
_IS_NAMED = (accounts.c.name == bindparam("owner")) & (vaults.c.name == bindparam("name"))
_ALL_GRANTED = Lookup(_GRANTED)
_GRANTED_BY_NAME = Lookup(_GRANTED.where(_IS_NAMED).order_by(None))
_GRANTED_BY_ID = Lookup(_GRANTED.where(vaults.c.id == bindparam("id")).order_by(None))


def add(connection: Connection, vault: VaultRecord) -> None:
    connection.execute(insert(vaults), {column.name: getattr(vault, column.name) for column in vaults.c})


def every(connection: Connection, *, deleted_too: bool = False) -> list[VaultRecord]:
    return [VaultRecord(*row) for row in connection.execute(_STORED if deleted_too else _RECORDS)]


def live_ids(connection: Connection) -> list[str]:
    """For background work, to which a thousand whole records would cost ten times as much."""
    return list(connection.scalars(LIVE_IDS))


def deleted(connection: Connection) -> list[VaultRecord]:
    """The latest first."""
    query = _STORED.where(vaults.c.deleted_at.is_not(None)).order_by(None)
    return [VaultRecord(*row) for row in connection.execute(query.order_by(vaults.c.deleted_at.desc(), vaults.c.id))]


def is_live(connection: Connection, vault_id: str) -> bool:
    return bool(_LIVE(connection, id=vault_id))


def named(connection: Connection, owner: str, name: str) -> VaultRecord | None:
    row = connection.execute(_RECORDS.where(_IS_NAMED), {"owner": owner, "name": name}).first()
    return VaultRecord(*row) if row else None


def with_id(connection: Connection, vault_id: str, *, deleted_too: bool = False) -> VaultRecord | None:
    row = connection.execute((_STORED if deleted_too else _RECORDS).where(vaults.c.id == vault_id)).first()
    return VaultRecord(*row) if row else None


def granted(
    connection: Connection, user_id: str, *, name: tuple[str, str] | None = None, vault_id: str | None = None
) -> list[tuple[VaultRecord, Role]]:
    """The vaults on which a user has a role, directly or through a team, each with the highest such role."""
    if name:
        rows = _GRANTED_BY_NAME(connection, user=user_id, owner=name[0], name=name[1])
    elif vault_id:
        rows = _GRANTED_BY_ID(connection, user=user_id, id=vault_id)
    else:
        rows = _ALL_GRANTED(connection, user=user_id)
    best: dict[str, tuple[VaultRecord, Role]] = {}
    for *columns, role_name in rows:
        vault, role = VaultRecord(*columns), Role[role_name.upper()]
        if vault.id not in best or role > best[vault.id][1]:
            best[vault.id] = vault, role
    return list(best.values())


def set_grant(connection: Connection, vault_id: str, account_id: str, role: Role | None) -> None:
    connection.execute(delete(grants).where(grants.c.vault_id == vault_id, grants.c.account_id == account_id))
    if role:
        connection.execute(insert(grants), {"vault_id": vault_id, "account_id": account_id, "role": str(role)})


def grants_on(connection: Connection, vault_id: str) -> list[tuple[Account, Role]]:
    query = select(grants.c.role, accounts).join(accounts).where(grants.c.vault_id == vault_id)
    rows = connection.execute(query.order_by(accounts.c.name))
    return [(Account(*account), Role[role.upper()]) for role, *account in rows]


def grants_to(connection: Connection, account_id: str) -> dict[str, Role]:
    """An account's own grants by the vault's id, those on deleted vaults included."""
    rows = connection.execute(select(grants.c.vault_id, grants.c.role).where(grants.c.account_id == account_id))
    return {vault_id: Role[role.upper()] for vault_id, role in rows}


def change(connection: Connection, vault_id: str, **values: Any) -> None:
    connection.execute(update(vaults).where(vaults.c.id == vault_id).values(values))


def mark_deleted(connection: Connection, vault: VaultRecord, at: datetime) -> None:
    change(connection, vault.id, deleted_at=at, deleted_name=vault.name, name=f"~{vault.id}")


def mark_restored(connection: Connection, vault_id: str, name: str) -> None:
    change(connection, vault_id, deleted_at=None, deleted_name=None, name=name)


def remove(connection: Connection, vault_id: str) -> None:
    """Delete a vault's record, with every row that refers to it. The other tables' foreign keys cascade."""
    delete_append_only(connection, vault_id)
    purges.forget(connection, vault_id)
    connection.execute(delete(grants).where(grants.c.vault_id == vault_id))
    connection.execute(delete(vaults).where(vaults.c.id == vault_id))


def administered(connection: Connection) -> set[str]:
    """The ids of the vaults and teams that have an admin who is not disabled."""
    users = select(accounts.c.id).where(accounts.c.kind == "user", accounts.c.disabled_at.is_(None))
    teams = select(memberships.c.team_id).where(memberships.c.user_id.in_(users))
    led = teams.where(memberships.c.role == "admin")
    granted_to = select(grants.c.vault_id).where(
        grants.c.role == str(Role.ADMIN), grants.c.account_id.in_(users) | grants.c.account_id.in_(teams)
    )
    live = LIVE_IDS.where(vaults.c.id.in_(granted_to) | vaults.c.owner_id.in_(led))
    return set(connection.scalars(union_all(led, live)))
