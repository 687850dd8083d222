"""Which teams a member formed, since a provider's groups must not fill those."""

import sqlalchemy as sa
from alembic import op

revision = "0025_members_teams"
down_revision = "0024_clone_positions"


def upgrade() -> None:
    op.add_column("accounts", sa.Column("formed_by_member", sa.Boolean, nullable=False, server_default=sa.false()))
