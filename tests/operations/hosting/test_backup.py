import gzip
import io
import tarfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count

import pytest

from keepyard.access.credentials import authenticate
from keepyard.db import transfer
from keepyard.errors import KeepyardError
from keepyard.git import archiving
from keepyard.operations.common.audit_trail import AuditBuffer
from keepyard.operations.hosting.backup import back_up
from keepyard.operations.hosting.restore import restore
from keepyard.vault.purge import is_interrupted
from support.agents import VAULT, agent_of, approve, tool
from support.backups import archive_of, records, restored
from support.docket import decide, record, texts
from support.oauth import App, signed_in
from support.programs import eventually, git
from support.servers import ThreadServer
from support.stores import MemoryStore
from support.yard import Client, Yard


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """An archive of one vault with one note."""
    with closing(Yard(tmp_path_factory.mktemp("small"))) as yard:
        yard.agent().put("a.md", "Text.")
        return archive_of(yard)


def test_a_backup_under_write_load_is_one_moment(db_yard):
    agents = {name: db_yard.agent(name) for name in ("alice", "bob")}
    acknowledged, done = [], threading.Event()

    def write(name):
        for number in count():
            if done.is_set():
                return
            agents[name]("write_note", path=f"{number}.md", content=f"{name} {number}")
            acknowledged.append((name, number))

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, name) for name in agents]
        try:
            eventually(lambda: len(acknowledged) > 10)
            before = list(acknowledged)
            archive = archive_of(db_yard)
        finally:
            done.set()
    assert [writer.result() for writer in writers] == [None, None] and len(acknowledged) > len(before)

    copy = restored(db_yard, archive)
    original, copied = records(db_yard), records(copy)
    assert copied["accounts"] == original["accounts"]
    assert all(row in original["audit"] for row in copied["audit"])
    for name, agent in agents.items():
        store = copy.storage(f"{name}/personal")
        history = git(store.checkout.root, "rev-list", "--reverse", "HEAD").split()
        assert (
            history
            == git(db_yard.checkout(f"{name}/personal"), "rev-list", "--reverse", "HEAD").split()[: len(history)]
        )
        audited = copy.sql(f"SELECT commit_id FROM audit WHERE vault_id = '{store.id}' AND commit_id > '' ORDER BY id")
        assert history == [commit for (commit,) in audited]
        assert git(store.checkout.root, "status", "--porcelain") == ""
        reader = Client(copy, agent.secret)
        assert all(reader.text(f"{number}.md") == f"{name} {number}" for writer, number in before if writer == name)


def use_every_feature(yard):
    """Leaves work unfinished in each, and returns the check that a restored copy carries it on."""
    with ThreadServer(yard.settings, yard.wiring, yard.clock) as server:
        app = App(server)
        access_token = app.tokens(signed_in(yard, server))["access_token"]
    files = tool("it", "true") | {"leak.md": "xyzzy", "schedules/once.yaml": "prompt: Go.\nrunAt: 2020-01-01T00:00\n"}
    agent, owner = agent_of(yard, files), yard.human()
    purge = {"vault": VAULT, "path": "leak.md"}
    owner("purge_history", **purge, confirm=owner("purge_history", **purge)["confirm"])
    approve(yard)
    job, held = agent("claim_job")["job"], agent("write_note", path="rules/new.md", content="Be brief.")
    seen = record(agent)
    decide(agent, [seen], "Leave it", supersedes=decide(agent, [seen])["id"])
    store = MemoryStore(owner, files={"/a.md": "First."})
    store("update_memory", memory=store.memories()["/a.md"]["id"], content="Second.")
    mounting, root = store.mounted()
    decisions, purges, versions = agent("list_adjudications"), owner("list_purges", vault=VAULT), store.history()
    yard.services.part(AuditBuffer).flush()

    def carries_on(copy):
        again, person = Client(copy, agent.secret), Client(copy, owner.secret)
        caller = authenticate(copy.services.database, access_token, copy.clock(), "mcp", "req", [app.resource])
        assert caller.user.name == "alice" and copy.sql("SELECT count(*) FROM sessions") == [(1,)]
        assert [each["state"] for each in again.items("list_scripts")] == ["approved"]
        assert again("claim_job")["job"] is None and again("complete_job", id=job["id"])["state"] == "success"
        person("approve", id=held["id"])
        assert again.text("rules/new.md") == "Be brief."
        assert again("list_adjudications") == decisions and texts(again) == ["Seen."]
        assert person("list_purges", vault=VAULT) == purges
        kept = MemoryStore(person, existing={"id": store.id, "vault": store.vault})
        assert kept.history() == versions and len(versions) == 2
        assert "Second." in str(Client(copy, mounting.secret, "mcp")("store_view", path=f"{root}/a.md"))

    return carries_on


def test_an_install_moves_to_postgres_and_back_unchanged(yard, postgres):
    carries_on = use_every_feature(yard)
    agent = yard.agent(label='a "label" 100% \\ é')
    agent.put("Café/日本語.md", "Quokka\r\n")
    key = yard.services.secret("sample")
    (yard.data / "feature").mkdir()
    (yard.data / "feature" / "lasting.bin").write_bytes(b"\0\1")
    (yard.storage().state / "cursor.json").write_text("{}")
    checkout = yard.checkout()
    git(checkout, "tag", "-a", "v1", "-m", "one")
    git(checkout, "branch", "side")
    git(checkout, "remote", "add", "elsewhere", "https://git.example.org/notes.git")
    (checkout / "unsaved.md").write_text("Only on disk.")
    (checkout / ".trash").mkdir()
    (checkout / ".trash" / "ignored.md").write_text("Git ignores this.")

    grown = restored(yard, archive_of(yard), "grown", postgres.new_database())
    assert records(grown) == records(yard) and set(records(yard)) == set(transfer.table_names())
    back = restored(yard, archive_of(grown), "back")
    assert records(back) == records(grown)

    for copy in (grown, back):
        carries_on(copy)
        reader = Client(copy, agent.secret)
        assert git(copy.checkout(), "show-ref") == git(checkout, "show-ref")
        assert git(copy.checkout(), "remote") == "elsewhere"
        assert (reader.text("Café/日本語.md"), reader.text("unsaved.md")) == ("Quokka\r\n", "Only on disk.")
        assert [hit["path"] for hit in reader.items("search", query="quokka")] == ["Café/日本語.md"]
        assert (copy.checkout() / ".trash" / "ignored.md").read_text() == "Git ignores this."
        assert (copy.data / "feature" / "lasting.bin").read_bytes() == b"\0\1"
        assert (copy.storage().state / "cursor.json").read_text() == "{}"
        assert copy.services.secret("sample") == key and copy.data.stat().st_mode & 0o777 == 0o700
        commit = reader.put("next.md", "Numbering goes on.")["commit"]
        assert copy.sql(f"SELECT count(*) FROM audit WHERE commit_id = '{commit}'") == [(1,)]
        with pytest.raises(Exception, match=r"append-only|clashes"):
            copy.sql("DELETE FROM audit_files")
    references = "SELECT count(*) FROM pg_constraint WHERE contype = 'f'"
    with closing(Yard(yard.folder / "new", postgres.new_database())) as new:
        assert grown.sql(references) == new.sql(references)


def test_a_purge_that_begins_during_a_backup_is_no_part_of_it(yard, monkeypatch):
    agent, write_pack = yard.agent(), archiving.write_pack
    agent.put("leak.md", "xyzzy")
    agent.put("a.md", "Text.")
    purge = {"vault": "alice/personal", "path": "leak.md"}
    confirm = yard.shell("purge_history", **purge)["confirm"]

    def then_half_a_purge(*given):
        write_pack(*given)
        with monkeypatch.context() as patched:
            patched.setattr("keepyard.git.rewriting.move_refs", lambda *_: 1 / 0)
            yard.shell.refused("purge_history", **purge, confirm=confirm)
        assert is_interrupted(yard.checkout())

    monkeypatch.setattr(archiving, "write_pack", then_half_a_purge)
    again = Client(restored(yard, archive_of(yard)), agent.secret)
    assert again.put("a.md", "More.")["commit"] and again.text("leak.md") == "xyzzy"


def repacked(archive, change):
    out = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(archive)) as source, tarfile.open(fileobj=out, mode="w:gz") as target:
        for member in source:
            if (content := change(member, source.extractfile(member).read())) is not None:
                member.size = len(content)
                target.addfile(member, io.BytesIO(content))
    return out.getvalue()


def escaping(member, content):
    member.name = f"../../../{member.name}"
    return content


SPOILED = {
    "empty": lambda archive: b"",
    "half": lambda archive: archive[: len(archive) // 2],
    "one byte short": lambda archive: archive[:-1],
    "flipped bit": lambda archive: archive[:900] + bytes([archive[900] ^ 1]) + archive[901:],
    "not an archive": lambda archive: gzip.compress(b"Dear diary"),
    "edited": lambda archive: repacked(archive, lambda member, content: content.replace(b"alice", b"alike")),
    "no pack": lambda archive: repacked(archive, lambda member, content: None if ".pack" in member.name else content),
    "escaping": lambda archive: repacked(archive, escaping),
}


@pytest.mark.parametrize("spoil", SPOILED.values(), ids=SPOILED)
def test_a_spoiled_archive_is_refused_and_leaves_nothing(yard, small, spoil):
    with pytest.raises(KeepyardError, match="not a whole Keepyard backup"):
        restore(yard.settings, io.BytesIO(spoil(small)))
    assert list(yard.folder.iterdir()) == []


def test_an_archive_from_a_newer_version_is_refused(yard, small):
    newer = repacked(small, lambda member, content: content.replace(b'"revision": "0', b'"revision": "9'))
    with pytest.raises(KeepyardError, match=r"newer Keepyard.*Upgrade"):
        restore(yard.settings, io.BytesIO(newer))


def test_a_restore_that_fails_at_its_last_step_can_be_run_again(empty_yard, small, monkeypatch):
    def failing(_):
        raise OSError("the disk broke")

    with monkeypatch.context() as patched, pytest.raises(OSError, match="the disk broke"):
        patched.setattr("keepyard.operations.hosting.restore.sync_path", failing)
        restore(empty_yard.settings, io.BytesIO(small))
    assert not empty_yard.data.exists()
    restore(empty_yard.settings, io.BytesIO(small))
    assert empty_yard.shell.text("a.md", vault="alice/personal") == "Text."


def test_a_target_in_use_is_refused_and_untouched(db_yard, small):
    agent = db_yard.agent("bob")
    agent.put("mine.md", "Mine.")
    with pytest.raises(KeepyardError, match=r"data folder .* is not empty"):
        restore(db_yard.settings, io.BytesIO(small))
    url = db_yard.variables.get("KEEPYARD_DATABASE_URL", f"sqlite:///{db_yard.data}/keepyard.db")
    elsewhere = Yard(db_yard.folder / "elsewhere", url)
    with pytest.raises(KeepyardError, match="database is not empty"):
        restore(elsewhere.settings, io.BytesIO(small))
    assert agent.text("mine.md") == "Mine." and not elsewhere.folder.exists()


def test_one_broken_vault_does_not_cost_the_others_their_backup(yard):
    yard.agent("alice").put("a.md", "Safe.")
    yard.user("bob")
    yard.checkout("bob/personal").rename(yard.folder / "gone")
    out = io.BytesIO()
    assert list(back_up(yard.shell.context, out).left_out) == ["bob/personal"]
    assert restored(yard, out.getvalue()).shell.text("a.md", vault="alice/personal") == "Safe."


def test_the_commands_make_a_private_file_and_restore_it(yard):
    file = yard.folder / "team.tar.gz"
    assert "nothing to copy" in yard.cli("backup", file, check=False).stderr and not file.exists()
    yard.agent().put("a.md", "Text.")
    assert "Backed up 1 vault and" in yard.cli("backup", file).stderr
    assert file.stat().st_mode & 0o777 == 0o600
    assert "server's own files" in yard.cli("backup", yard.data / "keepyard.db", check=False).stderr
    assert "Restored 1 vault and" in yard.cli("restore", file, "--data", yard.folder / "new").stderr
    assert [note.read_text() for note in (yard.folder / "new").glob("vaults/*/a.md")] == ["Text."]
