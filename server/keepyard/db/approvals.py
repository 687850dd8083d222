"""Changes and calls that wait for a person, and the decisions that stand for a while."""

from collections.abc import Collection, Iterable
from dataclasses import asdict, dataclass
from datetime import datetime
from typing import Annotated, Any, NamedTuple

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    ColumnElement,
    Connection,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    String,
    Table,
    Text,
    bindparam,
    delete,
    func,
    insert,
    null,
    select,
    union_all,
    update,
)

from keepyard.db.schema import INDEXED, PRIMARY, Digest, Id, Name, ObjectId, TokenId, VaultId, metadata, sql, table_of
from keepyard.db.vaults import LIVE_IDS

PENDING = "pending"


approval_files = Table(
    "approval_files",
    metadata,
    Column("approval_id", ForeignKey("approvals.id", ondelete="CASCADE"), primary_key=True),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("path", Text, nullable=False),
    Column("expected", String(64)),
    Column("blob_before", String(40)),
    Column("hash", String(64)),
    Column("executable", Boolean, nullable=False),
    Column("content", LargeBinary),
)


token_policies = Table(
    "token_policies",
    metadata,
    Column("token_id", ForeignKey("tokens.id", ondelete="CASCADE"), primary_key=True),
    Column("policy", Text, nullable=False),
)


@dataclass(frozen=True, slots=True)
class Approval:
    id: Annotated[Id, PRIMARY]
    vault_id: VaultId
    token_id: TokenId | None
    """None if a person asked in the web app."""
    requester: dict[str, Any]
    """The `user`, `token` label, `client`, `channel` and `request` id of the call that was held, and for a person's
    request their id as `person`."""
    digest: Digest
    """Equal for a repeat of that call."""
    action: Name
    summary: str
    why: str
    effects: list[str]
    """Those that asked."""
    detail: dict[str, Any]
    arguments: Annotated[dict[str, Any] | None, sql(type_=JSON(none_as_null=True))]
    """Set if approving repeats the call, rather than committing the files."""
    created_at: datetime
    expires_at: datetime | None
    status: Annotated[str, sql(type_=String(16))] = PENDING
    decided_at: datetime | None = None
    decided_by: Name | None = None
    reason: str | None = None
    commit_id: ObjectId | None = None
    result: Annotated[Any, sql(type_=JSON(none_as_null=True), nullable=True)] = None
    hooked: Annotated[dict[str, Any] | None, sql(type_=JSON(none_as_null=True))] = None
    """The id of the `vault` whose hooks apply to the call, and the `fields` that they are shown."""


approvals = table_of(Approval, "approvals", Index(None, "status", "vault_id"), Index(None, "token_id", "status"))


class HeldFile(NamedTuple):
    path: str
    expected: str | None
    blob_before: str | None
    hash: str | None
    """None for a deletion."""
    executable: bool
    content: bytes | None


@dataclass(frozen=True, slots=True)
class Standing:
    id: Annotated[Id, PRIMARY]
    vault_id: VaultId
    token_id: Annotated[TokenId, INDEXED]
    effect: Annotated[str, sql(type_=String(16))]
    allow: bool
    until: datetime
    decided_by: Name | None
    reason: str | None


standing_decisions = table_of(Standing, "standing_decisions")


_RULES = union_all(
    select(token_policies.c.policy, null(), null()).where(token_policies.c.token_id == bindparam("token")),
    select(standing_decisions.c.effect, standing_decisions.c.allow, standing_decisions.c.reason).where(
        standing_decisions.c.token_id == bindparam("token"),
        standing_decisions.c.vault_id == bindparam("vault"),
        standing_decisions.c.until > bindparam("now"),
    ),
)
_WAITING_IDS = select(approvals.c.vault_id, approvals.c.id).where(
    approvals.c.status == PENDING, approvals.c.expires_at.is_(None) | (approvals.c.expires_at > bindparam("now"))
)


def add(connection: Connection, approval: Approval, files: Iterable[HeldFile]) -> None:
    connection.execute(insert(approvals), asdict(approval))
    if rows := [{"approval_id": approval.id, "position": at, **file._asdict()} for at, file in enumerate(files)]:
        connection.execute(insert(approval_files), rows)


def get(connection: Connection, approval_id: str) -> Approval | None:
    return next(iter(_where(connection, approvals.c.id == approval_id)), None)


def in_vaults(connection: Connection, vault_ids: Collection[str], statuses: Collection[str] = ()) -> list[Approval]:
    """Newest first."""
    having = [approvals.c.status.in_(statuses)] if statuses else []
    return _where(connection, approvals.c.vault_id.in_(vault_ids), *having)


def waiting_like(connection: Connection, approval: Approval) -> Approval | None:
    """The waiting request that this one repeats."""
    same = _from_same_requester(approval), approvals.c.digest == approval.digest
    return next(iter(_where(connection, *same, _is_open(approval.created_at))), None)


def waiting_beside(connection: Connection, approval: Approval) -> tuple[int, int]:
    """How many of its requester's others wait, and the bytes of content that they hold."""
    size = func.coalesce(func.sum(func.length(approval_files.c.content)), 0)
    query = select(func.count(approvals.c.id.distinct()), size).select_from(approvals.outerjoin(approval_files))
    query = query.where(_from_same_requester(approval), approvals.c.vault_id.in_(LIVE_IDS))
    count, held = connection.execute(query.where(_is_open(approval.created_at))).one()
    return count, held


def count_waiting(connection: Connection, now: datetime) -> dict[str, int]:
    """By vault."""
    query = select(approvals.c.vault_id, func.count()).where(_is_open(now)).group_by(approvals.c.vault_id)
    return dict(connection.execute(query).all())


def waiting_ids(connection: Connection, now: datetime) -> dict[str, list[str]]:
    """By vault."""
    found: dict[str, list[str]] = {}
    for vault_id, approval_id in sorted(connection.execute(_WAITING_IDS, {"now": now})):
        found.setdefault(vault_id, []).append(approval_id)
    return found


def overdue(connection: Connection, now: datetime, started_before: datetime) -> list[Approval]:
    """Those that no one answered in time, and calls that were started and never finished."""
    unanswered = (approvals.c.status == PENDING) & (approvals.c.expires_at <= now)
    return _where(
        connection, unanswered | (approvals.c.status == "running") & (approvals.c.decided_at < started_before)
    )


def files(connection: Connection, approval_id: str, *, content: bool = True) -> list[HeldFile]:
    columns = [approval_files.c[name] for name in HeldFile._fields[:-1]]
    query = select(*columns, approval_files.c.content if content else null())
    query = query.where(approval_files.c.approval_id == approval_id).order_by(approval_files.c.position)
    return [HeldFile._make(row) for row in connection.execute(query)]


def change(connection: Connection, approval_id: str, only_from: str | None = None, /, **values: Any) -> bool:
    """False, with nothing changed, if its status is not `only_from`."""
    having = [approvals.c.status == only_from] if only_from else []
    return bool(
        connection.execute(update(approvals).where(approvals.c.id == approval_id, *having).values(**values)).rowcount
    )


def drop_files(connection: Connection, approval_id: str) -> None:
    connection.execute(delete(approval_files).where(approval_files.c.approval_id == approval_id))


def drop_old(connection: Connection, now: datetime, decided_before: datetime) -> None:
    connection.execute(delete(approvals).where(approvals.c.decided_at < decided_before))
    connection.execute(delete(standing_decisions).where(standing_decisions.c.until <= now))


def rules_for(
    connection: Connection, token_id: str, vault_id: str, now: datetime
) -> tuple[str | None, set[str], dict[str, str | None]]:
    """In one query: the token's policy, the effects allowed for now, and those denied for now with their reasons."""
    rows = connection.execute(_RULES, {"token": token_id, "vault": vault_id, "now": now}).all()
    policy = next((name for name, allow, _ in rows if allow is None), None)
    denied = {name: reason for name, allow, reason in rows if allow is not None and not allow}
    return policy, {name for name, allow, _ in rows if allow}, denied


def set_standing(connection: Connection, decision: Standing) -> None:
    same = (standing_decisions.c[name] == getattr(decision, name) for name in ("vault_id", "token_id", "effect"))
    connection.execute(delete(standing_decisions).where(*same))
    connection.execute(insert(standing_decisions), asdict(decision))


def standing(connection: Connection, vault_id: str, now: datetime) -> list[Standing]:
    query = select(standing_decisions).where(
        standing_decisions.c.vault_id == vault_id, standing_decisions.c.until > now
    )
    return [Standing(*row) for row in connection.execute(query.order_by(standing_decisions.c.until))]


def drop_standing(connection: Connection, decision_id: str) -> None:
    connection.execute(delete(standing_decisions).where(standing_decisions.c.id == decision_id))


def drop_standing_reasons(connection: Connection, vault_id: str) -> None:
    connection.execute(update(standing_decisions).where(standing_decisions.c.vault_id == vault_id).values(reason=None))


def token_policy(connection: Connection, token_id: str) -> str | None:
    query = select(token_policies.c.policy).where(token_policies.c.token_id == token_id)
    policy: str | None = connection.scalar(query)
    return policy


def set_token_policy(connection: Connection, token_id: str, policy: str) -> None:
    connection.execute(delete(token_policies).where(token_policies.c.token_id == token_id))
    connection.execute(insert(token_policies), {"token_id": token_id, "policy": policy})


def _from_same_requester(approval: Approval) -> ColumnElement[bool]:
    if approval.token_id:
        return approvals.c.token_id == approval.token_id
    person: ColumnElement[bool] = approvals.c.requester["person"].as_string() == approval.requester["person"]
    return approvals.c.token_id.is_(None) & person


def _is_open(now: datetime) -> ColumnElement[bool]:
    return (approvals.c.status == PENDING) & (approvals.c.expires_at.is_(None) | (approvals.c.expires_at > now))


def _where(connection: Connection, *conditions: ColumnElement[bool]) -> list[Approval]:
    query = select(approvals).where(*conditions).order_by(approvals.c.created_at.desc(), approvals.c.id)
    return [Approval(*row) for row in connection.execute(query)]
