"""Webhooks, and the queue of what they are to be told."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated, Any

from sqlalchemy import Connection, String, bindparam, delete, insert, select, update

from keepyard.db.schema import INDEXED, PRIMARY, Id, VaultId, new_id, sql, table_of
from keepyard.db.vaults import LIVE_IDS


@dataclass(frozen=True, slots=True)
class Webhook:
    id: Annotated[Id, PRIMARY]
    vault_id: Annotated[VaultId, INDEXED]
    url: str
    events: list[str]
    created_at: datetime
    set_by: Id | None = None
    """The id of the user on whose rights it runs. None for the shell."""


webhooks = table_of(Webhook, "webhooks")


@dataclass(frozen=True, slots=True)
class Delivery:
    id: Annotated[Id, PRIMARY]
    webhook_id: Annotated[str, sql(references="webhooks.id", ondelete="CASCADE"), INDEXED]
    event: Annotated[str, sql(type_=String(32))]
    data: dict[str, Any]
    created_at: datetime
    due_at: Annotated[datetime | None, INDEXED]
    """None once it is delivered or given up."""
    attempts: int = 0
    delivered_at: datetime | None = None
    problem: str | None = None


deliveries = table_of(Delivery, "webhook_deliveries")


_OF_VAULT = select(webhooks).where(webhooks.c.vault_id == bindparam("vault")).order_by(webhooks.c.created_at)


def add(connection: Connection, webhook: Webhook) -> None:
    connection.execute(insert(webhooks), asdict(webhook))


def remove(connection: Connection, webhook_id: str) -> None:
    connection.execute(delete(webhooks).where(webhooks.c.id == webhook_id))


def of_vault(connection: Connection, vault_id: str) -> list[Webhook]:
    return [Webhook(*row) for row in connection.execute(_OF_VAULT, {"vault": vault_id})]


def enqueue(connection: Connection, webhook_id: str, event: str, data: dict[str, Any], at: datetime) -> Delivery:
    delivery = Delivery(new_id("msg"), webhook_id, event, data, at, at)
    connection.execute(insert(deliveries), asdict(delivery))
    return delivery


def with_work(connection: Connection, now: datetime) -> list[Webhook]:
    due = select(deliveries.c.webhook_id).where(deliveries.c.due_at <= now)
    query = select(webhooks).where(webhooks.c.id.in_(due), webhooks.c.vault_id.in_(LIVE_IDS))
    return [Webhook(*row) for row in connection.execute(query)]


def due(connection: Connection, webhook_id: str, now: datetime, limit: int) -> list[Delivery]:
    """Oldest first."""
    query = select(deliveries).where(deliveries.c.webhook_id == webhook_id, deliveries.c.due_at <= now)
    return [Delivery(*row) for row in connection.execute(query.order_by(deliveries.c.created_at).limit(limit))]


def recent(connection: Connection, webhook_id: str, limit: int | None) -> list[Delivery]:
    query = select(deliveries).where(deliveries.c.webhook_id == webhook_id).order_by(deliveries.c.created_at.desc())
    return [Delivery(*row) for row in connection.execute(query.limit(limit))]


def change(connection: Connection, delivery_id: str, **values: Any) -> None:
    connection.execute(update(deliveries).where(deliveries.c.id == delivery_id).values(**values))


def drop_old(connection: Connection, before: datetime) -> None:
    connection.execute(delete(deliveries).where(deliveries.c.created_at < before))
