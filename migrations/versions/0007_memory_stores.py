"""Memory stores, their memories and versions, and mounts."""

import sqlalchemy as sa
from alembic import op

revision = "0007_memory_stores"
down_revision = "0006_guardrails"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def _vault() -> sa.ForeignKey:
    return sa.ForeignKey("vaults.id", ondelete="CASCADE")


def upgrade() -> None:
    op.create_table(
        "memory_stores",
        sa.Column("id", sa.String(32), _vault(), primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("description", sa.Text, nullable=False),
        sa.Column("metadata", sa.JSON, nullable=False),
        sa.Column("updated_at", MOMENT, nullable=False),
        sa.Column("initializing", sa.Boolean, nullable=False),
        sa.Column("creation_key", sa.String(64), unique=True),
        sa.Column("head", sa.String(40)),
    )
    op.create_table(
        "mounts",
        sa.Column("token_id", sa.String(32), sa.ForeignKey("tokens.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("store_id", sa.String(32), _vault(), primary_key=True, index=True),
        sa.Column("position", sa.Integer, nullable=False),
        sa.Column("slug", sa.Text, nullable=False),
        sa.Column("read_only", sa.Boolean, nullable=False),
        sa.Column("instructions", sa.Text, nullable=False),
    )
    op.create_table(
        "memories",
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("store_id", sa.String(32), _vault(), nullable=False),
        sa.Column("path", sa.Text().with_variant(sa.Text(collation="C"), "postgresql"), nullable=False),
        sa.Column("version_id", sa.String(32), nullable=False),
        sa.Column("blob", sa.String(40), nullable=False),
        sa.Column("sha256", sa.String(64), nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("metadata", sa.JSON, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("updated_at", MOMENT, nullable=False),
        sa.UniqueConstraint("store_id", "path"),
    )
    op.create_table(
        "memory_versions",
        sa.Column("number", SERIAL, primary_key=True),
        sa.Column("id", sa.String(32), nullable=False, unique=True),
        sa.Column("store_id", sa.String(32), _vault(), nullable=False),
        sa.Column("memory_id", sa.String(32), nullable=False),
        sa.Column("operation", sa.String(8), nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("user_id", sa.String(32)),
        sa.Column("token_id", sa.String(32)),
        sa.Column("path", sa.Text),
        sa.Column("blob", sa.String(40)),
        sa.Column("sha256", sa.String(64)),
        sa.Column("size", sa.BigInteger),
        sa.Column("redacted_at", MOMENT),
        sa.Column("redactor_id", sa.String(32)),
        sa.Column("redactor_token_id", sa.String(32)),
        sa.Index("ix_memory_versions_store_id_number", "store_id", "number"),
        sa.Index("ix_memory_versions_store_id_memory_id_number", "store_id", "memory_id", "number"),
    )
