"""Decisions about sources that were considered for ingest."""

import sqlalchemy as sa
from alembic import op

revision = "0010_triage"
down_revision = "0009_docket"


def upgrade() -> None:
    op.create_table(
        "triage",
        sa.Column("vault_id", sa.String(32), sa.ForeignKey("vaults.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("path", sa.Text, primary_key=True),
        sa.Column("decision", sa.String(8), nullable=False),
        sa.Column("user_name", sa.String(64)),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
    )
