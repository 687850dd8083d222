"""How many more requests each token may make, among all workers."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from sqlalchemy import Connection, Double, bindparam, select, text, update

from keepyard.db.schema import PRIMARY, Moment, TokenId, sql, table_of


@dataclass(frozen=True, slots=True)
class Allowance:
    token_id: Annotated[TokenId, PRIMARY]
    requests: Annotated[float, sql(type_=Double)]
    at: datetime
    """When it held that many."""


allowances = table_of(Allowance, "rate_allowances")
_START = text("INSERT INTO rate_allowances VALUES (:token, :requests, :at) ON CONFLICT DO NOTHING").bindparams(
    bindparam("at", type_=Moment)
)


def locked(connection: Connection, first: Allowance) -> Allowance:
    """A token's allowance, which is `first` if it has none yet. No one else can change it during this transaction."""
    connection.execute(_START, {"token": first.token_id, "requests": first.requests, "at": first.at})
    query = select(allowances).where(allowances.c.token_id == first.token_id).with_for_update()
    return Allowance(*connection.execute(query).one())


def store(connection: Connection, allowance: Allowance) -> None:
    theirs = allowances.c.token_id == allowance.token_id
    connection.execute(update(allowances).where(theirs).values(requests=allowance.requests, at=allowance.at))
