import threading
from dataclasses import replace
from datetime import timedelta

import pytest
from sqlalchemy import event

from keepyard.db import audit, audit_expiry
from keepyard.operations.common.audit_trail import AuditBuffer
from keepyard.worker.jobs import retention
from support.programs import git


def expire(yard):
    yard.services.part(AuditBuffer).flush()
    retention.expire_audit_rows(yard.services, threading.Event())


def trail(yard):
    yard.services.part(AuditBuffer).flush()
    return yard.sql("SELECT action, outcome FROM audit ORDER BY id")


def test_old_reads_and_refusals_go_and_what_changed_something_stays(db_yard, later, monkeypatch):
    monkeypatch.setattr(retention, "_BATCH", 2)
    agent, alice, bob = db_yard.agent(), db_yard.human(), db_yard.human("bob")
    agent("write_note", path="a.md", content="hunter2 was the password")
    alice("grant", vault="alice/personal", to="bob", role="reader")
    bob.refused("grant", vault="alice/personal", to="bob", role="admin")
    request = agent("write_note", path="rules/style.md", content="Be brief.")["id"]
    agent.refused("approve", id=request)
    alice("approve", id=request)
    purge = {"text": "hunter2 was"}
    alice("purge_history", **purge, confirm=alice("purge_history", **purge)["confirm"])
    db_yard.shell("read_note", vault="alice/personal", path="a.md")
    lasting = trail(db_yard)
    history = agent.items("history", path="a.md")

    with db_yard.serve() as server:
        agent("read_note", path="a.md")
        agent.refused("write_note", path="a.md", content="No hash.")
        db_yard.agent("bob").refused("read_note", vault="alice/absent", path="a.md")
        lasting.append(("create_token", "ok"))
        server.http("kyp_made_up").get("/api/v1/vaults")
        server.http().post("/login", data={"name": "alice", "password": "a guess"})
        bearer = f"http.extraHeader=Authorization: Bearer {agent.secret}"
        git(db_yard.folder, "-c", bearer, "ls-remote", f"{server.url}/git/alice/personal.git")
    before = trail(db_yard)
    assert {"read_note", "authenticate", "sign_in", "fetch"} <= {action for action, _ in before}
    later(days=89)
    agent("list_notes")
    expire(db_yard)
    assert trail(db_yard) == [*before, ("list_notes", "ok")]
    later(days=2)
    agent("search", query="password")
    expire(db_yard)
    assert trail(db_yard) == [*lasting, ("list_notes", "ok"), ("search", "ok")]
    assert agent.items("history", path="a.md") == history


def test_a_period_of_zero_keeps_every_row(yard, agent, later):
    yard.configure(audit_retention_days=0)
    for _ in range(3):
        agent("list_notes")
    before = trail(yard)
    later(days=4000)
    expire(yard)
    assert trail(yard) == before


def test_an_agents_first_call_stays_and_no_id_is_given_out_twice(db_yard, later):
    agent = db_yard.agent()
    for name in ("list_notes", "list_tasks", "history"):
        agent(name)
    trail(db_yard)
    newest = db_yard.sql("SELECT max(id) FROM audit")
    later(days=100)
    expire(db_yard)
    assert ("list_tasks", "ok") not in trail(db_yard)
    assert db_yard.sql("SELECT max(id) FROM audit") == newest
    with db_yard.services.database.read() as connection:
        assert audit.first_by_agent(connection, db_yard.storage().id).action == "list_notes"


def test_the_agents_log_goes_on_from_a_row_that_has_expired(db_yard, later):
    agent, alice = db_yard.agent(), db_yard.human()
    agent("write_note", path="a.md", content="One.")
    agent("list_notes")
    agent("write_note", path="b.md", content="Two.")
    cursor = alice("export_agent_audit", limit=2)["cursor"]
    later(days=100)
    expire(db_yard)
    assert ("list_notes", "ok") not in trail(db_yard)
    assert alice.items("export_agent_audit", cursor=cursor)[0]["args"] == {"path": "b.md"}


def test_the_database_lets_only_routine_rows_go_and_none_become_routine(db_yard):
    db_yard.agent().put("a.md", "")
    for statement in ("UPDATE audit SET routine = true", "DELETE FROM audit WHERE action = 'create_token'"):
        with pytest.raises(Exception) as raised:
            db_yard.sql(statement)
        assert "append-only" in f"{raised.value} {raised.value.__cause__}"


def test_expired_rows_are_found_without_passing_those_that_stay(db_yard):
    row = db_yard.agent().context.caller.event(db_yard.clock(), "read_note")
    old = [(replace(row, at=row.at - timedelta(days=200, seconds=-n)), n > 1500) for n in range(3000)]
    database, asked = db_yard.services.database, []
    with database.write() as connection:
        audit.add_many(connection, old)
        if not database.file:
            connection.exec_driver_sql("ANALYZE audit")
    with database.read() as connection:
        event.listen(connection, "before_cursor_execute", lambda *given: asked.append(given[2:4]))
        (first,) = audit_expiry.older_than(connection, row.at, None, 1)
        audit_expiry.older_than(connection, row.at, first, 1)
        for statement, values in list(asked):
            plan = connection.exec_driver_sql(f"EXPLAIN {'QUERY PLAN' if database.file else ''} {statement}", values)
            assert "ix_audit_routine" in str(plan.all())
