"""The public halves of passkeys, and the challenges that were lately answered with one."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated

from sqlalchemy import BigInteger, Column, Connection, String, Table, delete, insert, select, update

from keepyard.db.schema import INDEXED, PRIMARY, UNIQUE, Id, Moment, metadata, sql, table_of


@dataclass(frozen=True, slots=True)
class Passkey:
    id: Annotated[Id, PRIMARY]
    user_id: Annotated[str, sql(references="accounts.id", ondelete="CASCADE"), INDEXED]
    name: str
    host: str
    """The relying party's id. Browsers offer the passkey under no other."""
    credential_id: Annotated[str, UNIQUE]
    """In base64url, as is the key."""
    public_key: str
    sign_count: Annotated[int, sql(type_=BigInteger)]
    created_at: datetime
    last_used_at: datetime | None = None


passkeys = table_of(Passkey, "passkeys")

spent_challenges = Table(
    "spent_challenges",
    metadata,
    Column("digest", String(64), primary_key=True),
    Column("spent_at", Moment, nullable=False, index=True),
)


def add(connection: Connection, passkey: Passkey) -> None:
    connection.execute(insert(passkeys), asdict(passkey))


def find(connection: Connection, **key: str) -> list[Passkey]:
    query = select(passkeys).filter_by(**key).order_by(passkeys.c.created_at, passkeys.c.id)
    return [Passkey(*row) for row in connection.execute(query)]


def change(connection: Connection, passkey_id: str, **values: object) -> None:
    connection.execute(update(passkeys).where(passkeys.c.id == passkey_id).values(values))


def remove(connection: Connection, **key: str) -> list[str]:
    """Returns the ids of those that matched."""
    return sorted(connection.scalars(delete(passkeys).filter_by(**key).returning(passkeys.c.id)))


def spend_challenge(connection: Connection, digest: str, now: datetime, forget_before: datetime) -> bool:
    """False if it was spent already. Call `accounts.serialise` first."""
    connection.execute(delete(spent_challenges).where(spent_challenges.c.spent_at < forget_before))
    if connection.scalar(select(spent_challenges.c.digest).where(spent_challenges.c.digest == digest)):
        return False
    connection.execute(insert(spent_challenges), {"digest": digest, "spent_at": now})
    return True
