"""What happens on disk while Postgres is away is taken in when it returns."""

from contextlib import closing

import pytest

from keepyard.worker.jobs import upkeep
from support.postgres import Postgres
from support.programs import eventually, git


@pytest.fixture
def database(yard):
    with closing(Postgres()) as server:
        yard.configure(database_url=server.new_database())
        yield server
        yard.close()


@pytest.mark.parametrize("is_open", [True, False])
def test_edits_and_git_status_catch_up_after_a_restart_of_the_database(yard, database, monkeypatch, is_open):
    # A vault that is taken for broken then stays behind for good, so the test need not watch the clock.
    monkeypatch.setattr(upkeep, "_RETRY_SECONDS", 3600)
    failures = []
    monkeypatch.setattr(upkeep, "log_failure", lambda *given, **_: failures.append(given))
    yard.configure(sweep_share=1e-9 if is_open else 0.5)
    agent, root = yard.agent(), yard.checkout()
    agent.put("a.md", "One.")
    server = yard.serve()
    if is_open:
        server.tool(agent, "read_note", path="a.md")

    def is_level():
        return not git(root, "--no-optional-locks", "status", "--porcelain")

    eventually(is_level)
    database.stop()
    (root / "first.md").write_text("While the database was away.")
    if is_open:
        eventually(lambda: failures)
    (root / "second.md").write_text("After Keepyard had noticed that.")
    database.start()
    eventually(is_level)
    assert {"first.md", "second.md"} <= set(git(root, "ls-tree", "--name-only", "HEAD").split())
    eventually(lambda: {"first.md", "second.md"} <= {path for (path,) in yard.sql("SELECT path FROM audit_files")})
    (root / "third.md").write_text("Afterwards.")
    eventually(lambda: "third.md" in git(root, "ls-tree", "HEAD"))
