"""Mail that waits to be sent, and for a week what was sent. A row says what a message is about, and holds no text."""

from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated, Any, Literal

from sqlalchemy import Connection, String, delete, func, insert, select, update

from keepyard.db.schema import INDEXED, PERSONAL_ROW, PRIMARY, AccountId, Id, sql, table_of

Kind = Literal["invitation", "reset", "confirmation", "address_changed", "approvals"]


@dataclass(frozen=True, slots=True)
class Mail:
    id: Annotated[Id, PRIMARY]
    kind: Annotated[Kind, sql(type_=String(16))]
    about: Annotated[Id, PERSONAL_ROW]
    """The id of the invitation or the link or, for the other kinds, of the user."""
    recipient: Annotated[str, PERSONAL_ROW]
    caused_by: Annotated[AccountId, sql(ondelete="CASCADE"), INDEXED] | None
    """Whose allowance it counts against. None for the shell."""
    created_at: datetime
    due_at: Annotated[datetime, INDEXED] | None
    """When to try next. None once it is sent or given up."""
    attempts: int = 0
    error: str | None = None


outbox = table_of(Mail, "outbox")


def add(connection: Connection, mail: Mail) -> None:
    connection.execute(insert(outbox), asdict(mail))


def due(connection: Connection, now: datetime, limit: int) -> list[Mail]:
    query = select(outbox).where(outbox.c.due_at <= now).order_by(outbox.c.due_at).limit(limit)
    return [Mail(*row) for row in connection.execute(query)]


def claim(connection: Connection, mail: Mail, retry_at: datetime) -> bool:
    """True for exactly one of any number of workers that have read this row."""
    untouched = outbox.c.id == mail.id, outbox.c.attempts == mail.attempts
    claiming = update(outbox).where(*untouched).values(attempts=mail.attempts + 1, due_at=retry_at)
    return connection.execute(claiming).rowcount == 1


def change(connection: Connection, mail_id: str, **values: Any) -> None:
    connection.execute(update(outbox).where(outbox.c.id == mail_id).values(values))


def remove(connection: Connection, mail_id: str) -> None:
    connection.execute(delete(outbox).where(outbox.c.id == mail_id))


def caused_since(connection: Connection, user_id: str, since: datetime) -> list[Mail]:
    query = select(outbox).where(outbox.c.caused_by == user_id, outbox.c.created_at > since)
    return [Mail(*row) for row in connection.execute(query)]


def latest(connection: Connection, kind: Kind) -> dict[str, Mail]:
    """By what it is about."""
    query = select(outbox).where(outbox.c.kind == kind).order_by(outbox.c.created_at)
    return {row.about: Mail(*row) for row in connection.execute(query)}


def failures(connection: Connection, since: datetime) -> dict[str, int]:
    """How many messages have not gone, by their last error."""
    query = select(outbox.c.error, func.count()).where(outbox.c.error.is_not(None), outbox.c.created_at > since)
    return dict(connection.execute(query.group_by(outbox.c.error)).all())


def forget_before(connection: Connection, moment: datetime) -> None:
    connection.execute(delete(outbox).where(outbox.c.created_at < moment))
