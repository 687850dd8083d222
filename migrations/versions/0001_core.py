"""Accounts, vaults, grants, tokens and the audit trail."""

import sqlalchemy as sa
from alembic import op

from keepyard.db.triggers import append_only

revision = "0001_core"
down_revision = None

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("name", sa.String(64), nullable=False, unique=True),
        sa.Column("kind", sa.String(8), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("email", sa.Text),
        sa.Column("password_hash", sa.Text),
        sa.Column("is_admin", sa.Boolean, nullable=False),
        sa.Column("disabled_at", MOMENT),
        sa.Column("settings", sa.JSON, nullable=False),
    )
    op.create_table(
        "memberships",
        sa.Column("team_id", sa.String(32), sa.ForeignKey("accounts.id"), primary_key=True),
        sa.Column("user_id", sa.String(32), sa.ForeignKey("accounts.id"), primary_key=True, index=True),
        sa.Column("role", sa.String(8), nullable=False),
    )
    op.create_table(
        "vaults",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("owner_id", sa.String(32), sa.ForeignKey("accounts.id"), nullable=False),
        sa.Column("name", sa.String(64), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("kind", sa.String(8), nullable=False),
        sa.Column("archived_at", MOMENT),
        sa.Column("settings", sa.JSON, nullable=False),
        sa.UniqueConstraint("owner_id", "name"),
    )
    op.create_table(
        "grants",
        sa.Column("vault_id", sa.String(32), sa.ForeignKey("vaults.id"), primary_key=True),
        sa.Column("account_id", sa.String(32), sa.ForeignKey("accounts.id"), primary_key=True, index=True),
        sa.Column("role", sa.String(8), nullable=False),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("user_id", sa.String(32), sa.ForeignKey("accounts.id"), nullable=False, index=True),
        sa.Column("secret_hash", sa.String(64), nullable=False, unique=True),
        sa.Column("label", sa.Text, nullable=False),
        sa.Column("kind", sa.String(8), nullable=False),
        sa.Column("vault_ids", sa.JSON, nullable=False),
        sa.Column("read_only", sa.Boolean, nullable=False),
        sa.Column("folders", sa.JSON, nullable=False),
        sa.Column("toolsets", sa.JSON, nullable=False),
        sa.Column("compact_results", sa.Boolean, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("expires_at", MOMENT),
        sa.Column("last_used_at", MOMENT),
        sa.Column("revoked_at", MOMENT),
    )
    op.create_table(
        "audit",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("at", MOMENT, nullable=False, index=True),
        sa.Column("action", sa.String(64), nullable=False),
        sa.Column("outcome", sa.String(8), nullable=False),
        sa.Column("actor", sa.String(8), nullable=False),
        sa.Column("user_id", sa.String(32)),
        sa.Column("user_name", sa.String(64)),
        sa.Column("token_id", sa.String(32)),
        sa.Column("token_label", sa.Text),
        sa.Column("channel", sa.String(8), nullable=False),
        sa.Column("client", sa.Text),
        sa.Column("request_id", sa.String(32), nullable=False),
        sa.Column("vault_id", sa.String(32)),
        sa.Column("commit_id", sa.String(40)),
        sa.Column("detail", sa.JSON, nullable=False),
        sa.Index("ix_audit_vault_id_id", "vault_id", "id"),
        sa.Index("ix_audit_vault_id_commit_id", "vault_id", "commit_id"),
    )
    op.create_table(
        "audit_files",
        sa.Column("id", SERIAL, primary_key=True),
        sa.Column("audit_id", SERIAL, sa.ForeignKey("audit.id"), nullable=False, index=True),
        sa.Column("vault_id", sa.String(32), nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("blob_before", sa.String(40)),
        sa.Column("blob_after", sa.String(40)),
        sa.Index("ix_audit_files_vault_id_path_id", "vault_id", "path", "id"),
    )
    for table in ("audit", "audit_files"):
        for statement in append_only(table, op.get_bind().dialect.name):
            op.execute(statement)
