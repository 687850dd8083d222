"""What agents noticed. Triggers keep the table append-only, and none of its columns holds a judgment."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Index,
    Select,
    Text,
    case,
    func,
    insert,
    literal,
    select,
    tuple_,
)

from keepyard.db.engine import Database
from keepyard.db.schema import PRIMARY, Bytewise, Id, Keyword, Name, SortedText, table_of

SHARED = ""
"""The `private_to` of a row that all the vault's readers see."""

_KEY_LENGTH = 100
_BATCH = 2000


@dataclass(frozen=True, slots=True, kw_only=True)
class Authored:
    agent: str
    """What the client calls itself. The rest is authenticated."""
    actor: Keyword
    user_id: Id
    user_name: Name
    token_id: Id | None
    token_label: str | None
    private_to: Id

    def values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.__dataclass_fields__}


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation(Authored):
    id: Annotated[SortedText, PRIMARY]
    vault_id: Annotated[Id, PRIMARY]
    recorded_at: SortedText
    """UTC with milliseconds, in one fixed width, so that it sorts as text."""
    class_name: str
    observation: str
    scope_kind: Keyword
    scope_ref: str
    subject: str


# No foreign keys: nothing stored may make a recording fail, and a row outlives what it speaks of.
observations = table_of(
    Observation,
    "observations",
    Column("class_key", Bytewise, nullable=False),
    Column("scope_key", Bytewise, nullable=False),
    # Counts span the whole match, so they must be answerable from an index alone.
    Index("ix_observations_time", "vault_id", "recorded_at", "id", "private_to", "class_key", "scope_key"),
    Index("ix_observations_class", "vault_id", "class_key", "recorded_at", "id", "private_to"),
    Index("ix_observations_scope", "vault_id", "scope_key", "class_key", "recorded_at", "id", "private_to"),
)


@dataclass(frozen=True, slots=True)
class Match:
    """Some of the observations that one viewer may see in one vault. An empty field is no filter."""

    vault_id: str
    viewer: str
    """A user's id, or `SHARED` for someone who sees no private rows."""
    class_name: str = ""
    scope_kind: str = ""
    scope_ref: str = ""
    since: str = ""
    before: str = ""
    before_id: str = ""
    ids: Sequence[str] = ()
    also: ColumnElement[bool] | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        c = observations.c
        own = [self.viewer] if self.viewer else []
        audiences = {"": [SHARED, *own], "project": [SHARED], "user": own}[self.scope_kind]
        # Given ids, the primary key is the way in. SQLite would go through the whole vault if it could.
        vault = c.vault_id.concat("") if self.ids else c.vault_id
        found = [vault == self.vault_id, c.private_to.in_(audiences)]
        if self.class_name:
            found.append(c.class_key == key_of(self.class_name))
        if self.scope_ref:
            found.append(c.scope_key == key_of(self.scope_ref))
        if self.since:
            found.append(c.recorded_at >= self.since)
        if self.before_id:
            found.append(tuple_(c.recorded_at, c.id) < (self.before, self.before_id))
        elif self.before:
            found.append(c.recorded_at < self.before)
        if self.ids:
            found.append(c.id.in_(self.ids))
        return found if self.also is None else [*found, self.also]


_COLUMNS = [observations.c[name] for name in Observation.__dataclass_fields__]
_ADD = insert(observations)


def key_of(text: str) -> str:
    """A stand-in that is short enough to index. Postgres refuses a long index entry, and no value may be refused."""
    return text if len(text) <= _KEY_LENGTH else text[:_KEY_LENGTH] + hashlib.sha256(text.encode()).hexdigest()


def add(connection: Connection, rows: Sequence[Observation]) -> None:
    keyed = [row.values() | {"class_key": key_of(row.class_name), "scope_key": key_of(row.scope_ref)} for row in rows]
    if keyed:
        connection.execute(_ADD, keyed)


def present(connection: Connection, vault_id: str, ids: Sequence[str]) -> set[str]:
    """Which of these ids the vault has, whoever may see them."""
    query = select(observations.c.id, observations.c.vault_id).where(observations.c.id.in_(ids))
    return {identifier for identifier, vault in connection.execute(query) if vault == vault_id}


def any_in(connection: Connection, vault_id: str, viewer: str) -> bool:
    query = select(observations.c.id).where(*Match(vault_id, viewer).conditions())
    return connection.execute(query.limit(1)).first() is not None


def newest(connection: Connection, match: Match, limit: int) -> list[Observation]:
    order = observations.c.recorded_at.desc(), observations.c.id.desc()
    rows = connection.execute(select(*_COLUMNS).where(*match.conditions()).order_by(*order).limit(limit))
    return [Observation(**row) for row in rows.mappings()]


def by_user(connection: Connection, match: Match, user_id: str) -> list[Observation]:
    """One batch of a user's own, newest first."""
    return newest(connection, replace(match, also=observations.c.user_id == user_id), _BATCH)


def class_counts(connection: Connection, match: Match) -> dict[str, int]:
    """Most first, then by name."""
    key = observations.c.class_key
    query = select(key, func.count()).where(*match.conditions()).group_by(key)
    if connection.dialect.name == "sqlite" and (match.since or match.before) and not (match.class_name or match.ids):
        # Told the classes, SQLite seeks the range of time within each, instead of scanning or sorting everything.
        query = query.where(key.in_(_class_keys(match.vault_id)))
    counted = connection.execute(query).all()
    named = [(_class_named(connection, match, class_key), count) for class_key, count in counted]
    return dict(sorted(named, key=lambda entry: (-entry[1], entry[0])))


def daily_counts(connection: Connection, match: Match) -> list[tuple[str, str, int]]:
    """Each UTC day that has observations, with a class and its count, oldest first."""
    if connection.dialect.name == "sqlite" and not match.scope_ref:
        query = _run_lengths(match)
    else:
        day, key = _day_of(observations.c.recorded_at).label("day"), observations.c.class_key
        query = select(day, key, func.count()).where(*match.conditions()).group_by(day, key)
    counted = [row for row in connection.execute(query) if row[2]]
    names = {class_key: _class_named(connection, match, class_key) for class_key in {row[1] for row in counted}}
    return sorted((date, names[class_key], count) for date, class_key, count in counted)


def _day_of(time: ColumnElement[str]) -> ColumnElement[str]:
    return func.substr(time, 1, 10, type_=Text)


def _run_lengths(match: Match) -> Select[str, Any, int]:
    """SQLite groups by sorting every row. But in the index by class, one class's day is an unbroken run of entries,
    so this hops from each run to the next, and counts it. A run that the viewer sees nothing of counts 0."""
    # A tilde sorts after every character of a time.
    c, other, end = observations.c, observations.alias().c, match.before or "~"

    def first(key: ColumnElement[str], start: ColumnElement[str] | str) -> ColumnElement[str]:
        later = other.vault_id == match.vault_id, other.class_key == key, other.recorded_at >= start
        query = select(other.recorded_at).where(*later, other.recorded_at < end)
        return query.order_by(other.recorded_at).limit(1).scalar_subquery()

    def after_day(time: ColumnElement[str]) -> ColumnElement[str]:
        return _day_of(time).concat("~")

    one = select(literal(key_of(match.class_name)).label("key"))
    keys = (one if match.class_name else _class_keys(match.vault_id)).subquery().c
    runs = select(keys.key, first(keys.key, match.since).label("start")).cte(recursive=True)
    following = select(runs.c.key, first(runs.c.key, after_day(runs.c.start)))
    runs = runs.union_all(following.where(runs.c.start.is_not(None)))
    # One bound at each end: given two, SQLite may seek by the looser.
    stop = case((after_day(runs.c.start) < end, after_day(runs.c.start)), else_=end)
    within = c.class_key == runs.c.key, c.recorded_at >= runs.c.start, c.recorded_at < stop
    length = select(func.count()).where(*within, *replace(match, class_name="", since="", before="").conditions())
    return select(_day_of(runs.c.start), runs.c.key, length.scalar_subquery()).where(runs.c.start.is_not(None))


def _class_keys(vault_id: str) -> Select[Any]:
    """Found by hopping through the index, at one step for each class."""
    other = observations.alias().c
    lowest = select(func.min(other.class_key).label("key")).where(other.vault_id == vault_id)
    keys = lowest.cte(recursive=True)
    following = select(lowest.where(other.class_key > keys.c.key).scalar_subquery()).where(keys.c.key.is_not(None))
    return select(keys.union_all(following).c.key)


def _class_named(connection: Connection, match: Match, key: str) -> str:
    if len(key) <= _KEY_LENGTH:
        return key
    c = observations.c
    query = select(c.class_name).where(c.vault_id == match.vault_id, c.class_key == key)
    name: str = connection.execute(query.order_by(c.recorded_at).limit(1)).scalar_one()
    return name


def every(connection: Connection, vault_id: str, viewer: str | None) -> Iterator[Observation]:
    """Oldest first, a batch in memory at a time. A viewer of None sees everyone's private rows."""
    c, position = observations.c, ("", "")
    visible = [c.vault_id == vault_id] if viewer is None else Match(vault_id, viewer).conditions()
    query = select(*_COLUMNS).where(*visible).order_by(c.recorded_at, c.id).limit(_BATCH)
    while rows := connection.execute(query.where(tuple_(c.recorded_at, c.id) > position)).mappings().all():
        yield from (Observation(**row) for row in rows)
        position = rows[-1]["recorded_at"], rows[-1]["id"]


def analyse(database: Database) -> None:
    """After a bulk load, Postgres counts from its indexes alone only once it has visited the new rows."""
    if not database.file:
        with database.read() as connection:
            connection.exec_driver_sql("VACUUM (ANALYZE) observations")
