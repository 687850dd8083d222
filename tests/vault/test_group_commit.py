"""Writes that wait for a vault at the same time land together, and each as if it had come alone."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from vault.test_recovery import AFTER_COMMIT, BEFORE_COMMIT, assert_in_order

from keepyard.extensions import Wiring
from keepyard.git import objects, packing
from keepyard.index import disposable, schema
from keepyard.vault import failpoints, transaction, upkeep
from keepyard.vault.gate import CHECKS
from keepyard.vault.line import are_apart
from keepyard.wiring import WIRING
from support.crashing import crash
from support.grouping import append, three_together, together, write
from support.programs import eventually, git


@pytest.fixture
def steps(monkeypatch):
    monkeypatch.setattr(failpoints, "passed", (passed := []).append)
    return passed


def test_waiting_writes_share_one_move_of_the_branch_and_each_has_its_own_commit(db_yard, steps):
    alice = db_yard.agent()
    db_yard.user("bob")
    db_yard.shell("grant", vault="alice/personal", to="bob", role="writer")
    bob = db_yard.human("bob", vaults=["alice/personal"])
    alice.put("old/log.md", "start\n")
    steps.clear()
    calls = [write(alice, "a.md", reason="to plan"), write(bob, "new/b.md"), append(alice, "old/log.md", "more")]
    replies = together(*calls, write(alice, "new/deep/c.md"))
    assert steps.count("branch") == steps.count("journal") == steps.count("audit") == 1
    shown = [git(db_yard.checkout(), "show", "--format=%cn %s", "--name-only", each["commit"]) for each in replies]
    assert [each.split("\n\n") for each in map(str.strip, shown)] == [
        ["alice agent: write a.md: to plan", "a.md"],
        ["bob human: write new/b.md", "new/b.md"],
        ["alice agent: append to old/log.md", "old/log.md"],
        ["alice agent: write new/deep/c.md", "new/deep/c.md"],
    ]
    assert [each["commit"] for each in alice.items("history", path="new/b.md")] == [replies[1]["commit"]]
    assert [hit["path"] for hit in alice.items("search", query="more")] == ["old/log.md"]
    assert_in_order(db_yard)


def test_writes_to_one_note_follow_each_other(yard, agent):
    base = agent.put("a.md", "start\n")["hash"]
    replies = together(
        append(agent, "a.md", "one"),
        write(agent, "a.md", baseHash=base),
        append(agent, "a.md", "two"),
        write(agent, "b.md"),
    )
    assert [each.get("reason") for each in replies] == [None, "stale_hash", None, None]
    assert agent.text("a.md").split() == ["start", "one", "two"]
    assert_in_order(yard)


@pytest.mark.parametrize(
    "paths", [("Plan.md", "plan.md"), ("é.md", "e\u0301.md"), ("Work/a.md", "work/b.md"), ("a.md", "a.md/b.md")]
)
def test_names_that_cannot_both_exist_do_not_both_land(yard, agent, paths):
    assert not are_apart(*paths) and not are_apart(*reversed(paths))
    first, second = together(write(agent, paths[0], "one"), write(agent, paths[1], "two"))
    assert "commit" in first and second["code"] in (400, 409)
    assert agent.items("list_notes") == [paths[0]]
    assert_in_order(yard)


def test_a_refusal_a_held_change_and_a_repeat_leave_the_others_alone(yard, agent):
    kept = agent.put("kept.md", "same")
    calls = write(agent, "gone.md", baseHash=kept["hash"]), write(agent, "AGENTS.md"), write(agent, "kept.md", "same")
    stale, held, repeated, new = together(*calls, write(agent, "new.md"))
    assert (stale["code"], held["status"], repeated["commit"]) == (409, "pending", kept["commit"])
    assert git(yard.checkout(), "rev-parse", "HEAD", "HEAD^").split() == [new["commit"], kept["commit"]]


def test_writes_that_each_fit_the_quota_cannot_pass_it_together(yard, agent):
    yard.configure(default_quota=agent("vault_usage")["bytes"] + 250)
    replies = together(*(write(agent, f"{name}.md", "x" * 100) for name in "abc"))
    assert [each.get("reason") for each in replies] == [None, None, "quota_exceeded"]


def test_two_notes_cannot_come_to_supersede_each_other_together(agent):
    def retire(path, by):
        arguments = {"op": "set_property", "key": "superseded_by", "value": f"[[{by}]]"}
        return agent, "edit_note", {"path": path, **arguments}

    agent.put("a.md", "A"), agent.put("b.md", "B")
    first, second = together(retire("a.md", "b"), retire("b.md", "a"))
    assert "commit" in first and "cycle" in second["error"]


def test_no_agents_write_lands_unasked_after_a_persons_that_makes_its_file_an_instruction(yard, agent, person):
    protecting, edit = together(write(person, "AGENTS.md", "@style.md"), write(agent, "style.md"))
    assert git(yard.checkout(), "rev-parse", "HEAD", "HEAD^").split() == [protecting["commit"], edit["commit"]]
    assert agent("edit_note", path="style.md", op="append", text="More.")["status"] == "pending"


def test_an_outside_edit_in_the_midst_of_a_group_is_kept(yard, agent):
    agent.put("a.md", "start\n"), agent.put("b.md", "start\n")
    (yard.checkout() / "b.md").write_text("by hand\n")
    assert all("commit" in each for each in together(append(agent, "a.md", "one"), append(agent, "b.md", "two")))
    assert (agent.text("a.md"), agent.text("b.md")) == ("start\none\n", "by hand\ntwo\n")


def test_an_outside_edit_while_later_writes_are_checked_does_not_displace_an_earlier_one(yard):
    def edit_by_hand(_, changeset):
        if changeset.changes[0].path == "b.md" and (file := yard.checkout() / "a.md").read_text() == "start\n":
            file.write_text("by hand\n")

    yard.wiring = Wiring(WIRING, CHECKS(edit_by_hand))
    agent = yard.agent()
    agent.put("a.md", "start\n")
    assert all("commit" in each for each in together(append(agent, "a.md", "one"), write(agent, "b.md")))
    assert agent.text("a.md") == "by hand\none\n"


def test_a_fault_in_one_write_fails_no_other(yard):
    yard.wiring = Wiring(WIRING, CHECKS(lambda _, changeset: 1 / (changeset.changes[0].path != "bad.md")))
    agent = yard.agent()
    replies = together(*(write(agent, path) for path in ("a.md", "bad.md", "c.md")))
    assert [each.get("code") for each in replies] == [None, 500, None]
    assert_in_order(yard)


def test_a_full_disk_fails_the_whole_group_and_changes_nothing(yard, agent, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    agent.put("first.md", "")
    with monkeypatch.context() as patched:
        patched.setattr(os, "fsync", full)
        assert [each["code"] for each in together(write(agent, "a.md"), write(agent, "b.md"))] == [507, 507]
    assert agent.items("list_notes") == ["first.md"]
    assert_in_order(yard)


def test_writes_that_cannot_get_the_lock_give_up_and_leave_the_line(yard):
    yard.configure(lock_timeout=0.2)
    agent = yard.agent()
    with transaction.locked(yard.storage()), ThreadPoolExecutor(4) as pool:
        refusals = list(pool.map(lambda name: agent.refused("write_note", path=f"{name}.md", content=""), "abcd"))
    assert {each["code"] for each in refusals} == {503} and not len(yard.storage().line)
    assert agent.put("a.md", "")


def test_after_a_crash_at_any_step_a_group_has_landed_whole_or_not_at_all(db_yard):
    agent = db_yard.agent()
    for step in BEFORE_COMMIT + AFTER_COMMIT:
        assert crash(agent, step, three_together, folder=step)
        agent.put("next.md", step)
        assert len(list(db_yard.checkout().glob(f"{step}/*.md"))) == (3 if step in AFTER_COMMIT else 0), step
    assert_in_order(db_yard)


@pytest.mark.parametrize("past_first_line", [0, 1, 30])
def test_no_part_of_a_group_lands_from_a_journal_that_was_torn(yard, agent, past_first_line):
    assert crash(agent, "journal", three_together, folder="torn")
    journal = yard.storage().journal.file
    os.truncate(journal, journal.read_bytes().index(b"\n") + past_first_line)
    agent.put("next.md", "")
    assert agent.items("list_notes") == ["next.md"]
    assert_in_order(yard)


def test_a_write_that_waits_for_its_disk_holds_up_no_read(yard, agent, monkeypatch):
    """Only Python's own flushes let other threads run. tests/faults/test_durability.py finds that there is no other."""
    other = yard.imported({"a.md": "text"})
    flush, writer, answers = os.fsync, threading.current_thread(), []

    def slow(descriptor):
        if threading.current_thread() is writer:
            answers.append(pool.submit(other.text, "a.md").result(60))
        flush(descriptor)

    with ThreadPoolExecutor(1) as pool:
        monkeypatch.setattr(os, "fsync", slow)
        agent.put("b.md", "")
    assert set(answers) == {"text"}


def test_a_reply_does_not_wait_for_the_index_which_a_server_then_brings_up_to_date(yard, agent):
    def indexed():
        with closing(disposable.connect(yard.storage().index.file)) as connection:
            return schema.read_mark(connection)[0]

    agent.items("search", query="otter")
    assert agent.put("a.md", "otter")["commit"] != indexed()
    commit = yard.serve().tool(agent, "write_note", path="b.md", content="heron")["commit"]
    eventually(lambda: indexed() == commit)


def test_a_large_group_takes_no_more_flushes_than_a_small_one_and_its_pack_is_whole_before_the_journal(
    yard, agent, flushes
):
    def flushed(count):
        flushes.clear()
        together(*(write(agent, f"{count}-{number}.md", f"{number}") for number in range(count)))
        return [name for name in flushes if not name.startswith("draft")]

    agent.put("first.md", "")
    few, many = flushed(3), flushed(20)
    assert [name[:7] for name in few] == [name[:7] for name in many]
    assert [name[:7] for name in many[:4]] == ["tmp_obj", "tmp_obj", "pack", "journal"]
    for index in yard.checkout().glob(".git/objects/pack/*.idx"):
        git(yard.checkout(), "index-pack", "--strict", "-o", yard.folder / index.name, index.with_suffix(".pack"))
        assert index.read_bytes() == (yard.folder / index.name).read_bytes()
    assert_in_order(yard)


def test_the_packs_of_groups_are_bounded_and_merged(yard, agent, monkeypatch):
    def packs():
        return len(list(yard.checkout().glob(".git/objects/pack/*.idx")))

    monkeypatch.setattr(objects, "_MOST_PACKS", 4)
    monkeypatch.setattr(packing, "_MOST_PACKS", 1)
    for number in range(6):
        three_together(agent, str(number))
    assert packs() == 4
    assert upkeep.repack(yard.storage(), threading.Event(), patience=16) and packs() == 1
    assert len(agent.items("list_notes")) == 18
    assert_in_order(yard)
