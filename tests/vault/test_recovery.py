import os
import threading

import pytest

from keepyard.errors import Conflict
from keepyard.formats.text import content_hash
from keepyard.vault import transaction, upkeep
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.transaction import RECORDERS
from keepyard.wiring import WIRING
from support.crashing import crash
from support.programs import eventually, git

BEFORE_COMMIT = ["lock", "outside", "objects", "journal"]
AFTER_COMMIT = ["branch", "file", "checkout", "audit", "cleared"]


def assert_in_order(yard):
    """Git, the checkout and the audit trail agree, and recovery took nothing for an outside edit."""
    root = yard.checkout()
    upkeep.tidy(yard.storage(), settle=0)
    assert git(root, "status", "--porcelain") == ""
    git(root, "fsck", "--strict")
    commits = f"vault_id = '{yard.storage().id}' AND commit_id IS NOT NULL"
    audited = yard.sql(f"SELECT commit_id, action FROM audit WHERE {commits} ORDER BY id DESC")
    assert [commit for commit, _ in audited] == git(root, "rev-list", "HEAD").split()
    assert "outside_edit" not in {action for _, action in audited}


def test_a_crash_after_any_step_recovers_unaided(db_yard):
    agent = db_yard.agent()
    for step in BEFORE_COMMIT + AFTER_COMMIT:
        landed, path = step in AFTER_COMMIT, f"{step}/a.md"
        base = agent.put(path, "otter")["hash"]
        assert crash(agent, step, "write_note", path=path, content="heron", baseHash=base)
        assert agent.text(path) == ("heron" if landed else "otter"), step
        assert bool(agent.items("search", query="heron", folder=step)) == landed
        agent.put("next.md", "between")
        assert crash(agent, step, "delete_note", path=path, baseHash=agent("read_note", path=path)["hash"])
        agent.put("next.md", step)
        assert (db_yard.checkout() / path).exists() != landed
    assert_in_order(db_yard)


def test_a_crash_during_recovery_recovers_too(yard, agent):
    assert crash(agent, "branch", "write_note", path="a.md", content="one")
    for step in ("file", "audit"):
        assert crash(agent, step, "write_note", path="b.md", content="two")
    agent.put("c.md", "three")
    assert agent.items("list_notes") == ["a.md", "c.md"]
    assert_in_order(yard)


def test_a_restarted_server_finishes_a_write_that_no_one_asks_about(yard, agent):
    assert crash(agent, "branch", "write_note", path="a.md", content="one")
    root = yard.checkout()
    yard.serve()
    eventually(lambda: (root / "a.md").exists() and not git(root, "--no-optional-locks", "status", "--porcelain"))


def test_an_edit_made_after_a_crash_survives_recovery(yard, agent):
    base = agent.put("a.md", "one")["hash"]
    assert crash(agent, "branch", "write_note", path="a.md", content="two", baseHash=base)
    (yard.checkout() / "a.md").write_text("by hand")
    agent.put("b.md", "")
    assert agent.text("a.md") == "by hand"
    assert git(yard.checkout(), "show", "HEAD~2:a.md") == "two"


def test_leftover_locks_and_a_torn_journal_block_nothing(yard, agent):
    git_folder = yard.checkout() / ".git"
    for name in ("refs/heads/main.lock", "index.lock"):
        (git_folder / name).touch()
        os.utime(git_folder / name, (0, 0))
    (git_folder / "keepyard/journal").write_text('{"old": "12')
    agent.put("a.md", "one")
    assert_in_order(yard)


def test_a_changeset_lands_whole_or_not_at_all(yard, agent):
    agent.put("a.md", "one")
    vault = agent.context.vault(None)
    move = Change("a.md", content_hash(b"one"), None), Change("A.md", None, b"one")
    with pytest.raises(Conflict):
        vault.apply(ChangeSet((*move, Change("c.md", "0" * 64, b"")), "test", "stale"))
    with pytest.raises(Conflict):
        vault.apply(ChangeSet((Change("x/b.md", None, b""), Change("X/c.md", None, b"")), "test", "twins"))
    assert agent.items("list_notes") == ["a.md"]
    vault.apply(ChangeSet(move, "test", "rename"))
    vault.apply(ChangeSet((Change("A.md", content_hash(b"one"), None), Change("A.md/b.md", None, b"")), "test", "nest"))
    assert agent.items("list_notes") == ["A.md/b.md"]
    assert_in_order(yard)


def test_a_busy_vault_refuses_writes_clearly_and_still_reads(yard):
    yard.configure(lock_timeout=0.05)
    agent = yard.agent()
    agent.put("a.md", "one")
    (yard.checkout() / "a.md").write_text("two")
    with transaction.locked(yard.services.vaults.open_aside(yard.storage().id)):
        assert agent.refused("write_note", path="b.md", content="")["code"] == 503
        assert agent.text("a.md") == "one"
    assert agent.text("a.md") == "two"


def test_a_write_whose_audit_row_must_wait_is_still_audited_once(yard, agent, monkeypatch):
    def fail(*_):
        raise OSError("the database went away")

    with monkeypatch.context() as patch:
        patch.setitem(WIRING.lists, RECORDERS, [fail])
        agent.put("a.md", "one")
    agent.put("b.md", "two")
    assert_in_order(yard)


def test_two_workers_with_eight_loops_on_one_note_lose_nothing(db_yard):
    agent = db_yard.agent()
    agent.put("log.md", "")
    server = db_yard.serve_process("--workers", "2")
    url, statuses = "/api/v1/vaults/alice/personal/notes/log.md", set()

    def loop(number, http):
        for turn in range(5):
            status = 409
            while status == 409:
                # A new connection each time spreads the loops over both workers.
                note = http.get(url, headers={"Connection": "close"}).json()
                status = http.put(
                    url, json={"content": f"{note['content']}{number}.{turn}\n", "baseHash": note["hash"]}
                ).status_code
                statuses.add(status)

    threads = [threading.Thread(target=loop, args=(number, server.http(agent))) for number in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    server.stop()
    assert statuses <= {200, 409}
    assert sorted(agent.text("log.md").split()) == [f"{number}.{turn}" for number in range(8) for turn in range(5)]
    assert_in_order(db_yard)
