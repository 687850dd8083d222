"""However many calls wait for one vault, they hold few threads, fail only in the end, and hold up no other vault."""

import json
import threading
from contextlib import ExitStack

import pytest

from keepyard.access import passwords
from keepyard.durable import file_lock
from keepyard.http import queueing
from keepyard.http.threads import GROUPED_PER_VAULT
from keepyard.index import locking
from support.programs import eventually
from support.sockets import begun, status_of

VAULT = "/api/v1/vaults/alice/personal"
CROWD, FEW = 250, 8


@pytest.fixture
def server(yard):
    yard.configure(lock_timeout=120, loop_guard=False)
    yard.user("alice", password="a long password")
    for name in ("alice", "bob"):
        yard.human(name).put("a.md", "- [ ] A task")
    return yard.serve()


def held_index(yard):
    """As during a rebuild: the index is behind the branch, and its lock is taken."""
    stack, index = ExitStack(), yard.storage().index
    stack.enter_context(file_lock(locking.lock_of(index.file)))
    index.close()
    index.file.unlink()
    return stack


def held_history(yard):
    yard.human()("history")
    return file_lock(next(yard.settings.cache_folder.glob(f"history/{yard.storage().id}*.lock")))


def tool_call(server, client, name, **arguments):
    body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name, "arguments": arguments}}
    headers = {"content_type": "application/json", "accept": "application/json, text/event-stream"}
    return begun(server, "POST", "/mcp", client, json.dumps(body).encode(), **headers)


WAITS = {
    "index": (held_index, lambda server, person, _: begun(server, "GET", f"{VAULT}/tasks", person)),
    "index, over MCP": (held_index, lambda server, person, _: tool_call(server, person, "list_tasks")),
    "history": (held_history, lambda server, person, _: begun(server, "GET", f"{VAULT}/history", person)),
    "write lock": (
        lambda yard: yard.storage().lock.held(60),
        lambda server, person, n: begun(server, "PUT", f"{VAULT}/notes/{n % 3}.md", person, b'{"content": "same"}'),
    ),
}


@pytest.mark.parametrize("wait", WAITS)
def test_a_crowd_that_waits_for_one_vault_holds_few_threads_and_is_served_in_the_end(yard, server, wait):
    (hold, ask), alice, bob = WAITS[wait], yard.human(), yard.human("bob")
    with hold(yard):
        crowd = [ask(server, alice, number) for number in range(CROWD)]
        assert server.http(bob).get("/api/v1/vaults/bob/personal/tasks", timeout=30).status_code == 200
        assert server.http(alice).get(f"{VAULT}/notes/a.md", timeout=30).status_code == 200
        eventually(lambda: server.queue.waiting > CROWD - FEW - GROUPED_PER_VAULT * (wait == "write lock"))
        # A stranger does not join the line, which would tell them that the vault exists.
        assert server.http(bob).get(f"{VAULT}/tasks", timeout=30).status_code == 404
    assert {status_of(each) for each in crowd} == {200}
    eventually(lambda: not server.queue.taken)


def test_pages_queue_too(yard, server):
    http = server.http()
    http.post("/login", data={"name": "alice", "password": "a long password"})
    cookie = f"keepyard_session={http.cookies['keepyard_session']}"
    with held_index(yard):
        crowd = [begun(server, "GET", "/v/alice/personal/tasks", cookie=cookie) for _ in range(20)]
        eventually(lambda: server.queue.waiting > 20 - FEW)
    assert {status_of(each) for each in crowd} == {200}


def test_a_flood_of_sign_ins_holds_up_only_sign_ins(yard, server, monkeypatch):
    monkeypatch.setattr(passwords, "_HASHING", threading.Lock())
    with passwords._HASHING:
        crowd = [begun(server, "POST", "/login", body=f"name=n{n}&password=guess".encode()) for n in range(40)]
        eventually(lambda: server.queue.waiting == 40 - FEW)
        assert server.http().get("/login").status_code == 200
    assert {status_of(each) for each in crowd} == {401}


def test_a_client_that_hangs_up_leaves_the_queue(yard, server):
    alice = yard.human()
    with held_index(yard):
        crowd = [WAITS[wait][1](server, alice, 0) for wait in ("index", "index, over MCP") * 20]
        eventually(lambda: server.queue.waiting > 40 - FEW)
        for connection in crowd:
            connection.close()
        eventually(lambda: not server.queue.waiting)


@pytest.mark.parametrize("module", [queueing, locking])
@pytest.mark.parametrize("limit", ["LONGEST_WAIT", "MOST_WAITING"])
def test_no_wait_is_without_bounds(yard, server, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    alice = yard.human()
    with held_index(yard):
        for _ in range(FEW):
            begun(server, "GET", f"{VAULT}/tasks", alice)
        if module is queueing:
            eventually(lambda: server.queue.waiting)
        reply = server.http(alice).get(f"{VAULT}/tasks", timeout=30)
    assert (reply.status_code, reply.headers["retry-after"]) == (503, "10")


def revoke(yard, client):
    yard.shell("revoke_token", id=client.context.caller.token.id)


@pytest.mark.parametrize("others", [0, GROUPED_PER_VAULT + FEW], ids=["for the lock", "for a thread"])
def test_a_token_revoked_while_its_write_waits_writes_nothing(yard, server, others):
    alice, leaked = yard.human(), yard.agent()

    def waiting():
        return server.queue.waiting + len(server.app._services.vaults.get(yard.storage().id).line)

    with yard.storage().lock.held(60):
        ahead = [tool_call(server, alice, "write_note", path=f"{n}.md", content="A") for n in range(others)]
        eventually(lambda: waiting() == others)
        over_rest = begun(server, "PUT", f"{VAULT}/notes/late.md", leaked, b'{"content": "A"}')
        tool_call(server, leaked, "write_note", path="late too.md", content="A")
        eventually(lambda: waiting() == others + 2)
        revoke(yard, leaked)
    assert status_of(over_rest) == 401 and all(status_of(each) == 200 for each in ahead)
    eventually(lambda: not server.queue.taken)
    assert not list(yard.checkout().glob("late*"))


@pytest.mark.parametrize("place", ["notes/late.md", "files/late.png"])
def test_a_request_that_is_held_open_does_not_outlive_its_token(yard, server, place):
    leaked, body = yard.human(), b'{"content": "A"}'
    request = begun(server, "PUT", f"{VAULT}/{place}", leaked, content_length=len(body), expect="100-continue")
    # The server asks for the body only once it has accepted the token.
    assert request.recv(100).startswith(b"HTTP/1.1 100")
    revoke(yard, leaked)
    request.sendall(body)
    assert status_of(request) == 401 and not list(yard.checkout().glob("late*"))
