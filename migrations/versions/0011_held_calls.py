"""The call behind a request for approval, as hooks see it."""

import sqlalchemy as sa
from alembic import op

revision = "0011_held_calls"
down_revision = "0010_triage"


def upgrade() -> None:
    op.add_column("approvals", sa.Column("hooked", sa.JSON))
