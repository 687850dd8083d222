"""The latest decision about each source that was considered for ingest. The audit trail has the earlier ones."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated

from sqlalchemy import Connection, delete, insert, select

from keepyard.db.schema import PRIMARY, Keyword, Name, VaultId, table_of
from keepyard.db.vaults import vaults


@dataclass(frozen=True, slots=True)
class Decision:
    vault_id: Annotated[VaultId, PRIMARY]
    path: Annotated[str, PRIMARY]
    decision: Keyword
    user_name: Name | None
    at: datetime


triage = table_of(Decision, "triage")


def of(connection: Connection, vault_id: str, path: str) -> Decision | None:
    row = connection.execute(select(triage).where(triage.c.vault_id == vault_id, triage.c.path == path)).first()
    return Decision(*row) if row else None


def every(connection: Connection, vault_id: str) -> list[Decision]:
    query = select(triage).where(triage.c.vault_id == vault_id).order_by(triage.c.at.desc(), triage.c.path)
    return [Decision(*row) for row in connection.execute(query)]


def any_in(connection: Connection, vault_id: str) -> bool:
    return connection.execute(select(triage.c.path).where(triage.c.vault_id == vault_id).limit(1)).first() is not None


def forget(connection: Connection, vault_id: str, path: str) -> None:
    connection.execute(delete(triage).where(triage.c.vault_id == vault_id, triage.c.path == path))


def record(connection: Connection, decision: Decision) -> None:
    # Locking the vault's row makes two decisions about one source take turns.
    connection.execute(select(vaults.c.id).where(vaults.c.id == decision.vault_id).with_for_update(key_share=True))
    forget(connection, decision.vault_id, decision.path)
    connection.execute(insert(triage), asdict(decision))
