import base64
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import pairwise

import pytest

from keepyard.access import outbound
from keepyard.db import webhooks
from keepyard.operations.guardrails import webhook_delivery
from support.clones import Clone
from support.grouping import together, write
from support.guardrails import wait
from support.programs import eventually, git


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.got.append((self.headers, self.rfile.read(int(self.headers["content-length"]))))
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.got, server.status, server.url = [], 204, f"http://127.0.0.1:{server.server_port}/hook"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def send_due(yard):
    with yard.services.database.read() as connection:
        waiting = webhooks.with_work(connection, yard.clock())
    for webhook in waiting:
        webhook_delivery.deliver_due(yard.services, webhook, threading.Event())


def test_a_server_announces_requests_and_commits_signed_and_without_content(yard, receiver):
    yard.configure(webhook_allow_private=True)
    agent, admin = yard.agent(), yard.human()
    key = base64.b64decode(admin("add_webhook", url=receiver.url)["secret"].removeprefix("whsec_"))
    pending = agent.put("SOUL.md", "Private words.")
    commit = admin("approve", id=pending["id"])["commit"]
    yard.agent("bob").put("elsewhere.md", "x")
    yard.serve()
    eventually(lambda: len(receiver.got) == 2)
    for headers, body in receiver.got:
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
        assert headers["webhook-signature"] == "v1," + base64.b64encode(hmac.digest(key, signed, "sha256")).decode()
        assert b"Private words" not in body
    asked, landed = (json.loads(body) for _, body in receiver.got)
    assert (asked["type"], asked["data"]["link"]) == ("approval.pending", pending["link"])
    assert (landed["type"], landed["data"]["commit"], landed["data"]["paths"]) == ("commit", commit, ["SOUL.md"])


def test_a_merged_push_is_announced_once_with_only_its_own_files(yard, receiver):
    yard.configure(webhook_allow_private=True)
    admin = yard.human()
    clone = Clone(yard, yard.serve(), admin, "alice/personal")
    clone.commit({"mine.md": "one"})
    clone.commit({"mine too.md": "two"})
    theirs = yard.agent().put("theirs.md", "meanwhile")["commit"]
    hook = admin("add_webhook", url=receiver.url, events=["commit"])["id"]
    clone.push()
    data = json.loads(eventually(lambda: receiver.got)[0][1])["data"]
    assert (data["commit"], data["previous"]) == (git(yard.checkout(), "rev-parse", "HEAD"), theirs)
    assert (data["action"], data["paths"]) == ("push", ["mine too.md", "mine.md"])
    with yard.services.database.read() as connection:
        assert len(webhooks.recent(connection, hook, None)) == 1


def test_writes_that_land_together_are_announced_one_by_one(yard, receiver):
    yard.configure(webhook_allow_private=True)
    agent, paths = yard.agent(), ["a.md", "b.md", "c.md"]
    yard.human()("add_webhook", url=receiver.url, events=["commit"])
    start = git(yard.checkout(), "rev-parse", "HEAD")
    commits = [start, *(each["commit"] for each in together(*(write(agent, path) for path in paths)))]
    send_due(yard)
    told = [json.loads(body)["data"] for _, body in receiver.got]
    assert [(each["previous"], each["commit"]) for each in told] == list(pairwise(commits))
    assert [each["paths"] for each in told] == [[path] for path in paths]


def test_a_failed_message_is_retried_under_its_id_and_at_last_given_up(db_yard, receiver):
    yard = db_yard
    yard.configure(webhook_allow_private=True)
    admin = yard.human()
    hook = admin("add_webhook", url=receiver.url, events=["commit"])["id"]
    receiver.status = 500
    admin.put("a.md", "x")
    for _ in range(12):
        send_due(yard)
        send_due(yard)
        wait(yard, days=1)
    assert len(receiver.got) == 9 and len({headers["webhook-id"] for headers, _ in receiver.got}) == 1
    admin.put("b.md", "x")
    send_due(yard)
    assert admin.items("list_webhooks")[0]["problem"] == "It answered 500."
    receiver.status = 200
    wait(yard, seconds=5)
    send_due(yard)
    newer, older = admin.items("list_webhook_deliveries", id=hook)
    assert newer["deliveredAt"] and (older["deliveredAt"], older["dueAt"]) == (None, None)
    assert admin("ping_webhook", id=hook)["problem"] is None
    admin("remove_webhook", id=hook)
    assert yard.sql("select count(*) from webhook_deliveries") == [(0,)]


def test_a_private_address_is_refused_when_added_and_again_when_sent(yard, receiver, monkeypatch):
    admin = yard.human()
    assert admin.refused("add_webhook", url=receiver.url)["code"] == 403
    monkeypatch.setattr(outbound, "system_resolver", lambda *_: ["127.0.0.1"])
    yard.configure(webhook_allow_private=True)
    for bad in ("file:///etc/passwd", "http://me:pw@hooks.test/", "nonsense"):
        assert admin.refused("add_webhook", url=bad)["code"] == 400
    hook = admin("add_webhook", url=f"http://hooks.test:{receiver.server_port}/key123")["id"]
    yard.configure(webhook_allow_private=False)
    assert "private network" in admin("ping_webhook", id=hook)["problem"] and receiver.got == []
    assert "key123" not in str(yard.sql("select * from audit"))
