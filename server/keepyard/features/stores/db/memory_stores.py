"""What a memory store has besides its vault: its attributes, and the tokens that mount it."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated, Any

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from keepyard.db.schema import INDEXED, PRIMARY, UNIQUE, Digest, ObjectId, TokenId, VaultId, table_of
from keepyard.db.tokens import tokens
from keepyard.db.vaults import LIVE_IDS, vaults


@dataclass(frozen=True, slots=True)
class Attributes:
    id: Annotated[VaultId, PRIMARY]
    name: str
    description: str
    metadata: dict[str, Any]
    updated_at: datetime
    initializing: bool
    """Its first memories are still being written, so it cannot be mounted."""
    creation_key: Annotated[Digest | None, UNIQUE]
    """A hash of the creator's id and their idempotency key."""
    head: ObjectId | None
    """The commit that the store's memories and versions reflect."""


memory_stores = table_of(Attributes, "memory_stores")


@dataclass(frozen=True, slots=True)
class Mount:
    token_id: Annotated[TokenId, PRIMARY]
    store_id: Annotated[VaultId, PRIMARY, INDEXED]
    position: int
    slug: str
    read_only: bool
    instructions: str


mounts = table_of(Mount, "mounts")


_BY_ID = select(memory_stores).where(memory_stores.c.id == bindparam("id"))
_HEAD = select(memory_stores.c.head).where(memory_stores.c.id == bindparam("id"))
_MOUNTS = select(mounts).where(mounts.c.token_id == bindparam("token")).order_by(mounts.c.position)


def add(connection: Connection, attributes: Attributes) -> None:
    connection.execute(insert(memory_stores), asdict(attributes))


def with_id(connection: Connection, store_id: str, *, lock: bool = False) -> Attributes | None:
    row = connection.execute(_BY_ID.with_for_update() if lock else _BY_ID, {"id": store_id}).first()
    return Attributes(*row) if row else None


def with_ids(connection: Connection, store_ids: list[str]) -> dict[str, Attributes]:
    rows = connection.execute(select(memory_stores).where(memory_stores.c.id.in_(store_ids)))
    return {row.id: Attributes(*row) for row in rows}


def created_with(connection: Connection, creation_key: str) -> str | None:
    query = select(memory_stores.c.id).where(memory_stores.c.creation_key == creation_key)
    store_id: str | None = connection.scalar(query.where(memory_stores.c.id.in_(LIVE_IDS)))
    return store_id


def free_key(connection: Connection, creation_key: str) -> None:
    """Take the key from a deleted store, so that it can make a new one."""
    held = memory_stores.c.creation_key == creation_key, memory_stores.c.id.not_in(LIVE_IDS)
    connection.execute(update(memory_stores).where(*held).values(creation_key=None))


def count_owned(connection: Connection, owner_id: str) -> int:
    query = select(func.count()).select_from(vaults).where(vaults.c.owner_id == owner_id, vaults.c.kind == "store")
    return connection.scalar(query) or 0


def recorded_head(connection: Connection, store_id: str) -> str | None:
    head: str | None = connection.scalar(_HEAD, {"id": store_id})
    return head


def change(connection: Connection, store_id: str, **values: Any) -> None:
    connection.execute(update(memory_stores).where(memory_stores.c.id == store_id).values(values))


def archive(connection: Connection, store_id: str, at: datetime) -> None:
    connection.execute(update(vaults).where(vaults.c.id == store_id).values(archived_at=at))
    change(connection, store_id, updated_at=at)


def mounts_of(connection: Connection, token_id: str) -> list[Mount]:
    return [Mount(*row) for row in connection.execute(_MOUNTS, {"token": token_id})]


def lock_mounts(connection: Connection, token_id: str) -> None:
    """Make other changes to this token's mounts wait for the transaction."""
    connection.execute(select(tokens.c.id).where(tokens.c.id == token_id).with_for_update())


def replace_mounts(connection: Connection, token_id: str, wanted: list[Mount]) -> None:
    connection.execute(delete(mounts).where(mounts.c.token_id == token_id))
    if wanted:
        connection.execute(insert(mounts), [asdict(mount) for mount in wanted])


def confine(connection: Connection, token_id: str, store_ids: list[str]) -> None:
    """Make these stores the only vaults that the token reaches."""
    assert store_ids, "a token that names no vaults reaches all of them"
    connection.execute(update(tokens).where(tokens.c.id == token_id).values(vault_ids=store_ids))
