"""Statements that make a table append-only in the database itself. Migrations use them, so they never change."""


def append_only(table: str, dialect: str) -> list[str]:
    if dialect == "sqlite":
        return [
            f"CREATE TRIGGER {table}_no_{verb} BEFORE {verb.upper()} ON {table} "
            f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
            for verb in ("update", "delete")
        ]
    return [
        "CREATE OR REPLACE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
        "$$ BEGIN RAISE EXCEPTION USING MESSAGE = TG_TABLE_NAME || ' is append-only'; END $$",
        f"CREATE TRIGGER {table}_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} "
        "FOR EACH STATEMENT EXECUTE FUNCTION refuse_change()",
    ]


def no_replacing(table: str, dialect: str, keys: list[tuple[str, ...]]) -> list[str]:
    """SQLite's INSERT OR REPLACE deletes a row without firing a delete trigger. `keys` are the table's unique ones."""
    if dialect != "sqlite":
        return []
    matches = (" AND ".join(f"{column} = NEW.{column}" for column in key) for key in [("rowid",), *keys])
    clash = " OR ".join(f"EXISTS (SELECT 1 FROM {table} WHERE {match})" for match in matches)
    return [
        f"CREATE TRIGGER {table}_no_replace BEFORE INSERT ON {table} WHEN {clash} "
        f"BEGIN SELECT RAISE(ABORT, '{table} is append-only'); END"
    ]
