"""The layout of a vault's index file."""

import sqlite3

VERSION = 20
"""Raise this when the tables or any parser's results change. Every index is then rebuilt on first use."""

_TABLES = (
    "CREATE TABLE mark (head TEXT, recipe TEXT NOT NULL)",
    """CREATE TABLE files (
        id INTEGER PRIMARY KEY, path TEXT NOT NULL UNIQUE, folded TEXT NOT NULL, link_key TEXT NOT NULL,
        blob TEXT NOT NULL, is_note INTEGER NOT NULL, title TEXT, topic TEXT, task TEXT, label TEXT)""",
    """CREATE TABLE names (file INTEGER, name TEXT, is_title INTEGER, link_key TEXT NOT NULL,
        PRIMARY KEY (file, name, is_title)) WITHOUT ROWID""",
    """CREATE TABLE links (file INTEGER, target TEXT, kind TEXT, link_key TEXT NOT NULL,
        PRIMARY KEY (file, target, kind)) WITHOUT ROWID""",
    # Kept so that a note's page need not parse the notes that link to it, which may be lists of thousands.
    """CREATE TABLE mentions (file INTEGER, target TEXT, kind TEXT, place INTEGER, before TEXT, link TEXT, after TEXT,
        PRIMARY KEY (file, target, kind, place)) WITHOUT ROWID""",
    "CREATE TABLE html_links (file INTEGER, link_key TEXT, PRIMARY KEY (file, link_key)) WITHOUT ROWID",
    # Each note's whole text, for exact search. SQLite searches bytes faster than text.
    "CREATE TABLE contents (file INTEGER PRIMARY KEY, text BLOB NOT NULL)",
    # JSON: a note's properties with their types, and its links in order, each with whether it is an embed.
    "CREATE TABLE metadata (file INTEGER PRIMARY KEY, properties TEXT NOT NULL, links TEXT NOT NULL)",
    "CREATE TABLE tags (file INTEGER, tag TEXT, PRIMARY KEY (file, tag)) WITHOUT ROWID",
    # Only for notes whose frontmatter has any of these.
    """CREATE TABLE standings (file INTEGER PRIMARY KEY, successor TEXT, successor_kind TEXT, ends TEXT, expires TEXT,
        pinned INTEGER, source TEXT, updated TEXT, verified TEXT)""",
    """CREATE TABLE texts (file INTEGER PRIMARY KEY, day TEXT, length INTEGER NOT NULL, passages INTEGER NOT NULL,
        summary TEXT NOT NULL)""",
    "CREATE TABLE spellings (file INTEGER PRIMARY KEY, words TEXT NOT NULL, forms TEXT NOT NULL)",
    "CREATE TABLE passages (id INTEGER PRIMARY KEY, heading TEXT NOT NULL, text TEXT NOT NULL)",
    """CREATE TABLE titles (file INTEGER, name TEXT, key TEXT NOT NULL, reversed TEXT NOT NULL, place INTEGER NOT NULL,
        PRIMARY KEY (file, name)) WITHOUT ROWID""",
    """CREATE TABLE properties (file INTEGER, key TEXT, value TEXT, number REAL,
        PRIMARY KEY (file, key, value)) WITHOUT ROWID""",
    # For each term: how many files have it as a word, how many as a stem, and how often it is used as a stem.
    "CREATE TABLE vocabulary (term TEXT PRIMARY KEY, spelled INTEGER, files INTEGER, uses INTEGER) WITHOUT ROWID",
    # How many files have a word that is not English with this root and stem. With no root, the stem names a language.
    "CREATE TABLE forms (id INTEGER PRIMARY KEY, root TEXT, stem TEXT, files INTEGER, UNIQUE (root, stem))",
    "CREATE INDEX unused_forms ON forms (id) WHERE files = 0",
    "CREATE VIRTUAL TABLE long_roots USING fts5(root, tokenize = 'trigram case_sensitive 1', columnsize = 0)",
    "CREATE TABLE totals AS SELECT 0 AS files, 0 AS passages, 0 AS words",
    "CREATE TABLE postings (stem TEXT, block INTEGER, grades BLOB NOT NULL, UNIQUE (stem, block))",
    # These hold stems with spaces between, so their tokenizer has nothing left to decide.
    "CREATE VIRTUAL TABLE words USING fts5(names, tags, properties, body, tokenize = 'ascii')",
    "CREATE VIRTUAL TABLE name_words USING fts5(names, tokenize = 'ascii')",
)

_INDEXES = (
    "files_by_key ON files (link_key)",
    "files_by_folded ON files (folded)",
    "files_by_topic ON files (topic) WHERE topic IS NOT NULL",
    "files_with_tasks ON files (path) WHERE task IS NOT NULL",
    "names_by_key ON names (link_key)",
    "links_by_key ON links (link_key)",
    "html_links_by_key ON html_links (link_key)",
    "tags_by_tag ON tags (tag)",
    "standings_superseded ON standings (successor) WHERE successor IS NOT NULL",
    "standings_by_end ON standings (ends) WHERE ends IS NOT NULL",
    "standings_pinned ON standings (pinned) WHERE pinned",
    "texts_by_day ON texts (day)",
    "titles_by_key ON titles (key)",
    "titles_by_end ON titles (reversed)",
    "properties_by_key ON properties (key)",
)


def create_tables(connection: sqlite3.Connection, recipe: str) -> None:
    """Start afresh, dropping whatever another version left."""
    listing = "SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY sql NOT LIKE 'CREATE VIRTUAL%'"
    for (name,) in connection.execute(listing).fetchall():
        connection.execute(f'DROP TABLE IF EXISTS "{name}"')
    for statement in _TABLES:
        connection.execute(statement)
    connection.execute("INSERT INTO mark VALUES (NULL, ?)", (recipe,))


def create_indexes(connection: sqlite3.Connection) -> None:
    """Call it once new tables are filled: sorting their rows once is quicker than placing each as it comes."""
    for index in _INDEXES:
        connection.execute(f"CREATE INDEX IF NOT EXISTS {index}")


def read_mark(connection: sqlite3.Connection) -> tuple[str | None, str] | None:
    """The commit that the file reflects and the recipe that it was built with, or None for a new file."""
    try:
        mark: tuple[str | None, str] | None = connection.execute("SELECT head, recipe FROM mark").fetchone()
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname != "SQLITE_ERROR":
            raise
        return None
    return mark
