"""Questions for a vault's history file."""

import sqlite3
from dataclasses import asdict, dataclass
from typing import NamedTuple

from keepyard.formats.resolve import link_key
from keepyard.git.log import ChangedFile
from keepyard.paths import is_under

_FILE = "path, before, after, old_path"


class Commit(NamedTuple):
    """`author` and `subject` are the commit's own claims. From `at` on, the fields are the audit trail's."""

    seq: int
    id: str
    parents: str
    author: str
    subject: str
    files: int
    at: int
    """Milliseconds since 1970. With no record, the commit's own time."""
    kind: str
    user_id: str | None
    user: str | None
    token_id: str | None
    token: str | None
    client: str | None
    action: str | None
    """None if there is no record."""
    is_tip: bool | None
    """Whether the branch moved to it. A push or a merge has one tip, and its other commits share that one's record."""
    base: str | None
    """For a commit that came in a push or a merge, where the branch was before."""
    undone_by: str | None
    """The latest undo of it, which may itself have been undone. Ask `undoer`."""

    @property
    def parent(self) -> str | None:
        return self.parents[:40] or None


_COLUMNS = ", ".join(Commit._fields)


@dataclass(frozen=True, slots=True)
class Filter:
    line: int | None = None
    user: str | None = None
    token: str | None = None
    """An id or a label."""
    kind: str | None = None
    since: int | None = None
    until: int | None = None
    deleted: bool = False
    """Only commits that deleted a file which is still gone."""
    folder: str | None = None
    """Only files that were in it, or were moved out of it."""
    news_to: str | None = None
    """A user's id. Only recorded commits, by agents or by other people."""

    def files_sql(self, connection: sqlite3.Connection) -> str:
        """The test of a row of `changes`."""
        tests = [f"line = {self.line}"] if self.line else []
        if self.deleted:
            tests.append("path IN (SELECT path FROM gone WHERE gone.seq = changes.seq)")
        if folder := self.folder:
            connection.create_function("in_folder", 1, lambda path: path is not None and is_under(path, folder))
            tests.append("(in_folder(path) OR in_folder(old_path))")
        return " AND ".join(tests) or "1"

    def sql(self, connection: sqlite3.Connection) -> str:
        """The test of a row of `commits`."""
        # Given a line, its few commits are the place to start, and `+` keeps SQLite from a wider index.
        plain = "+" if self.line else ""
        tests = {
            "seq IN (SELECT seq FROM changes WHERE line = :line)": self.line,
            f"{plain}user = :user": self.user,
            f"({plain}token_id = :token OR {plain}token = :token)": self.token,
            f"{plain}kind = :kind": self.kind,
            f"{plain}at >= :since": self.since,
            f"{plain}at < :until": self.until,
            "action != 'create_vault' AND (kind = 'agent' OR user_id IS NOT :news_to)": self.news_to,
            f"EXISTS (SELECT 1 FROM changes WHERE seq = commits.seq AND {self.files_sql(connection)})": self.folder,
        }
        given = [test for test, value in tests.items() if value is not None]
        return " AND ".join([*given, "seq IN (SELECT seq FROM gone)" if self.deleted else "1"])


def commits(connection: sqlite3.Connection, wanted: Filter, below: int, limit: int | None) -> tuple[list[Commit], int]:
    """Newest first, from below the `seq` given (0 is the start), and how many match in all."""
    tests, values = wanted.sql(connection), asdict(wanted) | {"below": below or 1 << 62, "limit": limit or -1}
    query = f"SELECT {_COLUMNS} FROM commits WHERE {tests} AND seq < :below ORDER BY seq DESC LIMIT :limit"
    rows = connection.execute(query, values).fetchall()
    counting = "SELECT max(seq) FROM commits" if wanted == Filter() else f"SELECT count(*) FROM commits WHERE {tests}"
    return [Commit(*row) for row in rows], connection.execute(counting, values).fetchone()[0] or 0


class FileActivity(NamedTuple):
    """What some commits did to one file."""

    net: ChangedFile
    """From before the first of them to after the last."""
    last: Commit
    commits: int
    authors: list[tuple[str, str | None]]
    """Each one's kind and user."""


def by_file(connection: sqlite3.Connection, wanted: Filter, offset: int, limit: int) -> tuple[list[FileActivity], int]:
    """The files that matching commits changed, the latest first, and how many there are."""
    run, values = connection.execute, asdict(wanted) | {"offset": offset, "limit": limit}
    source = f"FROM commits JOIN changes USING (seq) WHERE {wanted.sql(connection)} AND {wanted.files_sql(connection)}"
    query = f"""SELECT line, min(seq), max(seq), count(DISTINCT seq),
        group_concat(DISTINCT kind || ':' || coalesce(user, '')) {source}
        GROUP BY line ORDER BY max(seq) DESC, min(path) LIMIT :limit OFFSET :offset"""
    found = []
    for line, start, end, count, authors in run(query, values).fetchall():
        first, last = last_change(connection, line, start), last_change(connection, line, end)
        assert first and last
        origin = first.old_path or first.path
        net = ChangedFile(last.path, first.before, last.after, origin if first.before and origin != last.path else None)
        commit = Commit(*run(f"SELECT {_COLUMNS} FROM commits WHERE seq = ?", (end,)).fetchone())
        named = sorted(each.partition(":") for each in authors.split(","))
        found.append(FileActivity(net, commit, count, [(kind, user or None) for kind, _, user in named]))
    return found, run(f"SELECT count(DISTINCT line) {source}", values).fetchone()[0]


def knows_folder(connection: sqlite3.Connection, folder: str) -> bool:
    """Whether a file has ever been in it."""
    query = f"SELECT 1 FROM changes WHERE {Filter(folder=folder).files_sql(connection)} LIMIT 1"
    return connection.execute(query).fetchone() is not None


def life_spans(connection: sqlite3.Connection) -> dict[str, tuple[int, int]]:
    """For each path, when its file was first committed and when its content last changed."""
    query = """SELECT paths.path, min(at), max(iif(before IS NOT after, at, 0)) FROM paths
        JOIN changes USING (line) JOIN commits USING (seq) GROUP BY paths.path"""
    return {path: (first, last) for path, first, last in connection.execute(query)}


def tip_at(connection: sqlite3.Connection, at: int | None) -> str | None:
    """Where the branch stood then. A pushed commit counts from when it arrived, whatever date it claims."""
    later = "SELECT id FROM commits WHERE is_tip AND at > ? ORDER BY seq LIMIT 1"
    (commit,) = connection.execute(later, (at,)).fetchone() or connection.execute("SELECT head FROM mark").fetchone()
    step = "SELECT coalesce(base, nullif(substr(parents, 1, 40), '')) FROM commits WHERE id = ? AND at > ?"
    while earlier := connection.execute(step, (commit, at)).fetchone():
        (commit,) = earlier
    found: str | None = commit
    return found


def starting_with(connection: sqlite3.Connection, prefix: str) -> list[Commit]:
    """At most two of the commits whose id starts so."""
    rows = connection.execute(f"SELECT {_COLUMNS} FROM commits WHERE id >= ?1 AND id < ?1 || 'g' LIMIT 2", (prefix,))
    return [Commit(*row) for row in rows]


def undoer(connection: sqlite3.Connection, commit: Commit) -> str | None:
    """The commit that took this one back, unless that has been taken back in turn."""
    chain = [commit]
    while chain[-1].undone_by and (later := starting_with(connection, chain[-1].undone_by))[0].seq > chain[-1].seq:
        chain += later
    return commit.undone_by if len(chain) % 2 == 0 else None


def files_of(
    connection: sqlite3.Connection, seq: int, wanted: Filter, offset: int = 0, limit: int | None = None
) -> list[ChangedFile]:
    """What one commit changed, of the files that the filter asks for."""
    tests = wanted.files_sql(connection)
    # To save sorting one row, SQLite would otherwise walk every file of the commit, and an import has them all.
    index = "INDEXED BY changes_by_line" if wanted.line else ""
    query = f"SELECT {_FILE} FROM changes {index} WHERE seq = ? AND {tests} ORDER BY path LIMIT ? OFFSET ?"
    return [ChangedFile(*row) for row in connection.execute(query, (seq, limit or -1, offset))]


def line_of(connection: sqlite3.Connection, path: str, seq: int = 1 << 62) -> int | None:
    """The line of the last file to have had this path, as of a commit."""
    query = "SELECT line FROM changes WHERE path = ? AND seq <= ? ORDER BY seq DESC LIMIT 1"
    row = connection.execute(query, (path, seq)).fetchone()
    return row[0] if row else None


def last_change(connection: sqlite3.Connection, line: int, seq: int = 1 << 62) -> ChangedFile | None:
    """The latest change in a line, as of a commit."""
    query = f"SELECT {_FILE} FROM changes WHERE line = ? AND seq <= ? ORDER BY seq DESC, after IS NULL LIMIT 1"
    row = connection.execute(query, (line, seq)).fetchone()
    return ChangedFile(*row) if row else None


def path_now(connection: sqlite3.Connection, path: str, commit: str) -> str | None:
    """The path of the file that had this one in that commit, unless it has been deleted."""
    found = starting_with(connection, commit) if commit else []
    line = line_of(connection, path, found[0].seq) if found else None
    last = last_change(connection, line) if line else None
    return last.path if last and last.after else None


def moved_away(connection: sqlite3.Connection) -> list[str]:
    """The paths that a file was moved away from."""
    return [path for (path,) in connection.execute("SELECT DISTINCT path FROM paths WHERE moved_away ORDER BY path")]


def moves_of(connection: sqlite3.Connection, name: str) -> dict[str, str]:
    """For each path that `name` could mean and that a file was moved away from, where that file is now."""
    key, moves = link_key(name), {}
    for path, line in connection.execute("SELECT path, line FROM paths WHERE moved_away").fetchall():
        if link_key(path) == key and (last := last_change(connection, line)) and last.after:
            moves[path] = last.path
    return moves


def deleted(connection: sqlite3.Connection, offset: int, limit: int | None) -> tuple[list[tuple[str, Commit]], int]:
    """The files that are gone, latest first, each with the commit that deleted it."""
    query = f"SELECT path, {_COLUMNS} FROM gone JOIN commits USING (seq) ORDER BY seq DESC, path LIMIT ? OFFSET ?"
    rows = connection.execute(query, (limit or -1, offset)).fetchall()
    return [(row[0], Commit(*row[1:])) for row in rows], connection.execute("SELECT count(*) FROM gone").fetchone()[0]


def last_blob(connection: sqlite3.Connection, path: str) -> tuple[str, Commit] | None:
    """What a deleted file last held, and the commit that deleted it."""
    query = f"SELECT blob, {_COLUMNS} FROM gone JOIN commits USING (seq) WHERE path = ?"
    row = connection.execute(query, (path,)).fetchone()
    return (row[0], Commit(*row[1:])) if row else None


def tokens_called(connection: sqlite3.Connection, name: str) -> list[tuple[str, str]]:
    """The id and user of each token that has written under this id or label."""
    query = "SELECT DISTINCT token_id, user FROM commits WHERE token_id = ?1 OR token = ?1 ORDER BY 2, 1"
    found = connection.execute(query, (name,)).fetchall()
    return [row for row in found if row[0] == name] or found


def ref_updates(connection: sqlite3.Connection, wanted: Filter) -> list[tuple[Commit, Commit]]:
    """Each recorded move of the branch that matches, newest first, as the commits before and after."""
    tips = [commit for commit in commits(connection, wanted, 0, None)[0] if commit.is_tip]
    return [(base, tip) for tip in tips for base in starting_with(connection, tip.base or tip.parent or "none")]


def unreviewed(
    connection: sqlite3.Connection, but: tuple[str, ...], limit: int
) -> list[tuple[Commit, ChangedFile, ChangedFile]]:
    """Agents' latest writes to notes that no person has written since, each with the note's latest change.

    Commits whose action is in `but` do not count, on either side.
    """
    actions = ", ".join("?" * len(but))
    query = f"""SELECT {_COLUMNS}, {_FILE}, line FROM commits JOIN changes AS own USING (seq)
        WHERE kind = 'agent' AND action NOT IN ({actions}) AND after IS NOT NULL AND path LIKE '%.md' AND NOT EXISTS (
            SELECT 1 FROM changes AS later CROSS JOIN commits AS theirs ON theirs.seq = later.seq
            WHERE later.line = own.line AND later.seq > own.seq AND theirs.kind = 'human'
            AND coalesce(theirs.action, '') NOT IN ({actions}))
        ORDER BY seq DESC LIMIT ?"""
    rows = connection.execute(query, (*but, *but, limit)).fetchall()
    return [
        (Commit(*row[:-5]), ChangedFile(*row[-5:-1]), last)
        for row in rows
        if (last := last_change(connection, row[-1]))
    ]
