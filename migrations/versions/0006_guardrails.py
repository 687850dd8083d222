"""Approvals, policies, webhooks and stored results."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006_guardrails"
down_revision = "0005_mirrors"

MOMENT = sa.DateTime(timezone=True)


def _part_of(table: str, column: str, **options: Any) -> sa.Column[str]:
    return sa.Column(column, sa.String(32), sa.ForeignKey(f"{table}.id", ondelete="CASCADE"), nullable=False, **options)


def upgrade() -> None:
    op.create_table(
        "approvals",
        sa.Column("id", sa.String(32), primary_key=True),
        _part_of("vaults", "vault_id"),
        _part_of("tokens", "token_id"),
        sa.Column("requester", sa.JSON, nullable=False),
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("action", sa.String(64), nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("why", sa.Text, nullable=False),
        sa.Column("effects", sa.JSON, nullable=False),
        sa.Column("detail", sa.JSON, nullable=False),
        sa.Column("arguments", sa.JSON),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("expires_at", MOMENT),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("decided_at", MOMENT),
        sa.Column("decided_by", sa.String(64)),
        sa.Column("reason", sa.Text),
        sa.Column("commit_id", sa.String(40)),
        sa.Column("result", sa.JSON),
        sa.Index("ix_approvals_status_vault_id", "status", "vault_id"),
        sa.Index("ix_approvals_token_id_status", "token_id", "status"),
    )
    op.create_table(
        "approval_files",
        _part_of("approvals", "approval_id", primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("expected", sa.String(64)),
        sa.Column("blob_before", sa.String(40)),
        sa.Column("hash", sa.String(64)),
        sa.Column("executable", sa.Boolean, nullable=False),
        sa.Column("content", sa.LargeBinary),
    )
    op.create_table(
        "standing_decisions",
        sa.Column("id", sa.String(32), primary_key=True),
        _part_of("vaults", "vault_id"),
        _part_of("tokens", "token_id", index=True),
        sa.Column("effect", sa.String(16), nullable=False),
        sa.Column("allow", sa.Boolean, nullable=False),
        sa.Column("until", MOMENT, nullable=False),
        sa.Column("decided_by", sa.String(64)),
        sa.Column("reason", sa.Text),
    )
    op.create_table(
        "token_policies",
        _part_of("tokens", "token_id", primary_key=True),
        sa.Column("policy", sa.Text, nullable=False),
    )
    op.create_table(
        "webhooks",
        sa.Column("id", sa.String(32), primary_key=True),
        _part_of("vaults", "vault_id", index=True),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("events", sa.JSON, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
    )
    op.create_table(
        "webhook_deliveries",
        sa.Column("id", sa.String(32), primary_key=True),
        _part_of("webhooks", "webhook_id", index=True),
        sa.Column("event", sa.String(32), nullable=False),
        sa.Column("data", sa.JSON, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("due_at", MOMENT, index=True),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("delivered_at", MOMENT),
        sa.Column("problem", sa.Text),
    )
    op.create_table(
        "stored_results",
        sa.Column("id", sa.String(32), primary_key=True),
        _part_of("tokens", "token_id", index=True),
        sa.Column("vault_ids", sa.JSON, nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False, index=True),
        sa.Column("length", sa.Integer, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
    )
