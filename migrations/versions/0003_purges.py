"""Purges, and the map from retired git ids to current ones."""

import sqlalchemy as sa
from alembic import op

revision = "0003_purges"
down_revision = "0002_sign_in"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "purges",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("vault_id", sa.String(32), nullable=False, index=True),
        sa.Column("at", MOMENT, nullable=False),
        sa.Column("user_name", sa.String(64)),
        sa.Column("kind", sa.String(8), nullable=False),
        sa.Column("commits", SERIAL, nullable=False),
        sa.Column("fingerprint", sa.JSON),
        sa.Column("blocking", sa.Boolean, nullable=False),
        sa.Column("finished_at", MOMENT),
    )
    op.create_table(
        "purged_ids",
        sa.Column("purge_id", sa.String(32), sa.ForeignKey("purges.id"), primary_key=True),
        sa.Column("old", sa.String(40), primary_key=True),
        sa.Column("vault_id", sa.String(32), nullable=False),
        sa.Column("kind", sa.String(8), nullable=False),
        sa.Column("new", sa.String(40), nullable=False),
        sa.Column("last_audit_id", SERIAL, nullable=False),
        sa.Index("ix_purged_ids_vault_id_old", "vault_id", "old"),
        sa.Index("ix_purged_ids_vault_id_new", "vault_id", "new"),
    )
