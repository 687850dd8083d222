"""Vaults and accounts that are deleted, but can still be restored."""

import sqlalchemy as sa
from alembic import op

revision = "0019_leaving"
down_revision = "0018_form_submissions"


def upgrade() -> None:
    op.add_column("vaults", sa.Column("deleted_at", sa.DateTime(timezone=True)))
    op.add_column("vaults", sa.Column("deleted_name", sa.String(64)))
    op.add_column("accounts", sa.Column("deleted_at", sa.DateTime(timezone=True)))
    op.add_column("accounts", sa.Column("undo", sa.JSON))
