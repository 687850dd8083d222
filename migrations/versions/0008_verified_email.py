"""Whether a provider's sign-in may find an account by its email address."""

import sqlalchemy as sa
from alembic import op

revision = "0008_verified_email"
down_revision = "0007_memory_stores"


def upgrade() -> None:
    op.add_column("accounts", sa.Column("email_verified", sa.Boolean, nullable=False, server_default=sa.false()))
