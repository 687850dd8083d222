"""What all tables share."""

import secrets
from dataclasses import fields
from datetime import UTC, datetime
from types import NoneType
from typing import Annotated, Any, get_args, get_origin

import sqlalchemy as sa

metadata = sa.MetaData(
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# SQLite numbers rows by itself only for a column declared as INTEGER.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC on both databases. SQLite would otherwise drop the zone without converting."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


def sql(**options: Any) -> tuple[tuple[str, Any], ...]:
    """For `Annotated`: the options of a field's `Column`, and `references` and `ondelete` for its foreign key."""
    return tuple(options.items())


PRIMARY, INDEXED, UNIQUE = sql(primary_key=True), sql(index=True), sql(unique=True)
Keyword = Annotated[str, sql(type_=sa.String(8))]
Id = Annotated[str, sql(type_=sa.String(32))]
ObjectId = Annotated[str, sql(type_=sa.String(40))]
Name = Annotated[str, sql(type_=sa.String(64))]
Digest = Annotated[str, sql(type_=sa.String(64))]
Bytewise = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
"""Text that sorts the same on both databases, whatever the locale."""
SortedText = Annotated[str, sql(type_=Bytewise)]
AccountId = Annotated[str, sql(references="accounts.id")]
VaultId = Annotated[str, sql(references="vaults.id", ondelete="CASCADE")]
TokenId = Annotated[str, sql(references="tokens.id", ondelete="CASCADE")]
PERSONAL_ROW = sql(info={"personal": True})
"""For a column with no foreign key that may hold a user's id or address. Such a row is erased with that user."""
_TYPES = {str: sa.Text, int: sa.Integer, bool: sa.Boolean, datetime: Moment, list: sa.JSON, dict: sa.JSON}


def table_of(record: type[Any], name: str, *more: sa.schema.SchemaItem, serial: str = "", joined: str = "") -> sa.Table:
    """A table with a column for each field of a dataclass, in the same order, so that `record(*row)` reads a row.

    `serial` names a first column in which the database numbers the rows, and `joined` a field from another table.
    """
    numbered = [sa.Column(serial, Serial, primary_key=True)] if serial else []
    columns = (_column(each.name, each.type) for each in fields(record) if each.name != joined)
    return sa.Table(name, metadata, *numbered, *columns, *more)


def _column(name: str, hint: Any) -> sa.Column[Any]:
    options: dict[str, Any] = {"nullable": False}
    while (is_annotated := get_origin(hint) is Annotated) or NoneType in get_args(hint):
        hint, *extras = get_args(hint)
        options |= {key: value for each in extras for key, value in each} if is_annotated else {"nullable": True}
    if target := options.pop("references", None):
        return sa.Column(name, sa.ForeignKey(target, ondelete=options.pop("ondelete", None)), **options)
    return sa.Column(name, options.pop("type_", None) or _TYPES[get_origin(hint) or hint], **options)


def new_id(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(8)}"
