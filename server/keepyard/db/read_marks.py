"""How far each person has read a vault's changes."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated

from sqlalchemy import Connection, bindparam, select, text

from keepyard.db.schema import PRIMARY, Moment, VaultId, sql, table_of


@dataclass(frozen=True, slots=True)
class ReadMark:
    user_id: Annotated[str, sql(references="accounts.id", ondelete="CASCADE", primary_key=True)]
    vault_id: Annotated[VaultId, PRIMARY]
    read_to: datetime
    """The time of the last change that counts as read."""
    shown_to: datetime
    """The time of the last change that was put before them."""
    shown_at: datetime


read_marks = table_of(ReadMark, "read_marks")

_SET = text(
    """INSERT INTO read_marks VALUES (:user_id, :vault_id, :read_to, :shown_to, :shown_at)
    ON CONFLICT (user_id, vault_id) DO UPDATE SET shown_to = excluded.shown_to, shown_at = excluded.shown_at,
    read_to = CASE WHEN excluded.read_to > read_marks.read_to THEN excluded.read_to ELSE read_marks.read_to END"""
).bindparams(*(bindparam(name, type_=Moment) for name in ("read_to", "shown_to", "shown_at")))


def of_user(connection: Connection, user_id: str) -> dict[str, ReadMark]:
    """By vault id."""
    rows = connection.execute(select(read_marks).where(read_marks.c.user_id == user_id))
    return {row.vault_id: ReadMark(*row) for row in rows}


def save(connection: Connection, marks: Iterable[ReadMark]) -> None:
    """What has been read stays read, whichever of two tabs comes last."""
    # In one order, so that two requests cannot deadlock.
    if rows := [asdict(mark) for mark in sorted(marks, key=lambda mark: mark.vault_id)]:
        connection.execute(_SET, rows)
