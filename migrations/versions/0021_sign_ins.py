"""Passkeys, what a person needs to recognise a session, and which token made each token."""

import sqlalchemy as sa
from alembic import op

revision = "0021_sign_ins"
down_revision = "0020_read_marks"


def upgrade() -> None:
    op.add_column("tokens", sa.Column("parent_id", sa.String(32)))
    op.add_column("sessions", sa.Column("created_at", sa.DateTime(timezone=True)))
    op.add_column("sessions", sa.Column("method", sa.Text))
    op.add_column("sessions", sa.Column("passkey_id", sa.String(32)))
    op.add_column("sessions", sa.Column("seen_at", sa.DateTime(timezone=True)))
    op.add_column("sessions", sa.Column("address", sa.Text))
    op.add_column("sessions", sa.Column("user_agent", sa.Text))
    op.create_table(
        "passkeys",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column(
            "user_id", sa.String(32), sa.ForeignKey("accounts.id", ondelete="CASCADE"), nullable=False, index=True
        ),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("host", sa.Text, nullable=False),
        sa.Column("credential_id", sa.Text, nullable=False, unique=True),
        sa.Column("public_key", sa.Text, nullable=False),
        sa.Column("sign_count", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_used_at", sa.DateTime(timezone=True)),
    )
    op.create_table(
        "spent_challenges",
        sa.Column("digest", sa.String(64), primary_key=True),
        sa.Column("spent_at", sa.DateTime(timezone=True), nullable=False, index=True),
    )
