"""How far each person has read a vault's changes, and an index to find the latest of them."""

import sqlalchemy as sa
from alembic import op

revision = "0020_read_marks"
down_revision = "0019_leaving"


def upgrade() -> None:
    op.create_table(
        "read_marks",
        sa.Column("user_id", sa.String(32), sa.ForeignKey("accounts.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("vault_id", sa.String(32), sa.ForeignKey("vaults.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("read_to", sa.DateTime(timezone=True), nullable=False),
        sa.Column("shown_to", sa.DateTime(timezone=True), nullable=False),
        sa.Column("shown_at", sa.DateTime(timezone=True), nullable=False),
    )
    committed = sa.text("commit_id IS NOT NULL")
    op.create_index("ix_audit_commits", "audit", ["vault_id", "id"], sqlite_where=committed, postgresql_where=committed)
