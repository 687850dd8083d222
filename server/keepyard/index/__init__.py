"""Data derived from git: one disposable SQLite file per vault, and the questions that it answers."""
