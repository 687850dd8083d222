import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import event

from keepyard.operations.admin import rates
from keepyard.operations.admin.rates import Rates
from keepyard.operations.common.services import Services

LIMIT, BATCH = 500, 10


@pytest.fixture
def patient(monkeypatch):
    """A busy machine must not pass for a database that lags."""
    monkeypatch.setattr(rates, "_PATIENCE_SECONDS", 60)


@pytest.fixture
def token(db_yard):
    db_yard.configure(rate_limit=LIMIT)
    db_yard.now = datetime.now(UTC)
    db_yard.clock = lambda: db_yard.now
    return db_yard.agent().context.caller.token.id


def worker(yard, ahead=timedelta()):
    services = Services(yard.settings, yard.wiring, lambda: yard.clock() + ahead)
    return yard.cleanup.enter_context(closing(services)).part(Rates)


def allowed(counter, token, tries=2 * LIMIT):
    return sum(not counter.take(token) for _ in range(tries))


def test_two_server_processes_share_one_limit(db_yard):
    db_yard.configure(rate_limit=100)
    agent = db_yard.agent()
    clients = [db_yard.serve_process().http(agent) for _ in range(2)]
    started = time.time()
    replies = Counter(http.get("/api/v1/me").status_code for _ in range(150) for http in clients)
    refilled = (time.time() - started) * 100 / 60
    assert set(replies) <= {200, 429} and 100 <= replies[200] <= 100 + refilled


def test_workers_that_race_get_the_limit_between_them(db_yard, token, patient):
    workers = [worker(db_yard) for _ in range(2)]
    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(lambda each: allowed(each, token), workers * 3)) == LIMIT
        db_yard.now += timedelta(seconds=30)
        assert sum(pool.map(lambda each: allowed(each, token), workers * 3)) == LIMIT / 2


def test_a_busy_worker_gets_the_whole_limit_and_a_quiet_one_keeps_at_most_a_batch(db_yard, token, patient):
    busy, quiet = worker(db_yard), worker(db_yard)
    assert not quiet.take(token)
    db_yard.now += timedelta(hours=1)
    assert allowed(busy, token) == LIMIT
    assert allowed(quiet, token) == BATCH - 1


def test_the_database_is_asked_once_a_batch_even_by_a_token_at_its_limit(db_yard, token, patient):
    counter, statements = db_yard.services.part(Rates), []
    event.listen(db_yard.services.database.engine, "before_cursor_execute", lambda *given: statements.append(given[2]))
    passed = 0
    for _ in range(4 * LIMIT):
        passed += not counter.take(token)
        db_yard.now += timedelta(milliseconds=30)
    assert 2 * LIMIT - BATCH <= passed <= 2 * LIMIT
    assert sum(each.startswith("BEGIN") for each in statements) <= passed / BATCH + 2


def test_a_refused_token_may_go_on_after_the_wait_that_it_was_told(db_yard, token, patient):
    counter = worker(db_yard)
    allowed(counter, token)
    db_yard.now += timedelta(seconds=counter.take(token))
    assert allowed(counter, token) == BATCH


def test_clocks_that_disagree_give_no_second_twice_and_one_set_back_locks_no_one_out(db_yard, token, patient):
    slow, fast = worker(db_yard), worker(db_yard, timedelta(seconds=6))
    passed = 0
    for _ in range(10):
        passed += allowed(fast, token) + allowed(slow, token)
        db_yard.now += timedelta(seconds=6)
    assert passed == LIMIT + 9 * LIMIT / 10
    db_yard.now -= timedelta(hours=1)
    allowed(slow, token)
    db_yard.now += timedelta(minutes=1)
    assert allowed(slow, token) == LIMIT


def test_a_database_that_is_held_up_stops_no_request_and_the_limit_still_holds(db_yard, token, monkeypatch):
    monkeypatch.setattr(rates, "_ALONE_SECONDS", 0)
    counter = worker(db_yard)
    assert allowed(counter, token, BATCH) == BATCH
    with db_yard.services.database.write() as connection:
        connection.exec_driver_sql("UPDATE rate_allowances SET requests = requests")
        assert allowed(counter, token) == LIMIT - BATCH
    counter._given_up.result(60)
    monkeypatch.setattr(rates, "_PATIENCE_SECONDS", 60)
    db_yard.now += timedelta(minutes=1)
    assert allowed(counter, token) + allowed(worker(db_yard), token) == LIMIT


def test_a_database_that_refuses_the_write_stops_no_request(db_yard, token):
    db_yard.sql("DROP TABLE rate_allowances")
    assert allowed(worker(db_yard), token) == LIMIT
