"""A process is paused with a vault's lock, another takes over and writes, and then the first wakes."""

import itertools

import pytest
from vault.test_recovery import AFTER_COMMIT, BEFORE_COMMIT, assert_in_order

from keepyard.db import locks
from keepyard.git import ref_writing
from keepyard.operations.admin.vault_removal import remove_vault
from keepyard.operations.purging import sweep
from keepyard.vault import failpoints, transaction
from support.folders import paths_below
from support.grouping import three_together
from support.pausing import drop_objects, no_fence, paused, purge_secret, repack
from support.programs import git
from support.purging import SECRET, traces


@pytest.fixture
def yard(yard, postgres, blank_postgres, monkeypatch):
    monkeypatch.setattr(ref_writing, "_STALE_LOCK_SECONDS", 0)
    yard.configure(database_url=postgres.new_database(like=blank_postgres), loop_guard="off")
    return yard


def shared_state(yard):
    """The refs, the journal, git's index and locks, the checkout's files and the audited commits."""
    root = yard.checkout()
    inside = [file for name in ("keepyard/journal", "index*", "refs/**/*") for file in root.glob(f".git/{name}")]
    outside = paths_below(root, with_git=False)
    files = {file: file.read_bytes() for file in inside + outside if file.is_file()}
    return files, yard.sql("SELECT commit_id FROM audit WHERE commit_id IS NOT NULL ORDER BY id")


def overtake(yard, agent, step, *, fenced=True):
    """One append is paused at `step` while another lands. Returns whether it came to that step, and landed."""
    path = f"{step}/a.md"
    agent.put(path, "start\n")
    with paused(agent, step, "edit_note", fenced=fenced, path=path, op="append", text="first") as first:
        first.expire()
        agent("edit_note", path=path, op="append", text="second")
        before = shared_state(yard)
        reply = first.wake()
    words = agent.text(path).split()
    if words == ["start", "second", "first"]:
        # It had not yet begun, so it came wholly after.
        assert "commit" in reply and step not in BEFORE_COMMIT + AFTER_COMMIT, first.step
    else:
        assert shared_state(yard) == before, first.step
        assert words == (["start", "first", "second"] if "commit" in reply else ["start", "second"]), first.step
        assert "commit" in reply or reply["code"] == 503
    assert (yard.checkout() / path).read_text().split() == words and not yard.storage().journal.pending()
    return bool(first.step), "commit" in reply


def test_a_write_that_is_overtaken_at_any_step_changes_nothing_more_and_replies_truthfully(yard, agent):
    outcomes = list(
        itertools.takewhile(lambda each: each[0], (overtake(yard, agent, step) for step in itertools.count()))
    )
    assert len(outcomes) > 20 and {landed for _, landed in outcomes} == {True, False}
    assert_in_order(yard)


def test_a_group_that_is_overtaken_lands_whole_or_not_at_all_and_each_reply_says_which(yard, agent):
    for step in ("lock", "objects", "journal", *AFTER_COMMIT):
        with paused(agent, step, three_together, folder=step) as group:
            group.expire()
            agent.put("second.md", step)
            before = shared_state(yard)
            codes = [reply.get("code") for reply in group.wake()]
        landed = len(list(yard.checkout().glob(f"{step}/*.md")))
        assert (landed, codes) == ((3, [None] * 3) if step in AFTER_COMMIT else (0, [503] * 3)), step
        assert shared_state(yard) == before, step
    assert_in_order(yard)


def test_postgres_itself_frees_the_lock_of_a_paused_holder(yard):
    yard.configure(lock_lease=1)
    agent = yard.agent()
    with paused(agent, "journal", "write_note", path="a.md", content="first") as first:
        yard.configure(lock_lease=15)
        agent.put("b.md", "second")
        assert first.wake()["code"] == 503
    assert agent.items("list_notes") == ["b.md"]
    assert_in_order(yard)


@pytest.mark.parametrize("step", ["branch", "checkout"])
def test_the_lock_alone_would_not_be_enough(yard, agent, monkeypatch, step):
    monkeypatch.setattr(locks, "revocable", no_fence)
    with pytest.raises(AssertionError):
        overtake(yard, agent, step, fenced=False)


def test_a_late_move_or_deletion_spares_the_files_that_are_there_now(yard, agent):
    for step in itertools.count():
        old, new, gone = (f"{step}/{name}.md" for name in ("old/a", "new/a", "gone"))
        bases = {path: agent.put(path, path)["hash"] for path in (old, gone)}
        changes = [{"op": "move", "path": old, "to": new}, {"op": "delete", "path": gone}]
        changes = [change | {"baseHash": bases[change["path"]]} for change in changes]
        with paused(agent, ("branch", step), "apply_batch", changes=changes) as first:
            first.expire()
            for path in (old, new, gone):
                # The same bytes as before, so that comparing them cannot be what saves a file.
                agent.put(path, "second" if path == new else path)
            before = shared_state(yard)
            assert "commit" in first.wake() and shared_state(yard) == before, first.step
        if not first.step or first.step == "checkout":
            break
    assert step > 8
    assert_in_order(yard)


def test_a_holder_that_wakes_cannot_disturb_a_write_that_is_under_way(yard, agent, monkeypatch):
    """Neither by emptying its journal, nor by taking over in turn from a lock that it no longer has."""
    for step in itertools.count():
        with paused(agent, step, "write_note", path=f"{step}.md", content="first") as first:
            first.expire()
            kept = []

            def wake(name, first=first, kept=kept):
                if name == "journal":
                    journal = yard.storage().journal.read()
                    first.wake()
                    kept.append(yard.storage().journal.read() == journal and yard.storage().fence.folder.exists())

            with monkeypatch.context() as patched:
                patched.setattr(failpoints, "passed", wake)
                agent.put("second.md", str(step))
        assert kept == [True], first.step
        if not first.step:
            break
    assert_in_order(yard)


@pytest.mark.parametrize("step", ["purge-objects", "purge-plan", "purge-refs", "purge-checkout", "purge-records"])
def test_a_purge_that_is_overtaken_happens_once_or_not_at_all_and_undoes_no_later_write(yard, person, step):
    person.put("a.md", f"The key is {SECRET}.")
    with paused(person, step, purge_secret) as first:
        first.expire()
        person.put("b.md", "This finishes the purge, if it was decided.")
        person.put("a.md", "second")
        before = shared_state(yard)
        assert first.wake()["code"] == 503 and shared_state(yard) == before
    sweep.finish(yard.services, yard.storage().id)
    landed = step != "purge-objects"
    assert len(person.items("list_purges")) == landed and bool(traces(yard)) != landed
    assert person.text("a.md") == "second"


def test_a_purge_that_wakes_as_it_drops_objects_spares_those_of_a_write_under_way(yard, person):
    person.put("a.md", f"The key is {SECRET}.")
    purge_secret(person)
    repository = yard.storage().repository
    for step in itertools.count():
        # No ref reaches it when the purge looks, and the next holder is about to commit it.
        blob = repository.store_file(b"wanted %d" % step)
        with paused(person, step, drop_objects) as first:
            first.expire()
            with transaction.locked(yard.storage()):
                repository.store_file(b"wanted %d" % step)
                first.wake()
                assert git(repository.root, "cat-file", "-t", blob) == "blob", first.step
        if not first.step or "status" in first.step or "read-tree" in first.step:
            break
    git(repository.root, "fsck", "--strict")
    assert step > 10


def test_a_repack_that_wakes_after_a_purge_brings_nothing_back_and_drops_nothing(yard, person):
    for step in itertools.count():
        person.put("a.md", f"The key is {SECRET}.")
        with paused(person, step, repack) as first:
            first.expire()
            person("lift_purge", id=purge_secret(person)["id"])
            first.wake()
        assert traces(yard) == [], first.step
        if not first.step or "os.remove" in first.step:
            break
    assert step > 4


def test_a_write_that_wakes_after_a_purge_stores_none_of_the_text_again(yard, person):
    for step in itertools.count():
        person.put(path := f"{step}.md", f"The key is {SECRET}.")
        with paused(person, ("outside", step), "edit_note", path=path, op="append", text="More.") as first:
            first.expire()
            person("lift_purge", id=purge_secret(person)["id"])
            assert first.wake()["code"] == 503
        assert traces(yard) == [], first.step
        if first.step == "objects":
            break
    assert step > 4


def test_a_write_that_wakes_after_its_vault_was_erased_leaves_nothing(yard, agent):
    root, record = yard.checkout(), agent.context.vault(None).record
    with paused(agent, "journal", "write_note", path="a.md", content="first") as first:
        first.expire()
        remove_vault(yard.shell.context, record)
        assert first.wake()["code"] == 503
    assert not root.exists()


def test_a_deletion_that_is_overtaken_does_not_happen(yard, person):
    with paused(person, "checked", "delete_vault", vault="alice/personal") as first:
        first.expire()
        person.put("a.md", "second")
        assert first.wake()["code"] == 503
    assert person.text("a.md") == "second"


def test_a_persons_own_git_is_waited_for_and_not_overwritten(yard, agent, monkeypatch):
    agent.put("a.md", "one")
    root = yard.checkout()
    theirs = git(root, "commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "by hand")
    (lock := root / ".git/refs/heads/main.lock").write_text(f"{theirs}\n")
    monkeypatch.setattr(ref_writing, "_outwait", lambda *_: lock.rename(lock.with_suffix("")))
    agent.put("a.md", "two")
    assert git(root, "rev-parse", "HEAD~") == theirs
