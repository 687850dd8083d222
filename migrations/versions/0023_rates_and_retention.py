"""The allowance that workers share for each token, and the mark of audit rows that may expire.

Rows that exist already are not marked, so an upgrade deletes none.
"""

import sqlalchemy as sa
from alembic import op

revision = "0023_rates_and_retention"
down_revision = "0022_invitations_and_mail"

_TRIGGERS = {
    "sqlite": [
        "DROP TRIGGER audit_no_delete",
        "CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit WHEN NOT OLD.routine "
        "BEGIN SELECT RAISE(ABORT, 'audit is append-only'); END",
    ],
    "postgresql": [
        "DROP TRIGGER audit_append_only ON audit",
        "CREATE TRIGGER audit_append_only BEFORE UPDATE OR TRUNCATE ON audit "
        "FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()",
        "CREATE TRIGGER audit_no_delete BEFORE DELETE ON audit "
        "FOR EACH ROW WHEN (NOT OLD.routine) EXECUTE FUNCTION refuse_change()",
    ],
}


def upgrade() -> None:
    op.create_table(
        "rate_allowances",
        sa.Column("token_id", sa.String(32), sa.ForeignKey("tokens.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("requests", sa.Double(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
    )
    op.add_column("audit", sa.Column("routine", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.create_index(
        "ix_audit_routine",
        "audit",
        ["at", "id"],
        sqlite_where=sa.text("routine = 1"),
        postgresql_where=sa.text("routine"),
    )
    for statement in _TRIGGERS[op.get_bind().dialect.name]:
        op.execute(statement)
