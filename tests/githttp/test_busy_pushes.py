"""Pushes to a vault that has changed since the pusher fetched it."""

import json
from datetime import UTC, datetime

import pytest

from keepyard.vault import failpoints, push_merging
from support.clones import Clone, git_url
from support.programs import git

LINES = "".join(f"line {number}\n" for number in range(12))


@pytest.fixture
def server(yard, agent):
    return yard.serve()


@pytest.fixture
def sam(yard):
    return yard.human(label="laptop")


def head(yard):
    return git(yard.checkout(), "rev-parse", "HEAD")


def objects(yard):
    return git(yard.checkout(), "cat-file", "--batch-all-objects", "--batch-check")


def move(client, path, to):
    client("move_note", path=path, to=to, baseHash=client("read_note", path=path)["hash"])


@pytest.mark.parametrize("version", [0, 2])
@pytest.mark.parametrize("depth", [(), ("--depth=1",)])
def test_a_push_lands_and_the_next_pull_is_a_fast_forward(yard, server, agent, sam, version, depth):
    agent.put("first.md", "first")
    clone = Clone(yard, server, sam, "alice/personal", f"--config=protocol.version={version}", *depth)
    clone.commit({"mine.md": "one"})
    agent.put("before the pull.md", "theirs")
    clone.git("pull", "--no-rebase", "--no-edit")
    agent.put("before the push.md", "theirs")
    assert "Pull to get them" in clone.git("push", check=False)
    second, theirs = clone.commit({"mine.md": "two"}), agent.put("before the second.md", "theirs")["commit"]
    clone.push()
    assert git(yard.checkout(), "log", "-1", "--format=%P") == f"{theirs} {second}"
    clone.git("pull", "--ff-only")
    assert agent.text("mine.md") == "two" and len(list(clone.root.glob("*.md"))) == 5
    last = clone.commit({"mine.md": "three"})
    assert "Pull" not in clone.git("push", check=False) and head(yard) == last
    assert "error" not in git(yard.checkout(), "fsck", "--strict", check=False)


def test_a_push_lands_though_agents_write_after_the_advertisement_and_while_it_is_checked(
    yard, server, agent, sam, monkeypatch
):
    agent.put("Log.md", LINES)
    clone, begin = Clone(yard, server, sam), push_merging.Joining.__init__
    clone.commit({"Log.md": f"mine\n{LINES}"})
    hook = clone.root / ".git" / "hooks" / "pre-push"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(
        f"#!/bin/sh\nunset GIT_DIR\ncd '{yard.checkout()}' && touch a.md && git add a.md && git commit -qm a"
    )
    hook.chmod(0o755)

    def then_write(*arguments):
        begin(*arguments)
        agent.put("Log.md", f"{LINES}theirs\n")

    monkeypatch.setattr(push_merging.Joining, "__init__", then_write)
    clone.push()
    assert agent.text("Log.md") == f"mine\n{LINES}theirs\n" and agent.text("a.md") == ""


def test_a_fetch_from_one_server_counts_for_a_push_to_another(db_yard):
    agent, person = db_yard.agent(), db_yard.human()
    first, second = db_yard.serve(), db_yard.serve()
    clone = Clone(db_yard, first, person)
    clone.git("remote", "set-url", "--push", "origin", git_url(second, person))
    for number in "12":
        clone.commit({"mine.md": number})
        agent.put("theirs.md", number)
        clone.push()
    assert (agent.text("mine.md"), agent.text("theirs.md")) == ("2", "2")


def test_two_devices_with_one_token_both_push(yard, later, agent, sam):
    server = yard.serve()
    one, other = Clone(yard, server, sam), Clone(yard, server, sam)
    for number in "12":
        for clone, name in ((one, "one.md"), (other, "other.md")):
            clone.commit({name: number})
            agent.put("theirs.md", name + number)
            clone.git("pull", "--rebase")
        agent.put("theirs.md", number)
        other.git("pull", "--rebase")
        one.push()
        other.push()
    assert [agent.text(name) for name in ("one.md", "other.md", "theirs.md")] == ["2"] * 3
    shallow = Clone(yard, server, sam, "alice/personal", "--depth=1")
    shallow.commit({"shallow.md": ""})
    shallow.push()
    later(days=1)
    one.commit({"one.md": "3"})
    one.git("pull", "--rebase")
    agent.put("theirs.md", "3")
    one.push("--force-with-lease")
    assert agent.text("one.md") == "3"


def test_a_shallow_clone_can_push_with_a_token_that_last_saw_an_older_commit(yard, later, agent, sam):
    server = yard.serve()
    Clone(yard, server, sam)
    agent.put("a.md", "")
    later(days=1)
    clone = Clone(yard, server, yard.human(), "alice/personal", "--depth=1")
    clone.git("remote", "set-url", "origin", git_url(server, sam))
    clone.commit({"b.md": ""})
    clone.git("pull")
    clone.push()
    assert agent.items("list_notes") == ["a.md", "b.md"]


@pytest.mark.parametrize("force", ["--force", "--force-with-lease"])
def test_force_takes_nothing_off_the_main_branch(yard, server, agent, sam, force):
    clone = Clone(yard, server, sam)
    for number in "12":
        agent.put("theirs.md", number)
        clone.git("pull")
    clone.commit({"a.md": "one"})
    agent.put("theirs.md", "3")
    clone.push(force)
    before = head(yard)
    clone.commit({"a.md": "two"}, "--amend")
    assert "only moves forward" in clone.refused(force)
    assert "only moves forward" in clone.refused(force, "HEAD~:main")
    assert head(yard) == before and (agent.text("a.md"), agent.text("theirs.md")) == ("one", "3")


def test_an_edit_follows_a_move_that_the_other_side_made(yard, server, agent, sam):
    agent.put("a.md", LINES)
    agent.put("c.md", LINES.upper())
    agent.put("Old/x.md", "x")
    clone = Clone(yard, server, sam)
    clone.commit({"a.md": f"mine\n{LINES}", "c.md": None, "d.md": LINES.upper(), "Old/new.md": "new"})
    move(agent, "a.md", "b.md")
    move(agent, "Old/x.md", "New/x.md")
    agent.put("c.md", f"{LINES.upper()}theirs\n")
    clone.push()
    assert agent.items("list_notes") == ["New/x.md", "Old/new.md", "b.md", "d.md"]
    assert (agent.text("b.md"), agent.text("d.md")) == (f"mine\n{LINES}", f"{LINES.upper()}theirs\n")
    assert agent.items("list_deleted") == []
    assert "laptop" in [each.get("token") for each in agent.items("history", path="b.md")]


def test_a_conflict_names_the_files_and_leaves_nothing_behind(yard, server, agent, sam):
    front = "---\na: 1\nb: 2\nc: 3\nd: 4\n---\n"
    files = {"Same.md": "one\n", "Gone.md": "gone\n", "Front.md": front, "Moved.md": LINES}
    for path, content in files.items():
        agent.put(path, content)
    clone = Clone(yard, server, sam)
    start = clone.git("rev-parse", "HEAD")
    agent.put("Same.md", "theirs\n")
    agent("delete_note", path="Gone.md", baseHash=agent("read_note", path="Gone.md")["hash"])
    agent.put("Front.md", front.replace("d: 4\n", "d: 4\nstatus: done\n"))
    move(agent, "Moved.md", "There.md")
    for path in ("New.md", "Twin.md", "Folder/a.md", "Both.md/a.md", "File.md"):
        agent.put(path, f"their {path}")
    before = objects(yard)
    cases = [
        ({"Same.md": "mine\n", "Gone.md": "edited\n", "New.md": "mine"}, 'in "Gone.md", "New.md", "Same.md".'),
        ({"Front.md": front.replace("a: 1\n", "status: open\na: 1\n")}, 'break the properties or data in "Front.md"'),
        ({"Moved.md": None, "Here.md": LINES}, '"Here.md"'),
        ({"twin.md": ""}, 'differs from the existing "Twin.md" only by case'),
        ({"folder/b.md": ""}, 'differs from the existing "Folder" only by case'),
        ({"Both.md": ""}, 'in "Both.md".'),
        ({"File.md/a.md": ""}, '"File.md" is a file'),
    ]
    for change, reason in cases:
        clone.commit(change)
        assert reason in clone.refused()
        assert clone.git("rev-parse", "HEAD") == start
    assert objects(yard) == before and not list(yard.storage().scratch().iterdir())


def test_merged_data_files_stay_readable(yard, server, agent, sam):
    clone, other = Clone(yard, server, sam), Clone(yard, server, yard.human())
    data = json.dumps(dict.fromkeys("abcdef", 0), indent=1)
    clone.commit({"a.canvas": data})
    clone.push()
    other.git("pull")
    other.commit({"a.canvas": data.replace('"e": 0', '"new": 1,\n "e": 0')})
    other.push()
    clone.commit({"a.canvas": data.replace('"a": 0', '"new": 2,\n "a": 0')})
    assert 'break the properties or data in "a.canvas"' in clone.refused()
    clone.commit({"a.canvas": data.replace('"a": 0', '"a": 2')})
    clone.push()
    assert json.loads((yard.checkout() / "a.canvas").read_text()) == json.loads(data) | {"a": 2, "new": 1}


def test_an_edit_on_the_servers_disk_is_merged_and_never_overwritten(yard, server, agent, sam, monkeypatch):
    agent.put("a.md", LINES)
    clone = Clone(yard, server, sam)
    clone.commit({"a.md": f"mine\n{LINES}"})
    move(agent, "a.md", "b.md")
    edits = [f"{LINES}by hand\n"]
    monkeypatch.setattr(
        failpoints,
        "passed",
        lambda step: step == "lock" and edits and (yard.checkout() / "b.md").write_text(edits.pop()),
    )
    clone.push()
    assert agent.text("b.md") == f"mine\n{LINES}by hand\n"


def test_the_rules_judge_where_an_agents_edit_really_lands(yard, server, sam):
    texts = {name: LINES.replace("line", name) for name in ("one", "two")}
    for name, text in texts.items():
        sam.put(f"drafts/{name}.md", text)
    limited, free = Clone(yard, server, yard.agent(folders=["drafts"])), Clone(yard, server, yard.agent())
    move(sam, "drafts/one.md", "final/one.md")
    move(sam, "drafts/two.md", "AGENTS.md")
    limited.commit({"drafts/one.md": f"mine\n{texts['one']}"})
    assert 'may not change "final/one.md"' in limited.refused()
    free.commit({"drafts/two.md": f"mine\n{texts['two']}"})
    assert "approv" in free.refused()
    free.commit({"key.md": "https://me:correct-horse-7@db.example.org/"})
    assert "looks like" in free.refused()
    limited.commit({"drafts/new.md": "mine"})
    limited.push()
    assert (sam.text("final/one.md"), sam.text("AGENTS.md"), sam.text("drafts/new.md")) == (*texts.values(), "mine")


def test_the_quota_counts_what_was_written_meanwhile(yard, server, agent, sam):
    yard.shell("set_vault_settings", vault="alice/personal", settings={"quota": "100KiB"})
    clone = Clone(yard, server, sam)
    clone.commit({"mine.md": "x" * 60_000})
    agent.put("theirs.md", "y" * 60_000)
    assert "quota" in clone.refused()


def test_history_credits_each_side_with_its_own_and_undo_takes_back_only_the_push(yard, server, agent, sam):
    agent.put("Log.md", LINES)
    clone = Clone(yard, server, sam)
    mine = clone.commit({"Log.md": f"mine\n{LINES}", "mine.md": "mine"})
    theirs = [agent.put(*each)["commit"] for each in (("Log.md", f"{LINES}theirs\n"), ("theirs.md", "theirs"))]
    moment = datetime.now(UTC).isoformat()
    clone.push()
    merge = head(yard)
    listed = [(each["commit"], each["kind"]) for each in agent.items("history")[:4]]
    assert listed == [(merge, "human"), (mine, "human"), (theirs[1], "agent"), (theirs[0], "agent")]
    assert [each["kind"] for each in agent.items("history", path="theirs.md")] == ["agent"]
    audited = f"SELECT path FROM audit_files JOIN audit ON audit.id = audit_id WHERE commit_id = '{merge}' ORDER BY 1"
    assert yard.sql(audited) == [("Log.md",), ("mine.md",)]
    assert agent.text("Log.md", asOf=moment) == f"{LINES}theirs\n"
    assert agent.refused("undo", commit=merge)["code"] == 403
    sam("undo", commit=merge)
    assert agent.items("list_notes") == ["Log.md", "theirs.md"] and agent.text("Log.md") == f"{LINES}theirs\n"


def test_no_purged_commit_is_offered_or_comes_back(yard, server, agent, sam):
    Clone(yard, server, sam)
    secret = agent.put("Keys.md", "It was open sesame.")["commit"]
    clone = Clone(yard, server, sam)
    clone.commit({"Keys.md": "It is not any more."})
    sam("purge_history", text="open sesame", confirm=sam("purge_history", text="open sesame")["confirm"])
    program = {"user-agent": f"git/{clone.git('version').split()[2]}"}
    offer = server.http(sam).get("/git/alice/personal.git/info/refs?service=git-receive-pack", headers=program).text
    assert ".have" in offer and secret not in offer
    before = head(yard)
    for options in ((), ("--force",)):
        assert "Clone it afresh" in clone.git("push", *options, check=False)
    assert head(yard) == before and secret not in objects(yard)
