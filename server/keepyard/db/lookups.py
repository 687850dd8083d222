"""The few queries that every request makes, which cost less to run than SQLAlchemy's handling of them does."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from sqlalchemy import Connection, Dialect, Select


class _Compiled(NamedTuple):
    sql: str
    constants: dict[str, Any]
    order: Sequence[str] | None
    """For a driver that takes its values by position."""
    converters: list[tuple[int, Callable[[Any], Any]]]


class Lookup:
    """A query that is compiled once and handed straight to the driver. Its parameters must all be text."""

    def __init__(self, query: Select[*tuple[Any, ...]]) -> None:
        self._query = query
        self._compiled: dict[str, _Compiled] = {}

    def __call__(self, connection: Connection, **values: str) -> list[list[Any]]:
        dialect = connection.dialect
        if (compiled := self._compiled.get(dialect.name)) is None:
            compiled = self._compiled[dialect.name] = self._compile(dialect)
        named = compiled.constants | values
        try:
            # A cursor remembers how to read its query's columns, and `info` lasts as long as the driver's connection.
            if (cursor := connection.info.get(self)) is None:
                cursor = connection.info[self] = connection.connection.cursor()
            given = named if compiled.order is None else [named[name] for name in compiled.order]
            rows = [list(row) for row in cursor.execute(compiled.sql, given).fetchall()]
        except dialect.loaded_dbapi.Error:
            # Asked the usual way, a failure is reported like any other, and a dead connection leaves the pool.
            return [list(row) for row in connection.execute(self._query, values)]
        for row in rows:
            for column, convert in compiled.converters:
                if (value := row[column]) is not None:
                    row[column] = convert(value)
        return rows

    def _compile(self, dialect: Dialect) -> _Compiled:
        compiled = self._query.compile(dialect=dialect)
        kinds = (column.type.dialect_impl(dialect) for column in self._query.selected_columns)
        converters = enumerate(kind.result_processor(dialect, None) for kind in kinds)
        return _Compiled(
            compiled.string,
            dict(compiled.params),
            compiled.positiontup,
            [(column, convert) for column, convert in converters if convert],
        )
