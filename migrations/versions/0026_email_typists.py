"""Which member typed an invited person's address, since it finds that person only for them."""

import sqlalchemy as sa
from alembic import op

revision = "0026_email_typists"
down_revision = "0025_members_teams"


def upgrade() -> None:
    op.add_column("accounts", sa.Column("email_typed_by", sa.String(32)))
