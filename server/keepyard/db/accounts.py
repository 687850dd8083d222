"""Users and teams. They share one table, so one name never means both."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Annotated, Any, Literal

from sqlalchemy import (
    JSON,
    Column,
    Connection,
    ForeignKey,
    String,
    Table,
    bindparam,
    delete,
    false,
    func,
    insert,
    select,
    update,
)

from keepyard.db.lookups import Lookup
from keepyard.db.schema import PRIMARY, UNIQUE, Id, Name, metadata, sql, table_of

memberships = Table(
    "memberships",
    metadata,
    Column("team_id", ForeignKey("accounts.id"), primary_key=True),
    Column("user_id", ForeignKey("accounts.id"), primary_key=True, index=True),
    Column("role", String(8), nullable=False),
)

TeamRole = Literal["member", "admin"]
EmailStanding = Literal["claimed", "given", "confirmed"]


@dataclass(frozen=True, slots=True)
class Account:
    id: Annotated[Id, PRIMARY]
    name: Annotated[Name, UNIQUE]
    kind: Annotated[Literal["user", "team"], sql(type_=String(8))]
    created_at: datetime
    email: str | None = None
    password_hash: str | None = field(default=None, repr=False)
    is_admin: bool = False
    disabled_at: datetime | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    email_verified: Annotated[bool, sql(server_default=false())] = False
    """Whether the shell or a provider gave the address. A server admin could give someone else's."""
    deleted_at: datetime | None = None
    """A deleted user's row stays, disabled and empty, so that their name is never someone else's."""
    undo: Annotated[dict[str, Any] | None, sql(type_=JSON(none_as_null=True))] = None
    """What their deletion changed, for as long as it can be undone."""
    email_standing: Annotated[EmailStanding, sql(type_=String(16), server_default="given")] = "given"
    """For an address that is not verified. `confirmed`: the user followed a link from it while signed in. `given`: a
    server admin typed it, or their invitation was mailed to it. `claimed`: only a member's word stands for it."""
    formed_by_member: Annotated[bool, sql(server_default=false())] = False
    """Of a team. It is then its own people's, and follows no provider's group until the shell adopts it."""
    email_typed_by: Annotated[str | None, sql(type_=String(32))] = None
    """The id of the member on whose word a `claimed` address stands."""

    @property
    def own_email(self) -> str | None:
        """The address, if what is sent there is known to reach this user and not whoever typed it."""
        return self.email if self.email_verified or self.email_standing == "confirmed" else None


accounts = table_of(Account, "accounts")


def serialise(connection: Connection) -> None:
    """Make this transaction wait for any other that called this, as every writer on SQLite already does."""
    if connection.dialect.name == "postgresql":
        connection.execute(select(func.pg_advisory_xact_lock(0x6B79_6163)))


def add(connection: Connection, account: Account) -> None:
    connection.execute(insert(accounts), asdict(account))


def named(connection: Connection, name: str) -> Account | None:
    row = connection.execute(select(accounts).where(accounts.c.name == name)).first()
    return Account(*row) if row else None


def any_user(connection: Connection) -> bool:
    return connection.scalar(select(accounts.c.id).where(accounts.c.kind == "user").limit(1)) is not None


def with_id(connection: Connection, account_id: str) -> Account | None:
    row = connection.execute(select(accounts).where(accounts.c.id == account_id)).first()
    return Account(*row) if row else None


def every(connection: Connection, kind: Literal["user", "team"]) -> list[Account]:
    """Deleted users are left out."""
    query = select(accounts).where(accounts.c.kind == kind, accounts.c.deleted_at.is_(None)).order_by(accounts.c.name)
    return [Account(*row) for row in connection.execute(query)]


def with_undo(connection: Connection, deleted_before: datetime) -> list[str]:
    query = select(accounts.c.id).where(accounts.c.undo.is_not(None), accounts.c.deleted_at <= deleted_before)
    return list(connection.scalars(query))


def with_verified_email(connection: Connection, email: str) -> list[Account]:
    return [user for user in with_email(connection, email) if user.email_verified]


def with_email(connection: Connection, email: str) -> list[Account]:
    """The users with this address. Only those with the best claim to it are given."""
    # The databases' own lower() differ beyond ASCII, where folding could also make two addresses one.
    query = select(accounts).where(func.lower(accounts.c.email) == func.lower(email))
    found = (Account(*row) for row in connection.execute(query))
    users = [user for user in found if (user.email or "").encode().lower() == email.encode().lower()]
    given = [user for user in users if user.email_standing == "given"]
    return [user for user in users if user.own_email] or given or users


def change(connection: Connection, account_id: str, **values: Any) -> None:
    connection.execute(update(accounts).where(accounts.c.id == account_id).values(values))


def members(connection: Connection, team_id: str) -> list[tuple[Account, TeamRole]]:
    query = select(memberships.c.role, accounts).join(accounts, accounts.c.id == memberships.c.user_id)
    rows = connection.execute(query.where(memberships.c.team_id == team_id).order_by(accounts.c.name))
    return [(Account(*user), role) for role, *user in rows]


_TEAMS_OF = Lookup(
    select(accounts.c.name, memberships.c.role)
    .join(memberships, accounts.c.id == memberships.c.team_id)
    .where(memberships.c.user_id == bindparam("user"))
    .order_by(accounts.c.name)
)


def teams_of(connection: Connection, user_id: str) -> dict[str, TeamRole]:
    """A user's role in each of their teams, by the team's name."""
    return {row[0]: row[1] for row in _TEAMS_OF(connection, user=user_id)}


def set_membership(connection: Connection, team_id: str, user_id: str, role: TeamRole | None) -> None:
    connection.execute(delete(memberships).where(memberships.c.team_id == team_id, memberships.c.user_id == user_id))
    if role:
        connection.execute(insert(memberships), {"team_id": team_id, "user_id": user_id, "role": role})
