"""Alembic's entry point. Keepyard runs it by itself at start-up, inside a transaction that it has opened."""

from alembic import context

from keepyard.db.schema import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata, transactional_ddl=True)
context.run_migrations()
