"""What is known about memories that no file can say: when they were recalled, reviewed and promoted."""

import hashlib
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from sqlalchemy import Connection, bindparam, delete, func, select, text, update

from keepyard.db.schema import PRIMARY, Digest, Moment, Name, ObjectId, VaultId, table_of

_START = ""
"""The key of the row that says since when a vault's recalls have been recorded."""
_AT_ONCE = 500


@dataclass(frozen=True, slots=True)
class Recall:
    vault_id: Annotated[VaultId, PRIMARY]
    key: Annotated[Digest, PRIMARY]
    """A digest of the path. Recalls are written late, and so could bring back a name that was just purged."""
    at: datetime


@dataclass(frozen=True, slots=True)
class Keep:
    """A person chose to leave this version of a memory as it is."""

    vault_id: Annotated[VaultId, PRIMARY]
    blob: Annotated[ObjectId, PRIMARY]
    kind: Annotated[Name, PRIMARY]
    """Why it was up for review."""
    other: Annotated[ObjectId, PRIMARY]
    """The version that it seemed to duplicate, or else `blob` again."""


@dataclass(frozen=True, slots=True)
class Promotion:
    vault_id: Annotated[VaultId, PRIMARY]
    path: Annotated[str, PRIMARY]
    original: Annotated[Digest, PRIMARY]
    """Recognises the note that this one was copied from, and tells nothing about it."""


recalls = table_of(Recall, "memory_recalls")
keeps = table_of(Keep, "memory_keeps")
promotions = table_of(Promotion, "promotions")

# The vault may have been deleted while a batch waited.
_ADD_RECALL = (
    "INSERT INTO memory_recalls SELECT id, :key, :at FROM vaults WHERE id = :vault ON CONFLICT (vault_id, key)"
)
_FIRST = text(f"{_ADD_RECALL} DO NOTHING").bindparams(bindparam("at", type_=Moment))
_LATEST = text(f"{_ADD_RECALL} DO UPDATE SET at = excluded.at").bindparams(bindparam("at", type_=Moment))


def _key(path: str) -> str:
    return hashlib.sha256(path.encode(errors="replace")).hexdigest()


def start_recording(connection: Connection, vault_id: str, at: datetime) -> None:
    connection.execute(_FIRST, {"vault": vault_id, "key": _START, "at": at})


def add_recalls(connection: Connection, recalled: Mapping[tuple[str, str], datetime]) -> None:
    """By vault id and path. The empty path only starts the vault's record."""
    # In one order on every worker, so that two batches cannot deadlock.
    for vault_id, at in {vault_id: at for (vault_id, _), at in sorted(recalled.items())}.items():
        start_recording(connection, vault_id, at)
    if rows := [
        {"vault": vault, "key": _key(path), "at": at} for (vault, path), at in sorted(recalled.items()) if path
    ]:
        connection.execute(_LATEST, rows)


def unrecalled(connection: Connection, vault_id: str, paths: Iterable[str], since: datetime) -> list[str]:
    """None of them, unless recalls have been recorded for that long."""
    query = select(recalls.c.key, recalls.c.at).where(recalls.c.vault_id == vault_id)
    last = dict(connection.execute(query).all())
    if _START not in last or last[_START] > since:
        return []
    return [path for path in paths if last.get(_key(path), since) <= since]


def add_keep(connection: Connection, keep: Keep) -> None:
    statement = text("INSERT INTO memory_keeps VALUES (:vault, :blob, :kind, :other) ON CONFLICT DO NOTHING")
    connection.execute(statement, {"vault": keep.vault_id, "blob": keep.blob, "kind": keep.kind, "other": keep.other})


def kept(connection: Connection, vault_id: str) -> set[Keep]:
    return {Keep(*row) for row in connection.execute(select(keeps).where(keeps.c.vault_id == vault_id))}


def count_kept(connection: Connection, vault_ids: Collection[str]) -> dict[str, int]:
    query = select(keeps.c.vault_id, func.count()).where(keeps.c.vault_id.in_(vault_ids)).group_by(keeps.c.vault_id)
    return dict(connection.execute(query).all())


def drop_keeps(connection: Connection, vault_id: str, blobs: Collection[str]) -> None:
    for some in _in_parts(blobs):
        named = keeps.c.blob.in_(some) | keeps.c.other.in_(some)
        connection.execute(delete(keeps).where(keeps.c.vault_id == vault_id, named))


def add_promotion(connection: Connection, vault_id: str, path: str, original: str) -> None:
    statement = text("INSERT INTO promotions VALUES (:vault, :path, :original) ON CONFLICT DO NOTHING")
    connection.execute(statement, {"vault": vault_id, "path": path, "original": original})


def promoted_to(connection: Connection, vault_ids: Collection[str]) -> list[Promotion]:
    query = select(promotions).where(promotions.c.vault_id.in_(vault_ids)).order_by(*promotions.primary_key)
    return [Promotion(*row) for row in connection.execute(query)]


def follow(connection: Connection, vault_id: str, gone: Collection[str], moves: Mapping[str, str]) -> None:
    """Drop the records of files that are gone, and give those of moved files their new paths."""
    for table, column, name in ((recalls, recalls.c.key, _key), (promotions, promotions.c.path, str)):
        mine = table.c.vault_id == vault_id
        for some in _in_parts([name(path) for path in {*gone, *moves.values()} - moves.keys()]):
            connection.execute(delete(table).where(mine, column.in_(some)))
        recorded = set(connection.scalars(select(column).where(mine))) if moves else set()
        moving = [(name(old), name(new)) for old, new in moves.items() if name(old) in recorded]
        # Two files may swap names, so each first takes one that no file can have.
        aside = [(old, f"/{number}") for number, (old, _) in enumerate(moving)]
        for old, new in [*aside, *((f"/{number}", new) for number, (_, new) in enumerate(moving))]:
            connection.execute(update(table).where(mine, column == old).values({column: new}))


def _in_parts(values: Collection[str]) -> list[list[str]]:
    listed = sorted(values)
    return [listed[start : start + _AT_ONCE] for start in range(0, len(listed), _AT_ONCE)]
