"""Approvals of scripts, and the runs of schedules."""

import sqlalchemy as sa
from alembic import op

revision = "0004_agents"
down_revision = "0003_purges"

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "script_approvals",
        sa.Column("vault_id", sa.String(32), sa.ForeignKey("vaults.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("script", sa.Text, primary_key=True),
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("approved_by", sa.String(64)),
        sa.Column("approved_at", MOMENT, nullable=False),
    )
    op.create_table(
        "schedule_runs",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("vault_id", sa.String(32), sa.ForeignKey("vaults.id", ondelete="CASCADE"), nullable=False),
        sa.Column("schedule", sa.String(100), nullable=False),
        sa.Column("number", sa.Integer, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("due_at", MOMENT, nullable=False),
        sa.Column("claimed_at", MOMENT, nullable=False),
        sa.Column("lease_until", MOMENT, nullable=False),
        sa.Column("user_id", sa.String(32)),
        sa.Column("user_name", sa.String(64)),
        sa.Column("token_label", sa.Text),
        sa.Column("state", sa.String(8), nullable=False),
        sa.Column("finished_at", MOMENT),
        sa.Column("result", sa.Text),
        sa.UniqueConstraint("vault_id", "schedule", "number"),
    )
