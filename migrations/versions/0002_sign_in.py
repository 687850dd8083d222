"""Sessions, password attempts, providers' identities, invitations and OAuth."""

import sqlalchemy as sa
from alembic import op

revision = "0002_sign_in"
down_revision = "0001_core"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("secret_hash", sa.String(64), primary_key=True),
        sa.Column("user_id", sa.String(32), sa.ForeignKey("accounts.id"), nullable=False, index=True),
        sa.Column("expires_at", MOMENT, nullable=False),
    )
    op.create_table(
        "password_attempts",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("name_hash", sa.String(64), nullable=False, index=True),
        sa.Column("address", sa.Text, nullable=False, index=True),
        sa.Column("at", MOMENT, nullable=False, index=True),
    )
    op.create_table(
        "identities",
        sa.Column("issuer", sa.Text, primary_key=True),
        sa.Column("subject", sa.Text, primary_key=True),
        sa.Column("user_id", sa.String(32), sa.ForeignKey("accounts.id"), nullable=False, index=True),
    )
    op.create_table(
        "invitations",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("secret_hash", sa.String(64), nullable=False, unique=True),
        sa.Column("inviter_id", sa.String(32), sa.ForeignKey("accounts.id")),
        sa.Column("email", sa.Text),
        sa.Column("is_admin", sa.Boolean, nullable=False),
        sa.Column("team_id", sa.String(32), sa.ForeignKey("accounts.id")),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False),
    )
    op.create_table(
        "oauth_clients",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("redirect_uris", sa.JSON, nullable=False),
        sa.Column("secret_hash", sa.String(64)),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("fresh_until", MOMENT),
    )
    op.create_table(
        "oauth_apps",
        sa.Column("token_id", sa.String(32), sa.ForeignKey("tokens.id"), primary_key=True),
        sa.Column("client_id", sa.Text, sa.ForeignKey("oauth_clients.id"), nullable=False, index=True),
        sa.Column("redirect_uri", sa.Text, nullable=False),
        sa.Column("resource", sa.Text, nullable=False),
    )
    op.create_table(
        "oauth_secrets",
        sa.Column("secret_hash", sa.String(64), primary_key=True),
        sa.Column("token_id", sa.String(32), sa.ForeignKey("oauth_apps.token_id"), nullable=False, index=True),
        sa.Column("kind", sa.String(8), nullable=False),
        sa.Column("expires_at", MOMENT, nullable=False, index=True),
        sa.Column("used_at", MOMENT),
        sa.Column("detail", sa.JSON, nullable=False),
    )
