"""Mirrors of vaults on outside remotes."""

import sqlalchemy as sa
from alembic import op

revision = "0005_mirrors"
down_revision = "0004_agents"


def upgrade() -> None:
    op.create_table(
        "mirrors",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column(
            "vault_id", sa.String(32), sa.ForeignKey("vaults.id", ondelete="CASCADE"), nullable=False, unique=True
        ),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("credentials", sa.Text),
        sa.Column("by_operator", sa.Boolean, nullable=False),
        sa.Column("sent", sa.JSON, nullable=False),
        sa.Column("tried_at", sa.DateTime(timezone=True)),
        sa.Column("succeeded_at", sa.DateTime(timezone=True)),
        sa.Column("failures", sa.Integer, nullable=False),
        sa.Column("problem", sa.Text),
    )
