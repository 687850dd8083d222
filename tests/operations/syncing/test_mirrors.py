import json

from keepyard.access import outbound
from keepyard.operations.common.doctor_checks import DOCTOR_CHECKS
from keepyard.wiring import WIRING
from support.clones import Clone
from support.programs import eventually, git


def test_a_mirror_follows_by_itself_and_never_overwrites_what_was_done_there(yard, agent):
    remote = yard.folder / "remote"
    git(yard.folder, "init", "--bare", "--initial-branch=main", remote)
    assert json.loads(yard.cli("vault", "mirror", "alice/personal", remote, "--json").stdout)[0]["state"] == "current"
    yard.serve()
    commit = agent.put("a.md", "one")["commit"]
    eventually(lambda: git(remote, "rev-parse", "main") == commit)
    theirs = git(remote, "commit-tree", "main^{tree}", "-p", "main", "-m", "done there")
    git(remote, "update-ref", "refs/heads/main", theirs)
    agent.put("a.md", "two")
    status = yard.human()("sync_mirror")
    assert status["state"] == "failing" and "commits of its own" in status["problem"]
    assert git(remote, "rev-parse", "main") == theirs
    assert [finding.level for finding in dict(WIRING[DOCTOR_CHECKS])["mirrors"](yard.services)] == ["warning"]
    git(remote, "update-ref", "refs/heads/main", commit)
    assert yard.human()("sync_mirror")["failures"] == 0


def test_a_mirror_follows_a_push_that_was_merged(yard, agent):
    remote = yard.folder / "remote"
    git(yard.folder, "init", "--bare", "--initial-branch=main", remote)
    yard.shell("set_mirror", vault="alice/personal", url=str(remote))
    clone = Clone(yard, yard.serve(), yard.human(), "alice/personal")
    mine, theirs = clone.commit({"mine.md": "mine"}), agent.put("theirs.md", "theirs")["commit"]
    clone.push()
    eventually(lambda: git(remote, "log", "-1", "--format=%P", "main", check=False) == f"{theirs} {mine}")
    git(remote, "fsck", "--strict")


def test_a_mirror_follows_rewritten_history_and_deleted_branches(yard, agent):
    remote, root, admin = yard.folder / "remote", yard.checkout(), yard.human()
    git(yard.folder, "init", "--bare", remote)
    agent.put("a.md", "one")
    git(root, "branch", "side")
    yard.shell("set_mirror", vault="alice/personal", url=str(remote))
    admin("sync_mirror")
    git(root, "branch", "-D", "side")
    git(root, "commit", "--amend", "--allow-empty", "-m", "rewritten")
    assert admin("sync_mirror")["state"] == "current"
    assert git(remote, "for-each-ref") == git(root, "for-each-ref")


def test_a_password_reaches_the_pinned_host_and_is_shown_nowhere(db_yard, monkeypatch):
    yard = db_yard
    yard.configure(mirror_private_hosts=True)
    admin, bob, server = yard.human(), yard.human("bob"), yard.serve()
    admin.put("a.md", "one")
    # The other repository is a vault that starts from this one's first commit.
    yard.shell("create_vault", name="bob/copy", source=str(yard.checkout()))
    admin.put("a.md", "two")
    monkeypatch.setattr(outbound, "system_resolver", lambda host, port: ["127.0.0.1"])
    url = f"{server.url.replace('127.0.0.1', 'localhost')}/git/bob/copy.git"
    admin("set_mirror", url=url, password="wrong")
    assert "password" in admin("sync_mirror")["problem"]
    assert admin("set_mirror", url=url.replace("//", f"//bob:{bob.secret}@"))["url"] == url
    assert admin("sync_mirror")["state"] == "current"
    assert (Clone(yard, server, bob, "bob/copy").root / "a.md").read_text() == "two"
    assert bob.secret not in str(yard.sql("SELECT * FROM mirrors") + yard.sql("SELECT * FROM audit"))
    admin("remove_mirror")
    assert admin.refused("get_mirror")["code"] == 404


def test_an_admin_cannot_aim_a_mirror_at_the_servers_disk_or_network(yard, monkeypatch):
    admin, answers = yard.human(), ["93.184.216.34"]
    monkeypatch.setattr(outbound, "system_resolver", lambda host, port: answers)
    for url in (str(yard.folder), "file:///srv/x", "ext::true", "me@example.org:x", "http://example.org/x", "-x"):
        assert admin.refused("set_mirror", url=url)["code"] == 400
    admin("set_mirror", url="https://example.org/x.git")
    answers[:] = ["127.0.0.1"]
    assert "private network" in admin("sync_mirror")["problem"]
    assert admin.refused("set_mirror", url="https://example.org/x.git")["code"] == 403
