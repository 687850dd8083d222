import secrets
import shutil
import uuid
from datetime import UTC, datetime, timedelta

import pytest

from keepyard.errors import Forbidden
from keepyard.extensions import Wiring
from keepyard.operations.common import call
from keepyard.vault import transaction
from keepyard.vault.gate import CHECKS
from keepyard.wiring import WIRING
from support.docket import decide, record, review, team, texts

THEN = datetime(2026, 1, 2, 3, 4, 5, 60_999, UTC)


def test_an_observation_is_normalised_and_returned_in_field_dockets_shape(db_yard):
    db_yard.clock = lambda: THEN
    agent = db_yard.agent(label="laptop")
    given = {"observation": " Slow. ", "class": " Friction\n", "scope_ref": " Acme/Site ", "subject": " src/A.py "}
    recorded = agent("record_observation", **given)
    assert recorded == {"id": recorded["id"], "recorded_at": "2026-01-02T03:04:05.060Z"}
    identifier = uuid.UUID(recorded["id"])
    assert (identifier.version, identifier.int >> 80, str(identifier)) == (7, 1767323045060, recorded["id"])
    row = {"class": "friction", "observation": "Slow.", "scope_kind": "project", "scope_ref": "acme/site"}
    row |= {"subject": "src/A.py", "agent": "laptop", "recorded_by": "alice", "token_label": "laptop"}
    counts = [{"class": "friction", "count": 1}]
    assert review(agent) == {"observations": [recorded | row], "class_counts": counts, "total": 1, "truncated": False}
    assert review(agent, "other") == {"observations": [], "class_counts": [], "total": 0, "truncated": False}
    record(agent, scope_kind="user")
    assert not {"scope_ref", "subject"} & set(review(agent, scope_kind="user")["observations"][0])


def test_malformed_input_is_refused_by_name(agent):
    good = {"observation": "Seen.", "class": "c", "scope_ref": "a/b"}
    for name, value in (("observation", " \n"), ("class", ""), ("scope_kind", "team")):
        refusal = agent.refused("record_observation", **good | {name: value})
        assert refusal["code"] == 400 and f'"{name}"' in refusal["error"]
    bad = [("since", "yesterday"), ("before", "2026-01-02"), ("since", "0001-01-01T00:00:00+01:00"), ("before_id", "x")]
    for name, value in [*bad, ("limit", 0), ("limit", 501)]:
        refusal = agent.refused("review_observations", **{name: value})
        assert refusal["code"] == 400 and f'"{name}"' in refusal["error"]
    assert review(agent)["total"] == 0


def test_no_value_is_refused(db_yard):
    agent, long = db_yard.agent(), secrets.token_hex(6000)
    for kind in (f"{long}a", f"{long}b", f"{long}b", "nul\0", "'; DROP TABLE observations; --%", "ΟΔΟΣ"):
        record(agent, "a\0b", kind, scope_ref=long, subject=long)
    counted = [(each["class"], each["count"]) for each in review(agent, scope_ref=long)["class_counts"]]
    rest = ["'; drop table observations; --%", f"{long}a", "nul\ufffd", "οδοσ"]
    assert counted == [(f"{long}b", 2), *((name, 1) for name in sorted(rest))]
    assert texts(agent, "NUL\0") == texts(agent, f"{long}a") == ["a\ufffdb"]


def test_long_text_is_cut_between_characters_and_can_be_read_whole(agent):
    text = "a" + "é" * 600
    identifier, exact = record(agent, text), record(agent, "b" * 1000, "exact")
    (cut,) = review(agent, "friction")["observations"]
    assert (cut["observation"], cut["observation_truncated"]) == (text[:500], True)
    assert "observation_truncated" not in review(agent, "exact")["observations"][0]
    assert texts(agent, id=identifier) == [text] == [agent("read_observation", id=identifier)["observation"]]
    assert agent.refused("read_observation", id=exact[::-1])["code"] == 404


def test_filters_combine_and_counts_span_the_whole_match(db_yard):
    agent = db_yard.agent()
    for hour, (kind, project) in enumerate([("b", "x/1"), ("a", "x/1"), ("c", "x/2"), ("c", "x/1")]):
        db_yard.clock = lambda hour=hour: THEN + timedelta(hours=hour)
        record(agent, str(hour), kind, scope_ref=project)
    page = review(agent, limit=1, scope_kind="", scope_ref=" ", since="")
    assert [(each["class"], each["count"]) for each in page["class_counts"]] == [("c", 2), ("a", 1), ("b", 1)]
    assert (page["total"], page["truncated"], page["observations"][0]["observation"]) == (4, True, "3")
    assert texts(agent, " C ", scope_ref="X/1") == ["3"]
    assert texts(agent, since="2026-01-02T06:04:05.0609+02:00", before="2026-01-02T06:04:05.060Z") == ["2", "1"]
    days = agent("observation_timeline", scope_ref="x/2")["days"]
    assert days == [{"day": "2026-01-02", "class": "c", "count": 1}]


def test_paging_through_equal_timestamps_skips_and_repeats_nothing(db_yard):
    agent, ids = db_yard.agent(), []
    for number in range(30):
        db_yard.clock = lambda number=number: THEN + timedelta(seconds=number // 13)
        ids.append(record(agent))
    seen, cursor = [], {}
    while (page := review(agent, limit=4, **cursor))["observations"]:
        assert page["total"] == 30 - len(seen) and page["truncated"] == (page["total"] > 4)
        seen += [row["id"] for row in page["observations"]]
        cursor = {"before": page["observations"][-1]["recorded_at"], "before_id": seen[-1]}
    assert seen == sorted(ids, reverse=True)


def test_a_user_observation_leaves_no_trace_for_anyone_else(db_yard):
    alice, bob = team(db_yard)
    record(bob, "Shared.")
    before = review(alice), alice("observation_timeline"), alice("review_undecided")
    private = record(bob, "Mine.", "secret", scope_kind="user", scope_ref="acme/site")
    assert (review(alice), alice("observation_timeline"), alice("review_undecided")) == before
    assert review(alice, id=private)["total"] == review(alice, scope_kind="user")["total"] == 0
    assert alice.refused("read_observation", id=private)["code"] == 404
    assert texts(db_yard.shell, vault="alice/personal") == texts(bob, scope_kind="project") == ["Shared."]
    assert review(bob)["total"] == 2 and review(db_yard.agent("bob"))["total"] == 0


def test_nothing_that_gates_other_writes_can_gate_a_recording(yard):
    def refuse(*_):
        raise Forbidden("Gated.")

    yard.configure(default_quota=1, min_free_space="1000PiB")
    agent = yard.agent(folders=["elsewhere"])
    yard.wiring = Wiring(call.INTERCEPTORS(refuse), call.OBSERVERS(refuse), CHECKS(refuse), WIRING)
    yard.configure()
    with transaction.locked(yard.storage()):
        assert agent.refused("list_notes")["error"] == "Gated."
        ids = {record(agent, f"The key is AKIA{'Q7' * 8}.") for _ in range(20)}
    yard.wiring = WIRING
    yard.configure()
    assert len(ids) == review(agent)["total"] == 20


def test_the_database_itself_refuses_every_change(db_yard):
    agent = db_yard.agent()
    decide(agent, [record(agent)])
    for table, column in (("observations", "subject"), ("adjudications", "note"), ("adjudicated", "observation_id")):
        before = db_yard.sql(f"SELECT * FROM {table}")
        sqlite = db_yard.services.database.file
        last = f"INSERT OR REPLACE INTO {table} SELECT * FROM {table}" if sqlite else f"TRUNCATE {table} CASCADE"
        for statement in (f"UPDATE {table} SET {column} = 'x'", f"DELETE FROM {table}", last):
            with pytest.raises(Exception) as raised:
                db_yard.sql(statement)
            assert "append-only" in f"{raised.value} {raised.value.__cause__}"
        assert db_yard.sql(f"SELECT * FROM {table}") == before != []


def test_a_vault_whose_folder_is_lost_still_takes_recordings(yard, agent):
    store = yard.storage()
    yard.services.vaults.forget(store.id)
    shutil.rmtree(yard.services.vaults.root(store.id))
    identifier = record(agent)
    assert [row[0] for row in yard.sql("SELECT id FROM observations")] == [identifier]
