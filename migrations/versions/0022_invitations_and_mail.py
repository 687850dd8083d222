"""Invitations for people who have accounts, how far an address is trusted, links that reset or confirm, and mail."""

import sqlalchemy as sa
from alembic import op

revision = "0022_invitations_and_mail"
down_revision = "0021_sign_ins"

MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("accounts", sa.Column("email_standing", sa.String(16), nullable=False, server_default="given"))
    op.add_column("invitations", sa.Column("role", sa.String(8), nullable=False, server_default="member"))
    op.add_column("invitations", sa.Column("invitee_id", sa.String(32)))
    op.add_column("invitations", sa.Column("mailed_hash", sa.String(64)))
    op.create_table(
        "account_links",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("purpose", sa.String(8), nullable=False),
        sa.Column("user_id", sa.String(32), sa.ForeignKey("accounts.id", ondelete="CASCADE"), nullable=False),
        sa.Column("email", sa.Text),
        sa.Column("expires_at", MOMENT, nullable=False),
        sa.Column("secret_hash", sa.String(64), unique=True),
    )
    op.create_table(
        "outbox",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("kind", sa.String(16), nullable=False),
        sa.Column("about", sa.String(32), nullable=False),
        sa.Column("recipient", sa.Text, nullable=False),
        sa.Column("caused_by", sa.String(32), sa.ForeignKey("accounts.id", ondelete="CASCADE"), index=True),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("due_at", MOMENT, index=True),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("error", sa.Text),
    )
