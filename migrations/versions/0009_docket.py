"""Observations, and decisions about them."""

import sqlalchemy as sa
from alembic import op

from keepyard.db.triggers import append_only, no_replacing

revision = "0009_docket"
down_revision = "0008_verified_email"

BYTEWISE = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def _author() -> list[sa.Column[str]]:
    return [
        sa.Column("agent", sa.Text, nullable=False),
        sa.Column("actor", sa.String(8), nullable=False),
        sa.Column("user_id", sa.String(32), nullable=False),
        sa.Column("user_name", sa.String(64), nullable=False),
        sa.Column("token_id", sa.String(32)),
        sa.Column("token_label", sa.Text),
        sa.Column("private_to", sa.String(32), nullable=False),
    ]


def upgrade() -> None:
    op.create_table(
        "observations",
        sa.Column("id", BYTEWISE, primary_key=True),
        sa.Column("vault_id", sa.String(32), primary_key=True),
        sa.Column("recorded_at", BYTEWISE, nullable=False),
        sa.Column("class_name", sa.Text, nullable=False),
        sa.Column("class_key", BYTEWISE, nullable=False),
        sa.Column("observation", sa.Text, nullable=False),
        sa.Column("scope_kind", sa.String(8), nullable=False),
        sa.Column("scope_ref", sa.Text, nullable=False),
        sa.Column("scope_key", BYTEWISE, nullable=False),
        sa.Column("subject", sa.Text, nullable=False),
        *_author(),
        sa.Index("ix_observations_time", "vault_id", "recorded_at", "id", "private_to", "class_key", "scope_key"),
        sa.Index("ix_observations_class", "vault_id", "class_key", "recorded_at", "id", "private_to"),
        sa.Index("ix_observations_scope", "vault_id", "scope_key", "class_key", "recorded_at", "id", "private_to"),
    )
    op.create_table(
        "adjudications",
        sa.Column("id", BYTEWISE, primary_key=True),
        sa.Column("vault_id", sa.String(32), nullable=False),
        sa.Column("decided_at", BYTEWISE, nullable=False),
        sa.Column("decision", sa.Text, nullable=False),
        sa.Column("rationale", sa.Text, nullable=False),
        sa.Column("note", sa.Text),
        sa.Column("supersedes", BYTEWISE, sa.ForeignKey("adjudications.id"), unique=True),
        *_author(),
        sa.Index("ix_adjudications_time", "vault_id", "decided_at", "id"),
    )
    op.create_table(
        "adjudicated",
        sa.Column("adjudication_id", BYTEWISE, sa.ForeignKey("adjudications.id"), primary_key=True),
        sa.Column("observation_id", BYTEWISE, primary_key=True, index=True),
    )
    dialect = op.get_bind().dialect.name
    keys: dict[str, list[tuple[str, ...]]] = {
        "observations": [("id", "vault_id")],
        "adjudications": [("id",), ("supersedes",)],
        "adjudicated": [("adjudication_id", "observation_id")],
    }
    for table, unique in keys.items():
        for statement in append_only(table, dialect) + no_replacing(table, dialect, unique):
            op.execute(statement)
