"""The commits that each token's clones have fetched or pushed."""

import sqlalchemy as sa
from alembic import op

revision = "0024_clone_positions"
down_revision = "0023_rates_and_retention"


def upgrade() -> None:
    op.create_table(
        "clone_positions",
        sa.Column("vault_id", sa.String(32), sa.ForeignKey("vaults.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("token_id", sa.String(32), sa.ForeignKey("tokens.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("program", sa.String(32), primary_key=True),
        sa.Column("commit_id", sa.String(40), primary_key=True),
        sa.Column("clones", sa.Integer(), nullable=False),
        sa.Column("takes_nearest", sa.Boolean(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
    )
