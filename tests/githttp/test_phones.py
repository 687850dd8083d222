"""Obsidian's plugin on a phone, which is isomorphic-git."""

import io
import os
import random
import shutil
import tarfile

import pytest

from support.backups import archive_of, restored
from support.clones import Clone
from support.folders import notes_checked_out
from support.phones import NEWEST, PLUGINS, Phone, PhoneFailed
from support.programs import git

IDEAS, MEETING = "📝 Ideas.md", "\uff08会议\uff09.md"
"""In UTF-16 the first sorts first, and in UTF-8 the second."""
both_versions = pytest.mark.parametrize("library", [PLUGINS, NEWEST])


@pytest.fixture
def server(yard, agent):
    return yard.serve()


@pytest.fixture
def mixed_names(agent):
    for path in (IDEAS, MEETING, f"sub/{IDEAS}", f"sub/{MEETING}"):
        agent.put(path, f"{path}\n")


def assert_sound(yard, server, client):
    assert "error" not in git(yard.checkout(), "fsck", "--strict", check=False)
    assert "for this device" not in git(yard.checkout(), "log", "--all")
    clone = Clone(yard, server, client, "alice/personal", "--config=transfer.fsckObjects=true")
    assert notes_checked_out(clone.root) == notes_checked_out(yard.checkout())


@both_versions
@pytest.mark.parametrize("depth", [None, 1])
def test_a_phones_push_lands_whenever_an_agent_writes(yard, server, agent, library, depth):
    agent.put("first.md", "first")
    phone = Phone(yard, server, yard.human(), library, depth=depth)
    mine = phone.commit({"mine.md": "one"})
    agent.put("before the pull.md", "theirs")
    phone.pull()
    agent.put("before the push.md", "theirs")
    phone.push(meanwhile=lambda: agent.put("before the pack.md", "theirs"))
    phone.commit({"mine.md": "two"})
    phone.push()
    assert phone.pull()["fastForward"]
    assert (
        notes_checked_out(phone.root) == notes_checked_out(yard.checkout()) and len(notes_checked_out(phone.root)) == 5
    )
    assert agent.text("mine.md") == "two" and mine in git(yard.checkout(), "rev-list", "main")


@both_versions
def test_a_phone_that_has_merged_does_not_send_the_vaults_history_again(yard, server, agent, library):
    noise = random.Random(1).randbytes(50_000).hex()
    agent.put("old.md", noise)
    agent.put("old.md", "short now")
    phone = Phone(yard, server, yard.human(), library)
    for number in range(2):
        phone.commit({"mine.md": str(number)})
        agent.put("theirs.md", str(number))
        phone.pull()
        assert phone.push()["sent"] < 5000


@both_versions
def test_a_conflict_is_named_and_can_be_settled_on_the_phone(yard, server, agent, library):
    agent.put("Plan.md", "Monday\n")
    phone = Phone(yard, server, yard.human(), library)
    phone.commit({"Plan.md": "Tuesday\n"})
    agent.put("Plan.md", "Friday\n")
    with pytest.raises(PhoneFailed, match=r'conflict with newer ones in "Plan\.md".*In Obsidian: run Git: Pull'):
        phone.push()
    with pytest.raises(PhoneFailed, match="MergeConflictError"):
        phone.pull()
    phone.commit({"Plan.md": "Tuesday or Friday\n"}, settles=True)
    phone.push(meanwhile=lambda: agent.put("other.md", "theirs"))
    assert agent.text("Plan.md") == "Tuesday or Friday\n"


@both_versions
@pytest.mark.parametrize("depth", [None, 1])
def test_names_that_sort_otherwise_in_utf16_sync_again_and_again(yard, server, agent, mixed_names, library, depth):
    person = yard.human(label="phone")
    phone = Phone(yard, server, person, library, depth=depth)
    for number in range(3):
        # Each edit replaces the last, which would conflict if the phone did not find its own commit in what it pulls.
        phone.commit({IDEAS: f"idea {number}\n", "sub/new.md": f"new {number}\n"})
        agent.put("theirs.md", f"before {number}")
        phone.pull()
        phone.push(meanwhile=(lambda: agent.put(MEETING, "meanwhile")) if number == 1 else None)
        assert agent.text(IDEAS) == f"idea {number}\n"
    phone.commit({IDEAS: "with no pull\n"})
    agent.put("theirs.md", "last")
    phone.push()
    assert phone.pull()["fastForward"] and phone.pull()["alreadyMerged"]
    assert notes_checked_out(phone.root) == notes_checked_out(yard.checkout())
    assert [each["token"] for each in agent.items("history", path=IDEAS)][:-1] == ["phone"] * 4
    assert_sound(yard, server, person)


def test_two_phones_with_one_token_both_sync_such_names(yard, server, agent, mixed_names):
    person = yard.human()
    first = Phone(yard, server, person)
    first.commit({"first.md": "start"})
    first.push()
    second = Phone(yard, server, person)
    for number in range(2):
        for phone, name in ((first, "first.md"), (second, "second.md")):
            phone.commit({name: str(number)})
            agent.put("theirs.md", f"{name} {number}")
            phone.pull()
        first.push()
        second.push()
    for phone in (first, second):
        phone.pull()
        assert notes_checked_out(phone.root) == notes_checked_out(yard.checkout())
    assert (agent.text("first.md"), agent.text("second.md")) == ("1", "1")
    assert_sound(yard, server, person)


def test_such_a_phone_keeps_syncing_with_a_new_token(yard, server, agent, mixed_names):
    phone = Phone(yard, server, yard.human())
    for text in ("one", "two"):
        phone.commit({IDEAS: text})
        agent.put("theirs.md", text)
        phone.pull()
        phone.push()
        phone.sign_in(yard.human())
    assert agent.text(IDEAS) == "two"


def test_a_phone_carries_on_when_its_original_commits_are_lost_as_in_a_restore(yard, server, agent, mixed_names):
    person = yard.human(label="phone")
    phone = Phone(yard, server, person)
    for number in range(4):
        if number == 2:
            shutil.rmtree(yard.storage().state / "originals")
        phone.commit({f"mine {number}.md": "mine"})
        agent.put("theirs.md", str(number))
        phone.pull()
        phone.push()
    assert notes_checked_out(phone.root) == notes_checked_out(yard.checkout())
    assert git(yard.checkout(), "log", "--format=%s").count("vault backup") == 4
    assert_sound(yard, server, person)


def test_a_backup_has_what_a_phone_pushed_and_not_its_own_repository(yard, server, agent, mixed_names):
    phone = Phone(yard, server, yard.human())
    original = phone.commit({IDEAS: "from the phone\n"})
    agent.put("theirs.md", "meanwhile")
    phone.push()
    assert list(yard.storage().state.glob("originals/*/objects/??/*"))
    archive = archive_of(yard)
    with tarfile.open(fileobj=io.BytesIO(archive)) as opened:
        assert not [name for name in opened.getnames() if "originals" in name]
    copy = restored(yard, archive)
    assert (
        notes_checked_out(copy.checkout()) == notes_checked_out(yard.checkout())
        and notes_checked_out(copy.checkout())[IDEAS] == "from the phone\n"
    )
    assert not copy.storage().repository.has(original)
    git(copy.checkout(), "fsck", "--strict")


def test_such_a_phone_pushes_to_another_branch_twice(yard, server, agent, mixed_names):
    person = yard.human()
    phone = Phone(yard, server, person)
    for text in ("one", "two"):
        phone.commit({IDEAS: text})
        phone.push(branch="idea")
    assert git(yard.checkout(), "show", f"idea:{IDEAS}") == "two" and agent.text(IDEAS) == f"{IDEAS}\n"
    assert_sound(yard, server, person)


def test_the_rules_hold_for_resorted_commits_and_the_remedy_needs_no_shell(yard, server, agent, mixed_names):
    phone = Phone(yard, server, yard.human(folders=["sub"]))
    phone.commit({IDEAS: "not mine to change"})
    with pytest.raises(PhoneFailed, match=r"may not change.*In Obsidian: clone into a new vault"):
        phone.push()
    assert not (yard.storage().state / "originals").exists() and not os.listdir(yard.storage().scratch())


def test_stock_git_cannot_push_unsorted_trees(yard, server, agent, mixed_names):
    person = yard.human()
    phone = Phone(yard, server, person)
    phone.commit({"a.md": ""})
    url = Clone(yard, server, person).git("remote", "get-url", "origin")
    assert "in an order that git does not accept" in git(phone.root, "push", url, "main", check=False)


def test_a_purge_leaves_no_original_commit_and_lets_none_come_back(yard, server, agent, mixed_names):
    person = yard.human()
    phone = Phone(yard, server, person)
    phone.commit({"open sesame.md": "It was open sesame."})
    phone.push()
    person("purge_history", text="open sesame", confirm=person("purge_history", text="open sesame")["confirm"])
    assert not (yard.storage().state / "originals").exists()
    phone.commit({"more.md": ""})
    with pytest.raises(PhoneFailed, match="rewritten to purge something"):
        phone.push()
    assert "sesame" not in git(yard.checkout(), "log", "--all", "--patch")


@both_versions
def test_a_phones_merge_undoes_nothing_after_a_push_from_an_older_clone(yard, server, agent, library):
    """That push gives the history a short way back to an old commit, which 1.40 would take for the merge base."""
    person, laptop = yard.human(), Clone(yard, server, yard.human())
    agent.put("Regret.md", "to be deleted")
    phone = Phone(yard, server, person, library)
    agent("delete_note", path="Regret.md", baseHash=agent("read_note", path="Regret.md")["hash"])
    for number in range(4):
        agent.put("theirs.md", str(number))
    laptop.commit({"laptop.md": ""})
    laptop.push()
    for text in ("one", "two"):
        phone.commit({"mine.md": text})
        phone.pull()
        phone.push(meanwhile=lambda: agent.put("theirs.md", agent.text("theirs.md") + "!"))
    assert agent.items("list_notes") == ["laptop.md", "mine.md", "theirs.md"] and agent.text("mine.md") == "two"
    assert_sound(yard, server, person)


@pytest.mark.parametrize("tokens", [1, 2])
def test_a_phone_that_was_away_undoes_nothing_however_often_another_has_synced(yard, server, agent, tokens):
    people, laptop = [yard.human() for _ in range(tokens)], Clone(yard, server, yard.human())
    agent.put("Regret.md", "to be deleted")
    away = Phone(yard, server, people[0])
    agent("delete_note", path="Regret.md", baseHash=agent("read_note", path="Regret.md")["hash"])
    busy = Phone(yard, server, people[-1])
    for number in range(3):
        for step in range(3):
            agent.put("theirs.md", f"{number} {step}")
        laptop.commit({"laptop.md": str(number)})
        laptop.push()
        busy.pull()
    away.commit({"mine.md": ""})
    away.pull()
    away.push()
    busy.pull()
    assert sorted(notes_checked_out(busy.root)) == agent.items("list_notes") == ["laptop.md", "mine.md", "theirs.md"]
