"""Erases the rows that belong to an account. The database says which they are, so a new table needs no code here."""

from dataclasses import asdict
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Connection, MetaData, Table, delete, select, update

from keepyard.db import accounts
from keepyard.db.accounts import Account
from keepyard.db.schema import metadata


def erase_references(connection: Connection, account_id: str) -> None:
    """Delete every row whose foreign keys lead to the account, except its vaults and what is theirs."""
    schema = MetaData()
    schema.reflect(connection)
    table = schema.tables[accounts.accounts.name]
    _erase_below(connection, table, table.c.id == account_id)


def _erase_below(connection: Connection, parent: Table, which: ColumnElement[bool]) -> None:
    others = [each for each in parent.metadata.sorted_tables if each is not parent and each.name != "vaults"]
    for key in [key for each in others for key in each.foreign_keys if key.references(parent)]:
        table = key.parent.table
        rows = key.parent.in_(select(key.column).where(which))
        if key.ondelete == "SET NULL":
            connection.execute(update(table).where(rows).values({key.parent: None}))
        else:
            _erase_below(connection, table, rows)
            connection.execute(delete(table).where(rows))


def reduce_to_name(connection: Connection, user: Account, at: datetime, undo: dict[str, Any]) -> None:
    erase_references(connection, user.id)
    theirs = [each for each in (user.id, user.own_email) if each]
    for column in [column for table in metadata.tables.values() for column in table.c if column.info.get("personal")]:
        connection.execute(delete(column.table).where(column.in_(theirs)))
    blank = Account(user.id, user.name, user.kind, user.created_at, disabled_at=at, deleted_at=at, undo=undo)
    accounts.change(connection, user.id, **asdict(blank))


def remove_team(connection: Connection, team_id: str) -> None:
    erase_references(connection, team_id)
    connection.execute(delete(accounts.accounts).where(accounts.accounts.c.id == team_id))
