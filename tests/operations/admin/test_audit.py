import csv
import io
import json
from datetime import UTC, datetime, timedelta
from functools import partial
from urllib.parse import urlsplit

import pytest

from keepyard.access import passwords
from keepyard.console.output import printable
from keepyard.errors import Invalid
from keepyard.operations.admin.audit import inert_cell
from keepyard.operations.admin.times import from_now
from keepyard.operations.common import audit_trail
from support.oauth import csrf_in, rpc, signed_in
from support.programs import eventually


@pytest.fixture
def quick_batches(monkeypatch):
    monkeypatch.setattr(audit_trail, "_BATCH_SECONDS", 0.05)


def actions(client, **filters):
    return [(row["action"], row["outcome"]) for row in reversed(client.items("list_audit", **filters))]


def test_a_vaults_rows_are_for_its_admins_and_accounts_for_server_admins(db_yard):
    db_yard.user("root", admin=True)
    alice, bob, root = (db_yard.human(name) for name in ("alice", "bob", "root"))
    agent, mine = db_yard.agent(label="scribe"), {"vault": "alice/personal"}
    agent("write_note", path="plans.md", content="otter")
    agent("search", query="otter")
    agent.refused("write_note", path="plans.md", content="badger")
    db_yard.agent(readOnly=True).refused("capture", text="otter")
    bob.refused("read_note", path="plans.md", **mine)
    bob.refused("read_note", path="plans.md", vault="alice/absent")
    alice("grant", to="bob", role="writer", **mine)
    assert actions(alice, **mine) == [
        *[("create_vault", "ok"), ("write_note", "ok"), ("search", "ok"), ("write_note", "refused")],
        *[("capture", "refused"), ("read_note", "refused"), ("grant", "ok")],
    ]
    assert actions(alice, user="Bob") == [("read_note", "refused")]
    [write] = alice.items("list_audit", token="scribe", action="write_note", outcome="ok")
    assert (write["paths"], write["actor"], len(write["commit"])) == (["plans.md"], "agent", 40)
    assert bob.refused("list_audit", **mine)["code"] == 403 and actions(bob, action="read_note") == []
    assert len(actions(root, action="add_user")) == 3 and actions(bob, action="add_user") == []
    for person in (bob, root):
        assert not any(word in str(person("list_audit")) for word in ("plans", "alice/personal"))
    assert not any(word in str(db_yard.shell("list_audit")) for word in ("otter", "badger", agent.secret))


def test_ones_own_rows_do_not_show_which_vaults_exist(yard):
    yard.user("alice")
    bob = yard.human("bob")
    for vault in ("alice/personal", "alice/absent"):
        bob.refused("create_token", vault=vault)
        bob.refused("list_audit", vault=vault)
    assert actions(bob, outcome="refused") == [("create_token", "refused")] * 2


def test_a_refusal_that_comes_before_any_operation_is_audited_too(yard):
    alice, server, page = yard.human(), yard.serve(), "/v/alice/personal"
    browser = signed_in(yard, server, "bob")
    http, csrf = server.http(yard.human("bob")), {"X-CSRF-Token": csrf_in(browser.get("/account"))}
    requests = [
        ("open_page", partial(browser.get, f"{page}/edit")),
        ("send_form", partial(browser.post, f"{page}/paste?name=a.png", headers=csrf)),
        ("push", partial(http.get, "/git/alice/personal.git/info/refs?service=git-receive-pack")),
        ("write_file", partial(http.put, "/api/v1/vaults/alice/personal/files/a.png")),
    ]
    of_readers = [
        ("fetch", partial(http.get, "/git/alice/personal.git/info/refs?service=git-upload-pack")),
        ("upload_attachment", partial(http.post, "/api/v1/vaults/alice/personal/attachments?name=a.txt")),
    ]
    assert {send().status_code for _, send in (*of_readers, *requests)} == {404}
    alice("grant", vault="alice/personal", to="bob", role="reader")
    assert {send().status_code for _, send in requests} == {403}
    expected = [(action, "refused") for action, _ in (*of_readers, *requests, *requests)]
    assert actions(alice, user="bob") == expected
    assert browser.get("/v/alice/absent").status_code == 404 and actions(yard.human("bob"), outcome="refused") == []


def test_a_forged_form_and_a_throttled_sign_in_are_audited(yard, monkeypatch, quick_batches):
    browser = signed_in(yard, yard.serve())
    assert browser.post("/vaults/demo").status_code == 403
    monkeypatch.setattr(passwords, "PER_NAME_AND_ADDRESS", 1)
    assert [browser.post("/login", data={"name": "alice"}).status_code for _ in range(3)] == [401, 429, 429]
    eventually(lambda: "throttled" in str(yard.shell("list_audit", action="sign_in", user="alice")))
    assert actions(yard.shell, action="authenticate", user="alice") == [("authenticate", "refused")]


def test_rows_are_paged_and_filtered_by_time(db_yard):
    alice, start = db_yard.human(), datetime(2031, 1, 1, tzinfo=UTC)
    for hour in (0, 1, 1, 1, 2):
        db_yard.clock = lambda hour=hour: start + timedelta(hours=hour)
        alice("list_notes")
    assert len(actions(alice, action="list_notes", since="2031-01-01T02:00+01:00", until="2031-01-01T02:00")) == 3
    seen, cursor = [], None
    for _ in range(3):
        page = alice("list_audit", action="list_notes", limit=2, cursor=cursor)
        seen, cursor = [*seen, *(row["id"] for row in page["items"])], page["cursor"]
    assert (len(set(seen)), page["total"], cursor) == (5, 5, None)
    assert alice.refused("list_audit", cursor="junk")["code"] == 400 and actions(alice, user="a\0b") == []


def test_reads_and_last_use_are_written_unasked(yard, agent, quick_batches):
    server = yard.serve()
    assert server.http(agent).get("/api/v1/vaults/alice/personal/notes").status_code == 200
    for _ in range(3):
        assert server.http("ky_unknown").get("/api/v1/vaults").status_code == 401
    eventually(lambda: actions(yard.shell, action="authenticate") and actions(yard.shell, action="list_notes"))
    assert yard.shell.items("list_tokens")[0]["lastUsedAt"] and "ky_unknown" not in str(yard.shell("list_audit"))


def test_an_export_has_every_row_and_no_formula(yard):
    labels = ["=1+1", "+1", "-1", "@SUM(A1)", 'é, "quoted"']
    for label in labels:
        yard.agent(label=label)("capture", text=label)
    http, wanted = yard.serve().http(yard.human()), {"action": "capture", "limit": 2}
    lines = http.get("/api/v1/audit/export", params=wanted).text.splitlines()
    assert [json.loads(line)["tokenLabel"] for line in reversed(lines)] == labels
    table = http.get("/api/v1/audit/export", params=wanted | {"format": "csv"})
    cells = [row["tokenLabel"] for row in csv.DictReader(io.StringIO(table.text))]
    assert cells[::-1] == ["'=1+1", "'+1", "'-1", "'@SUM(A1)", labels[-1]]
    assert [inert_cell(text) for text in (" =1", "\t1", "a;=1", "a-b")] == ["' =1", "'\t1", "a;'=1", "a-b"]
    assert http.get("/api/v1/audit/export", params={"format": "xls"}).status_code == 400


def test_a_token_past_its_rate_limit_waits_and_others_do_not(yard, quick_batches):
    yard.configure(rate_limit=3)
    now = datetime.now(UTC)
    yard.clock = lambda: now
    busy, server = yard.agent(toolsets=["all"]), yard.serve()
    http = server.http(busy)
    assert [http.get("/api/v1/vaults").status_code for _ in range(4)] == [200, 200, 200, 429]
    for refusal in (http.get("/api/v1/vaults"), rpc(http, None)):
        assert (refusal.status_code, refusal.headers["retry-after"]) == (429, "20")
        assert refusal.json()["reason"] == "rate_limited"
    assert server.http(yard.agent()).get("/api/v1/vaults").status_code == 200
    now += timedelta(seconds=20)
    assert [rpc(http, None).status_code for _ in range(2)] == [200, 429]
    eventually(lambda: actions(yard.shell, action="rate_limit"))


def test_the_rate_limit_never_refuses_evidence(yard):
    yard.configure(rate_limit=1)
    http, seen = yard.serve().http(yard.agent()), {"observation": "Seen.", "class": "a", "scope_kind": "user"}
    assert [rpc(http, None).status_code for _ in range(2)] == [200, 429]
    assert not rpc(http, None, "tools/call", name="record_observation", arguments=seen).json()["result"]["isError"]
    assert http.post("/api/v1/vaults/alice/personal/observations", json=seen).status_code == 201


def test_a_dead_invitation_link_is_audited_without_its_secret(yard):
    yard.user("root", admin=True)
    invitation, server = yard.shell("create_invitation"), yard.serve()
    yard.shell("revoke_invitation", id=invitation["id"])
    link, now = urlsplit(invitation["url"]).path, datetime.now(UTC)
    yard.clock = lambda: now
    assert {server.http().request(method, link).status_code for method in ("GET", "POST")} == {404}
    [row] = server.http(yard.human("root")).get("/api/v1/audit?action=accept_invitation").json()["items"]
    assert (row["outcome"], row["user"]) == ("refused", None)
    assert row["detail"] == {"address": "127.0.0.1", "reason": "dead link"}


def test_a_page_view_is_one_row_and_never_a_refusal(yard):
    server, now, vault = yard.serve(), datetime.now(UTC), "/v/alice/personal"
    browser, agent, auditor = signed_in(yard, server, admin=True), yard.agent(), server.http(yard.human())
    for name in "abc":
        agent("write_note", path=f"{name}.md", content="[[a]] [[b]]")
        agent("capture", text=name)
    yard.clock = lambda: now

    def rows_of(address, send=browser.get):
        request = send(address).headers["x-request-id"]
        rows = auditor.get("/api/v1/audit", params={"vault": "alice/personal"}).json()["items"]
        return [
            (row["action"], row["outcome"], row["detail"].get("path")) for row in rows if row["requestId"] == request
        ]

    assert rows_of(f"{vault}/notes/a.md") == [("read_note", "ok", "a.md")]
    assert rows_of(f"{vault}/notes/b.md") == [("read_note", "ok", "b.md")]
    assert rows_of(f"{vault}/notes/a.md") == []
    assert [len(rows_of(f"{vault}/tree?folder={folder}")) for folder in ("", "inbox")] == [1, 0]
    assert rows_of(f"{vault}/notes/a.md", signed_in(yard, server).get) == [("read_note", "ok", "a.md")]
    now += timedelta(minutes=10)
    assert rows_of(f"{vault}/notes/a.md") == [("read_note", "ok", "a.md")]

    pages = ["", "/inbox", "/memory", "/tasks", "/brief", "/activity", "/documents", "/agent", "/settings"]
    pages += ["/settings/mirror", "/edit/new.md", "/notes/absent.md", "/search?q=after:20"]
    assert {address: rows for address in pages if len(rows := rows_of(vault + address)) > 1} == {}
    form = {"csrf": csrf_in(browser.get("/account")), "path": "new", "text": "New."}
    assert browser.post(f"{vault}/edit", data=form).status_code == 303
    assert auditor.get("/api/v1/audit?outcome=refused").json()["items"] == []


def test_the_shell_takes_a_date_or_a_span_and_explains_anything_else():
    assert from_now("2031-01-31") == from_now("2031-01-31T01:00+01:00") == datetime(2031, 1, 31, tzinfo=UTC)
    assert timedelta(days=13) < datetime.now(UTC) - from_now("2w", -1) < timedelta(days=15)
    for text in ("soon", "30", "", "0001-01-01"):
        with pytest.raises(Invalid, match="or a span such as"):
            from_now(text)


def test_a_rows_detail_is_one_inert_cell_on_a_terminal():
    assert printable({"user": "kim\x1b[2J", "admin": True, "team": None}) == "user=kim?[2J admin=yes team=-"


def test_a_browser_that_reads_another_version_or_upload_adds_a_row(yard):
    server, now, vault = yard.serve(), datetime.now(UTC), "/v/alice/personal"
    browser, agent = signed_in(yard, server), yard.agent()
    commits = [agent.put("a.md", text)["commit"] for text in ("One.", "Two.")]
    uploads = [yard.human()("upload_attachment", name="a.txt", data=data)["id"] for data in (b"One.", b"Two.")]
    yard.clock = lambda: now
    addresses = [f"/notes/a.md?commit={each}" for each in commits] + [f"/activity/commit/{each}" for each in commits]
    addresses += [f"/documents/{each}/download" for each in uploads]
    replies = [browser.get(vault + address) for address in addresses * 2]
    assert {reply.status_code for reply in replies} == {200}
    server.stop()
    audited = {row["requestId"] for row in yard.shell.items("list_audit")}
    assert [reply.headers["x-request-id"] in audited for reply in replies] == [True] * 6 + [False] * 6
