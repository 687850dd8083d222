"""What the server tells open pages, and when it stops."""

import asyncio
import json
import os
import tarfile

import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from keepyard.web.live import presence, watcher
from keepyard.web.live.watcher import Watcher
from support.folders import paths_below
from support.live import PERSONAL, Stream, cookies_of, report_of, socket_url, watching
from support.oauth import PASSWORD, csrf_in, signed_in
from support.pooler import pooled
from support.programs import eventually, git

PLAN = f"{PERSONAL}/notes/plan.md"


@pytest.fixture
def server(yard):
    for name in ("alice", "bob"):
        yard.user(name, password=PASSWORD)
    yard.shell("grant", vault="alice/personal", to="bob", role="writer")
    yard.agent().put("plan.md", "A plan, with ![[part]] and [[elsewhere]].")
    return yard.serve()


def watcher_of(server):
    return server.app._services.part(Watcher)


def test_a_change_is_heard_on_another_server_however_it_was_made(db_yard, tmp_path):
    yard = db_yard
    one, other = yard.serve(), yard.serve()
    alice, person = signed_in(yard, one), yard.human()
    person.put("plan.md", "First.")

    def by_rest():
        other.http(person).put("/api/v1/vaults/alice/personal/notes/new.md", json={"content": "x"}).raise_for_status()

    def by_push():
        remote = other.url.replace("://", f"://x:{person.secret}@") + "/git/alice/personal.git"
        git(tmp_path, "clone", remote, "clone")
        (tmp_path / "clone/plan.md").write_text("Pushed.")
        git(tmp_path / "clone", "commit", "-am", "Push")
        git(tmp_path / "clone", "push")

    def on_disk():
        (yard.checkout() / "plan.md").write_text("By hand.")

    def by_shell():
        yard.shell("capture", vault="alice/personal", text="A thought.")

    for change in (by_rest, by_push, on_disk, by_shell):
        stream = watching(one, alice, f"{PERSONAL}/activity", "vault")
        change()
        assert stream.next() == ["vault"], change.__name__


def test_it_works_behind_a_pooler(yard, postgres, blank_postgres):
    with pooled(postgres, postgres.new_database(like=blank_postgres)) as url:
        yard.configure(database_url=url)
        server = yard.serve()
        alice = signed_in(yard, server)
        yard.shell("set_vault_settings", vault="alice/personal", settings={"paranoid": True})
        stream = watching(server, alice, "/approvals", "approvals")
        assert yard.agent().put("plan.md", "Held.")["status"] == "pending"
        assert stream.next() == ["approvals"]
        alice.post("/logout", data={"csrf": csrf_in(alice.get("/approvals"))})
        assert stream.next() == 4401
        yard.close()


def test_what_happens_between_a_page_and_its_socket_is_not_missed(yard, server):
    alice = signed_in(yard, server)
    report = report_of(alice.get(PLAN), ["note"], path="plan.md")
    yard.agent().put("plan.md", "Changed before anyone listened.")
    assert Stream(server, alice, report).next() == ["note"]


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("plan.md", "Itself."),
        ("part.md", "What it embeds."),
        ("deep.md", "What that embeds."),
        ("elsewhere.md", "A link now leads here."),
        ("other.md", "---\naliases: [elsewhere]\n---\n"),
        ("other.md", "A new backlink to [[plan]]."),
        ("linking.md", "No backlink any more."),
    ],
)
def test_a_note_hears_of_whatever_shows_on_its_page(yard, server, path, text):
    agent, alice = yard.agent(), signed_in(yard, server)
    for each, content in {"part.md": "![[deep]]", "deep.md": "Deep.", "linking.md": "See [[plan]]."}.items():
        agent.put(each, content)
    stream = watching(server, alice, PLAN, "note", path="plan.md")
    agent.put(path, text)
    assert stream.next() == ["note"]


def test_a_note_hears_nothing_of_other_notes_and_the_tree_nothing_of_edits(yard, server):
    agent, alice = yard.agent(), signed_in(yard, server)
    agent.put("elsewhere.md", "Only linked to.")
    stream = watching(server, alice, PLAN, "note", "files", path="plan.md")
    head = agent.put("elsewhere.md", "Edited.")["commit"]
    eventually(lambda: [tab.examined for tab in watcher_of(server).tabs] == [head])
    agent.put("unrelated.md", "New.")
    assert stream.next() == ["files"]


def test_a_page_is_told_once_until_it_has_refreshed(yard, server):
    agent, alice = yard.agent(), signed_in(yard, server)
    stream = watching(server, alice, f"{PERSONAL}/activity", "vault")
    for number in range(15):
        agent.put(f"{number}.md", "One of many.")
    assert stream.next() == ["vault"]
    stream.send(report_of(alice.get(PLAN), ["vault", "note"], path="plan.md") | {"seen": {"note": "older"}})
    assert stream.next() == ["note"]


def test_a_request_for_approval_is_told_only_to_those_who_may_answer_it(yard, server):
    yard.shell("grant", vault="alice/personal", to="bob", role="reader")
    yard.shell("set_vault_settings", vault="alice/personal", settings={"paranoid": True})
    alices, bobs = (
        watching(server, signed_in(yard, server, name), "/approvals", "approvals") for name in ("alice", "bob")
    )
    yard.agent().put("held.md", "Held.")
    assert alices.next() == ["approvals"]
    yard.shell("revoke_grant", vault="alice/personal", to="bob")
    assert bobs.next() == 4404


ENDINGS = {
    "signing out": (4401, lambda yard, bob, _: bob.post("/logout", data={"csrf": csrf_in(bob.get(PLAN))})),
    "the session's age": (4401, lambda yard, _, later: later(days=yard.settings.session_days + 1)),
    "a disabled user": (4401, lambda yard, *_: yard.shell("update_user", name="bob", disabled=True)),
    "a lost grant": (4404, lambda yard, *_: yard.shell("revoke_grant", vault="alice/personal", to="bob")),
}


@pytest.mark.parametrize("cause", ENDINGS)
def test_nothing_is_sent_once_access_has_ended(yard, later, server, cause, monkeypatch):
    """With the regular check out of the way, it is the one before each message that must refuse."""
    monkeypatch.setattr(Watcher, "_rights_may_have_changed", lambda _: False)
    bob, (code, end) = signed_in(yard, server, "bob"), ENDINGS[cause]
    stream = watching(server, bob, PLAN, "vault", "note", path="plan.md")
    eventually(lambda: any(tab.examined for tab in watcher_of(server).tabs))
    end(yard, bob, later)
    yard.agent().put("plan.md", "Not for Bob.")
    assert stream.next() == code


@pytest.mark.parametrize("cause", ENDINGS)
def test_a_quiet_stream_ends_with_its_access(yard, later, server, cause):
    bob, (code, end) = signed_in(yard, server, "bob"), ENDINGS[cause]
    stream = watching(server, bob, PLAN, "vault")
    eventually(lambda: any(tab.reached for tab in watcher_of(server).tabs))
    end(yard, bob, later)
    assert stream.next() == code


def test_a_stream_ends_with_its_vault_and_leaves_no_presence(yard, server):
    yard.shell("create_vault", name="alice/doomed")
    yard.human().put("a.md", "A.", vault="alice/doomed")
    folder, alice = yard.storage("alice/doomed").state / "presence", signed_in(yard, server)
    stream = watching(server, alice, "/v/alice/doomed/notes/a.md", "note", vault="alice/doomed", path="a.md")
    eventually(lambda: list(folder.glob("*")))
    yard.cli("vault", "delete", "alice/doomed", "--yes")
    assert stream.next() == 4404
    eventually(lambda: not any(path.parent.name == "presence" for path in paths_below(yard.data)))


def test_strangers_and_other_sites_are_refused(yard, server):
    alice, carol = signed_in(yard, server), signed_in(yard, server, "carol")
    assert Stream(server, server.http(), None).next() == 4401
    assert Stream(server, carol, report_of(alice.get(PLAN), ["vault"])).next() == 4401
    for vault in ("alice/personal", "alice/absent"):
        assert watching(server, carol, "/approvals", "vault", "presence", vault=vault, path="plan.md").next() == 4404
    with pytest.raises(InvalidStatus, match="403"):
        Stream(server, alice, None, origin="https://elsewhere.example")
    assert carol.get(f"{PERSONAL}/presence/plan.md").status_code == 404
    assert not (yard.storage().state / "presence").exists()


@pytest.mark.parametrize("message", ["", "[]", '{"csrf": "x", "seen": {"what": "1"}}', b"\xff", '{"csrf": "\\ud800"}'])
def test_a_malformed_report_closes_the_socket(yard, server, message):
    stream = Stream(server, signed_in(yard, server), None)
    stream.socket.send(message)
    assert stream.next() == 4400


@pytest.mark.parametrize("version", ["", "nonsense", "0" * 40, "\0", "HEAD"])
def test_a_version_that_the_vault_does_not_know_counts_as_old(yard, server, version):
    alice = signed_in(yard, server)
    report = report_of(alice.get(PLAN), [], path="\0/../x") | {"seen": {"files": version, "note": version}}
    assert Stream(server, alice, report).next() == ["note", "files"]


def test_one_person_has_only_so_many_streams(yard, server, monkeypatch):
    monkeypatch.setattr(watcher, "MOST_PER_USER", 2)
    alice, bob = signed_in(yard, server), signed_in(yard, server, "bob")
    allowed = [watching(server, each, PLAN, "vault") for each in (alice, alice, bob)]
    eventually(lambda: len(watcher_of(server).tabs) == 3)
    assert Stream(server, alice, None).next() == 4429
    yard.agent().put("plan.md", "Changed.")
    assert [each.next() for each in allowed] == [["vault"]] * 3


def test_the_watcher_runs_only_while_someone_listens(yard, server):
    alice = signed_in(yard, server)
    alice.get(PLAN)
    assert not watcher_of(server).is_running
    for _ in range(2):
        stream = watching(server, alice, PLAN, "vault")
        yard.agent().put("plan.md", os.urandom(4).hex())
        assert stream.next() == ["vault"] and watcher_of(server).is_running
        stream.socket.close()
        eventually(lambda: not watcher_of(server).is_running)


def test_refreshing_takes_no_message_prolongs_no_session_and_adds_no_reads(yard, later, server):
    alice = signed_in(yard, server)
    alice.get(PLAN)
    alice.cookies.set("keepyard_flash", "Saved.")
    expiry = yard.sql("SELECT expires_at FROM sessions")
    for _ in range(20):
        reply = alice.get(PLAN, headers={"Keepyard-Refresh": "none", "X-Requested-With": "fetch"})
        assert reply.status_code == 200 and "set-cookie" not in reply.headers
    server.stop()
    assert yard.sql("SELECT expires_at FROM sessions") == expiry
    # The trail starts afresh every ten minutes, and one such moment may fall within this test.
    assert yard.sql("SELECT count(*) FROM audit WHERE channel = 'web' AND action = 'read_note'")[0][0] <= 2


def test_presence_crosses_servers_and_holds_no_path(yard, server, tmp_path):
    other, alice, bob = yard.serve(), signed_in(yard, server), signed_in(yard, server, "bob")

    def shown():
        return alice.get(f"{PERSONAL}/presence/plan.md", params={"hash": "x"}).text

    watching(server, alice, PLAN, path="plan.md", editing=True)
    reading = watching(other, bob, PLAN, path="plan.md")
    eventually(lambda: "bob is reading" in shown())
    editing = watching(other, bob, PLAN, path="plan.md", editing=True)
    eventually(lambda: "bob is also editing" in shown())
    assert "reading" not in shown() and "alice is" not in shown()
    assert not any("plan" in file.read_text() for file in (yard.storage().state / "presence").glob("*[!w]"))
    yard.cli("backup", tmp_path / "backup.tar")
    with tarfile.open(tmp_path / "backup.tar") as archive:
        assert not [name for name in archive.getnames() if "presence" in name]
    for stream in (reading, editing):
        stream.socket.close()
    eventually(lambda: "bob" not in shown())


def test_the_people_of_a_dead_worker_lapse(yard, server, monkeypatch):
    doomed, alice, bob = yard.serve_process(), signed_in(yard, server), signed_in(yard, server, "bob")
    watching(doomed, bob, PLAN, path="plan.md")
    eventually(lambda: "bob" in alice.get(f"{PERSONAL}/presence/plan.md").text)
    doomed.kill()
    monkeypatch.setattr(presence, "_LAPSE_SECONDS", 0)
    assert "bob" not in alice.get(f"{PERSONAL}/presence/plan.md").text
    assert not list((yard.storage().state / "presence").iterdir())


def test_500_idle_streams_hold_no_threads_and_do_not_keep_the_server_from_stopping(yard):
    names = [f"user{number}" for number in range(5)]
    agent = yard.agent()
    agent.put("plan.md", "A plan.")
    for name in names:
        yard.user(name, password=PASSWORD)
        yard.shell("grant", vault="alice/personal", to=name, role="reader")
    server = yard.serve_process()
    people = [signed_in(yard, server, name) for name in names]
    reports = [json.dumps(report_of(each.get(PLAN), ["note", "files"], path="plan.md")) for each in people]

    def threads():
        return len(os.listdir(f"/proc/{server.process.pid}/task"))

    async def crowd():
        before, sockets = threads(), []
        for person, report in list(zip(people, reports, strict=True)) * 100:
            sockets.append(await connect(socket_url(server), additional_headers=cookies_of(person), proxy=None))
            await sockets[-1].send(report)
        await asyncio.to_thread(agent.put, "plan.md", "For all.")
        assert {await each.recv() for each in sockets} == {'{"changed": ["note"]}'}
        assert threads() - before < 20
        await asyncio.to_thread(server.stop)
        await asyncio.gather(*(each.wait_closed() for each in sockets))
        assert {each.close_code for each in sockets} == {1012}

    asyncio.run(asyncio.wait_for(crowd(), 120))
    assert "timeout graceful shutdown exceeded" not in server.output and "Traceback" not in server.output
