"""The commits of a main branch that each token's clones have fetched or pushed."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, NamedTuple

from sqlalchemy import ColumnElement, Connection, and_, bindparam, delete, select, text, update

from keepyard.db.schema import PRIMARY, Id, Moment, ObjectId, TokenId, VaultId, table_of


class Holder(NamedTuple):
    """As much as a request tells about which clone it comes from."""

    vault_id: str
    token_id: str
    program: str


@dataclass(frozen=True, slots=True)
class Position:
    vault_id: Annotated[VaultId, PRIMARY]
    token_id: Annotated[TokenId, PRIMARY]
    program: Annotated[Id, PRIMARY]
    """A digest of the client's name."""
    commit_id: Annotated[ObjectId, PRIMARY]
    clones: int
    """How many have come to this commit and not moved on."""
    takes_nearest: bool
    """Whether their program takes the first common commit that it meets for the base of a merge."""
    at: datetime
    """When it was last pushed, or listed as the branch's tip."""


clone_positions = table_of(Position, "clone_positions")

_NOTE = text(
    """INSERT INTO clone_positions VALUES (:vault_id, :token_id, :program, :commit_id, 0, FALSE, :at)
    ON CONFLICT (vault_id, token_id, program, commit_id) DO UPDATE SET at = excluded.at"""
).bindparams(bindparam("at", type_=Moment))


def of(connection: Connection, holder: Holder) -> list[Position]:
    """Newest first."""
    query = select(clone_positions).where(_held_by(holder)).order_by(clone_positions.c.at.desc())
    return [Position(*row) for row in connection.execute(query)]


def note(connection: Connection, holder: Holder, commit: str, at: datetime) -> None:
    connection.execute(_NOTE, holder._asdict() | {"commit_id": commit, "at": at})


def move(connection: Connection, holder: Holder, old: str | None, new: str, *, takes_nearest: bool) -> None:
    """Count one clone more at `new`, and one fewer at `old`."""
    row, change = clone_positions.c, update(clone_positions).where(_held_by(holder))
    connection.execute(change.where(row.commit_id == new).values(clones=row.clones + 1, takes_nearest=takes_nearest))
    connection.execute(change.where(row.commit_id == old, row.clones > 0).values(clones=row.clones - 1))


def forget(connection: Connection, holder: Holder, commits: Collection[str]) -> None:
    if commits:
        connection.execute(delete(clone_positions).where(_held_by(holder), clone_positions.c.commit_id.in_(commits)))


def _held_by(holder: Holder) -> ColumnElement[bool]:
    return and_(*(clone_positions.c[name] == value for name, value in holder._asdict().items()))
