"""A person's export holds all that is theirs, readable without Keepyard, and nothing else."""

import io
import json
import os
import shutil
import tracemalloc
import zipfile

from keepyard.operations.common.call import call
from keepyard.operations.leaving.export import export_account
from support.docket import decide, record
from support.oauth import PASSWORD, signed_in
from support.programs import git
from support.purging import SECRET


def exported(client):
    return zipfile.ZipFile(io.BytesIO(b"".join(call(client.context, export_account, {}).chunks())))


def rows(archive, name):
    return json.loads(archive.read(f"{name}.json"))


def test_each_vault_comes_as_files_and_as_a_history_that_git_clones(yard, person):
    odd = b"\xef\xbb\xbfone\r\ntwo"
    yard.imported({"Ünï/odd.md": odd, ".gitattributes": "* export-ignore\n"})
    for text in ("first", "second"):
        person.put("a.md", text)
    git(yard.checkout(), "branch", "draft")
    for text in ("older", "newer"):
        person("create_vault", name="alice/gone")
        person.put("gone.md", text, vault="alice/gone")
        person("delete_vault", vault="alice/gone")
    reply = yard.serve().http(person).get("/api/v1/me/export")
    archive = zipfile.ZipFile(io.BytesIO(reply.content))
    assert archive.testzip() is None and "keepyard-alice-" in reply.headers["content-disposition"]
    assert archive.read("vaults/imported/files/Ünï/odd.md") == odd
    folders = [each["folder"] for each in rows(archive, "vaults") if each["deletedAt"]]
    assert [archive.read(f"{folder}files/gone.md") for folder in folders] == [b"newer", b"older"]
    archive.extract("vaults/personal/history.bundle", yard.folder)
    git(yard.folder, "clone", "vaults/personal/history.bundle", "clone")
    assert git(yard.folder / "clone", "show", "HEAD~:a.md") == "first"
    assert (yard.folder / "clone" / "a.md").read_text() == "second"
    assert "origin/draft" in git(yard.folder / "clone", "branch", "-r")
    readme = archive.read("README.md").decode()
    assert all(name in readme for name in archive.namelist() if "/" not in name and name != "README.md")


def test_it_describes_their_memory_stores_browsers_and_invitations(yard):
    signed_in(yard, yard.serve())
    alice, bob = yard.human(), yard.human("bob")
    for person, name in ((alice, "Hers"), (bob, "His")):
        person("create_memory_store", name=name, description="Facts.", metadata={"k": "v"})
    bob("add_team", name="club")
    bob("join_team", team="club", user="alice")
    archive = exported(alice)
    assert [(each["name"], each["metadata"]) for each in rows(archive, "memory-stores")] == [("Hers", {"k": "v"})]
    assert [each["method"] for each in rows(archive, "sign-ins")] == ["password"]
    assert [each["team"] for each in rows(archive, "invitations")] == ["club"]


def test_it_lists_their_own_records_and_nothing_secret_or_no_longer_theirs_to_read(db_yard):
    yard = db_yard
    yard.user("alice", password=PASSWORD)
    alice, bob, agent = yard.human(), yard.human("bob"), yard.agent(label="laptop")
    for vault, text in (("bob/shared", "open"), ("bob/closed", SECRET)):
        bob("create_vault", name=vault)
        bob("grant", vault=vault, to="alice", role="writer")
        agent.put(f"{text}.md", text, vault=vault)
        alice.put(f"{text}.md", f"{text} again", vault=vault)
        decide(alice, [record(agent, text, vault=vault)], text, vault=vault)
        bob.put("by bob.md", "x", vault=vault)
        record(bob, "by bob", vault=vault)
        bob("set_vault_settings", vault=vault, settings={"paranoid": True})
        agent("write_note", vault=vault, path=f"held {text}.md", content="x")
    bob("revoke_grant", vault="bob/closed", to="alice")
    archive = exported(alice)
    assert [(each["vault"], each["path"], each["changes"]) for each in rows(archive, "shared-work")] == [
        ("bob/shared", "open.md", 2)
    ]
    assert [each["observation"] for each in rows(archive, "observations")] == ["open"]
    assert len(rows(archive, "decisions")) == len(rows(archive, "approvals")) == 1
    assert "laptop" in [each["label"] for each in rows(archive, "tokens")]
    assert rows(archive, "profile")[0]["name"] == "alice" and ["open.md"] in [
        e["paths"] for e in rows(archive, "audit")
    ]
    everything = b"".join(archive.read(name) for name in archive.namelist()).decode(errors="replace")
    hashes = yard.sql("SELECT secret_hash FROM tokens UNION SELECT password_hash FROM accounts WHERE name = 'alice'")
    for hidden in (SECRET, "closed", "by bob", agent.secret, *(each for (each,) in hashes)):
        assert hidden not in everything


def test_only_the_person_or_the_shell_can_export_and_it_is_audited(yard, person):
    yard.user("root", admin=True)
    assert yard.human("root").refused("export_account", user="alice")["code"] == 403
    for limit in ({"vaults": ["alice/personal"]}, {"readOnly": True}, {"folders": ["a"]}, {"toolsets": ["docket"]}):
        assert yard.human(**limit).refused("export_account")["code"] == 403
    assert yard.agent().refused("export_account")["reason"] == "human_only"
    person.put("a.md", "x")
    yard.cli("user", "export", "alice", file := yard.folder / "alice.zip")
    assert zipfile.ZipFile(file).read("vaults/personal/files/a.md") == b"x" and file.stat().st_mode & 0o077 == 0
    assert [row["channel"] for row in person.items("list_audit", action="export_vault")] == ["shell"]


def test_a_lost_vault_is_named_and_does_not_cost_the_others(yard, person):
    person.put("a.md", "x")
    person("create_vault", name="alice/lost")
    shutil.rmtree(yard.checkout("alice/lost"))
    archive = exported(person)
    assert [each["name"] for each in rows(archive, "vaults") if "leftOut" in each] == ["alice/lost"]
    assert archive.read("vaults/personal/files/a.md") == b"x"


def test_a_large_vault_is_never_in_memory_whole(yard, person):
    size = 24 << 20
    yard.imported({"film.bin": os.urandom(size)})
    chunks = call(person.context, export_account, {}).chunks()
    tracemalloc.start()
    try:
        sent, peak = sum(map(len, chunks)), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert sent > 2 * size and peak < size / 2
