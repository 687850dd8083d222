"""A vault's history by path, in a disposable SQLite file that follows the branch and the audit trail.

Git finds a note's history by comparing every commit's trees, which gets slower with each one. Here it is one index
range: each change belongs to a *line*, which is one file's life through its renames.
"""

import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from keepyard.db import commit_records
from keepyard.db.audit import Event
from keepyard.db.engine import Database
from keepyard.formats.frontmatter import read_frontmatter
from keepyard.formats.memory import declared_topic, topic_key
from keepyard.formats.text import decode
from keepyard.git import log
from keepyard.git.log import ChangedFile, LogEntry
from keepyard.git.repository import Repository
from keepyard.index.disposable import DisposableFile, T, connect, create
from keepyard.index.locking import locked
from keepyard.paths import is_note, is_under

_VERSION = 3
_LARGEST_READ = 1 << 20
_LAST_SECOND = 253_402_300_799
_RECORD = "at, kind, user_id, user, token_id, token, client, action, is_tip, base"
_TABLES = f"""
    CREATE TABLE mark (head TEXT, audit INTEGER NOT NULL);
    INSERT INTO mark VALUES (NULL, 0);
    CREATE TABLE commits (
        seq INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, parents, author, subject, files,
        at, kind DEFAULT 'human', user_id, user, token_id, token, client, action, is_tip, base, undone_by);
    CREATE INDEX commits_by_time ON commits (at);
    CREATE INDEX commits_by_kind ON commits (kind);
    CREATE INDEX commits_by_user ON commits (user);
    CREATE INDEX commits_by_token_id ON commits (token_id);
    CREATE INDEX commits_by_token ON commits (token);
    CREATE TABLE changes (
        seq INTEGER, path TEXT, before, after, old_path, line INTEGER, PRIMARY KEY (seq, path)) WITHOUT ROWID;
    CREATE INDEX changes_by_line ON changes (line, seq);
    CREATE INDEX changes_by_path ON changes (path, seq);
    CREATE TABLE paths (path TEXT PRIMARY KEY, line INTEGER, moved_away INTEGER) WITHOUT ROWID;
    CREATE TABLE gone (path TEXT PRIMARY KEY, seq INTEGER, blob TEXT, topic TEXT) WITHOUT ROWID;
    CREATE INDEX gone_by_topic ON gone (topic) WHERE topic IS NOT NULL;
    CREATE INDEX gone_in_order ON gone (seq);
    PRAGMA user_version = {_VERSION};
"""


@dataclass(slots=True)
class HistoryFile(DisposableFile):
    """Holds nothing open, so the file can be deleted at any time."""

    file: Path
    _vault_id: str
    _repository: Repository
    _database: Database
    _shown: Callable[[str], bool]
    """Which paths belong in the history."""
    _is_writing: Callable[[], bool]
    """Whether a write is under way, whose commit may be on the branch ahead of its record."""

    def _ask(self, question: Callable[[sqlite3.Connection], T]) -> T:
        with locked(self.file):
            if self.file.exists():
                with closing(connect(self.file)) as connection:
                    if self._catch_up(connection):
                        return question(connection)
            create(self.file, f"BEGIN; {_TABLES} COMMIT;")
            with closing(connect(self.file)) as connection:
                self._catch_up(connection)
                return question(connection)

    def _catch_up(self, connection: sqlite3.Connection) -> bool:
        """False if the file is of another version, or of a history that has since been rewritten."""
        if connection.execute("PRAGMA user_version").fetchone()[0] != _VERSION:
            return False
        known, last_row = connection.execute("SELECT head, audit FROM mark").fetchone()
        # A row is written after its commit lands, so rows read before the head never run ahead of it.
        with self._database.read() as records:
            rows = commit_records.since(records, self._vault_id, last_row)
        head = self._repository.head()
        recorded = rows[-1][1].commit_id if rows else known
        if recorded and head != recorded and self._is_writing() and self._repository.has(recorded):
            head = recorded
        if head == known and not rows:
            return True
        if known and not (self._repository.has(known) and self._repository.reaches(head, known)):
            return False
        added = {each.id: each for each in log.commits(self._repository.root, known, head)} if head else {}
        events = [event for _, event in rows if not (event.action == "create_vault" and event.detail.get("imported"))]
        waiting = dict(added)
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            for event in events:
                if not self._add_ref_update(connection, waiting, event):
                    return False
            self._add(connection, _oldest_first(waiting, head), {})
            self._note_deletions(connection, head, added.values())
            connection.execute("UPDATE mark SET head = ?, audit = ?", (head, rows[-1][0] if rows else last_row))
        return True

    def _add_ref_update(self, connection: sqlite3.Connection, waiting: dict[str, LogEntry], event: Event) -> bool:
        """Add the commits that a record covers. False if they were read before it, and so were misunderstood."""
        tip, detail, covered = event.commit_id, event.detail, [event.commit_id]
        if tip and tip in waiting:
            # What came before is covered by no record: an import, or someone's own commit in the checkout.
            for earlier in [detail["old"]] if "old" in detail else waiting[tip].parents:
                self._add(connection, _oldest_first(waiting, earlier), {})
            commits = list(_oldest_first(waiting, tip))
            self._add(connection, commits, detail.get("moves", {}))
            covered = [commit.id for commit in commits]
        elif detail.keys() & {"old", "moves"}:
            return not connection.execute("SELECT 1 FROM commits WHERE id = ? AND action IS NULL", (tip,)).fetchone()
        who = event.actor, event.user_id, event.user_name, event.token_id, event.token_label, event.client
        record = int(event.at.timestamp() * 1000), *who, event.action
        connection.executemany(
            f"UPDATE commits SET ({_RECORD}) = (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) WHERE id = ? AND action IS NULL",
            [(*record, commit == tip, detail.get("old"), commit) for commit in covered],
        )
        undone = [(tip, commit) for commit in detail.get("undone", ())]
        connection.executemany("UPDATE commits SET undone_by = ? WHERE id = ?", undone)
        return True

    def _add(self, connection: sqlite3.Connection, commits: Iterable[LogEntry], moves: dict[str, str]) -> None:
        run = connection.execute
        for commit in commits:
            lines = run("SELECT coalesce(max(line), 0) FROM changes").fetchone()[0]
            files = _with_moves(commit.files, moves, self._shown)
            author = commit.committer if commit.author.startswith("agentkeep-") else commit.author
            claims = author[:100], commit.subject[:1200], min(commit.seconds, _LAST_SECOND) * 1000
            seq = run(
                "INSERT INTO commits (id, parents, files, author, subject, at) VALUES (?, ?, ?, ?, ?, ?)",
                (commit.id, " ".join(commit.parents), len(files), *claims),
            ).lastrowid
            left = [(file.old_path,) for file in files if file.old_path]
            connection.executemany("UPDATE paths SET moved_away = 1 WHERE path = ?", left)
            earlier = [
                run("SELECT line, moved_away FROM paths WHERE path = ?", (file.old_path or file.path,)).fetchone()
                for file in files
            ]
            for file, found in zip(files, earlier, strict=True):
                # A note that is made again continues its line. One that takes a name which another left does not.
                continues = found and (file.before or not found[1])
                lines += not continues
                line = found[0] if continues else lines
                run("INSERT INTO changes VALUES (?, ?, ?, ?, ?, ?)", (seq, *file, line))
                # An edit from a clone that had not seen the file's move does not bring the old name back.
                is_away = bool(found and found[1] and file.before and not file.old_path)
                run("INSERT OR REPLACE INTO paths VALUES (?, ?, ?)", (file.path, line, is_away))

    def _note_deletions(self, connection: sqlite3.Connection, head: str | None, commits: Iterable[LogEntry]) -> None:
        touched = {path for commit in commits for file in commit.files for path in (file.path, file.old_path)}
        for path in filter(self._shown, filter(None, touched)):
            connection.execute("DELETE FROM gone WHERE path = ?", (path,))
            if (entry := self._repository.entry(head, path)) is None or not entry.is_file:
                query = """SELECT seq, coalesce(after, before) FROM changes JOIN paths USING (path)
                    WHERE path = ? AND NOT moved_away ORDER BY seq DESC LIMIT 1"""
                for seq, blob in connection.execute(query, (path,)).fetchall():
                    connection.execute(
                        "INSERT INTO gone VALUES (?, ?, ?, ?)", (path, seq, blob, self._topic(path, blob))
                    )

    def _topic(self, path: str, blob: str) -> str | None:
        """What a deleted memory was about, so that `remember` finds it under whatever name it had."""
        if not (is_note(path) and is_under(path, "memory") and self._repository.has(blob)):
            return None
        text = decode(self._repository.read(blob)).text if self._repository.size(blob) <= _LARGEST_READ else ""
        topic = declared_topic(path, read_frontmatter(text))
        return topic and topic_key(topic)


def _oldest_first(waiting: dict[str, LogEntry], tip: str | None) -> Iterator[LogEntry]:
    """Take `tip` and its ancestors out of `waiting`, parents before children."""
    stack = [tip] if tip and tip in waiting else []
    while stack:
        if parent := next((each for each in waiting[stack[-1]].parents if each in waiting), None):
            stack.append(parent)
        else:
            yield waiting.pop(stack.pop())


def _with_moves(files: list[ChangedFile], moves: dict[str, str], shown: Callable[[str], bool]) -> list[ChangedFile]:
    """The files that are shown, with recorded moves in place of git's guesses, which go by likeness."""
    if not moves and not any(file.old_path for file in files):
        return [file for file in files if shown(file.path)]
    before = {file.old_path or file.path: file.before for file in files if file.before}
    after = {file.path: file.after for file in files if file.after}
    renamed = []
    for old, new in (moves or {file.old_path: file.path for file in files if file.old_path}).items():
        if old in before and new in after and new not in before and shown(old) and shown(new):
            renamed.append(ChangedFile(new, before.pop(old), after.pop(new), old))
    return renamed + [
        ChangedFile(path, before.get(path), after.get(path)) for path in filter(shown, {**before, **after})
    ]
