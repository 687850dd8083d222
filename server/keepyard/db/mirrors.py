"""Where each mirrored vault is copied to, and how that last went."""

from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Annotated

from sqlalchemy import Connection, delete, insert, select, update

from keepyard.db.schema import PRIMARY, UNIQUE, Id, VaultId, table_of
from keepyard.db.vaults import LIVE_IDS


@dataclass(frozen=True, slots=True)
class Mirror:
    id: Annotated[Id, PRIMARY]
    vault_id: Annotated[VaultId, UNIQUE]
    url: str
    """It holds no password."""
    credentials: str | None
    """Encrypted."""
    by_operator: bool
    """Whether it was set from the server's shell, and so may be any remote that git can reach."""
    sent: dict[str, str] = field(default_factory=dict)
    """Each ref as the remote last accepted it."""
    tried_at: datetime | None = None
    succeeded_at: datetime | None = None
    failures: int = 0
    problem: str | None = None
    set_by: Id | None = None
    """The id of the user on whose rights it runs. None for the shell."""


mirrors = table_of(Mirror, "mirrors")

_LIVE = select(mirrors).where(mirrors.c.vault_id.in_(LIVE_IDS))


def every(connection: Connection) -> list[Mirror]:
    return [Mirror(*row) for row in connection.execute(_LIVE)]


def of(connection: Connection, vault_id: str) -> Mirror | None:
    row = connection.execute(_LIVE.where(mirrors.c.vault_id == vault_id)).first()
    return Mirror(*row) if row else None


def add(connection: Connection, mirror: Mirror) -> None:
    connection.execute(insert(mirrors), asdict(mirror))


def save(connection: Connection, mirror: Mirror) -> None:
    """Does nothing if the mirror has been removed or replaced meanwhile."""
    connection.execute(update(mirrors).where(mirrors.c.id == mirror.id).values(asdict(mirror)))


def forget_credentials(connection: Connection, set_by: str) -> None:
    connection.execute(update(mirrors).where(mirrors.c.set_by == set_by).values(credentials=None))


def remove(connection: Connection, vault_id: str) -> None:
    connection.execute(delete(mirrors).where(mirrors.c.vault_id == vault_id))
