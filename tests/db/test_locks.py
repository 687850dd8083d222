import time
from contextlib import ExitStack, closing

import pytest

from keepyard.db.locks import locks_of
from keepyard.fencing import LockLost
from keepyard.wiring import WIRING
from keepyard.worker.job import JOBS, Job
from keepyard.worker.runner import running
from support.pausing import paused
from support.pooler import pooled
from support.postgres import Postgres
from support.programs import eventually
from support.yard import Yard

HOLDING = (
    "SELECT DISTINCT pid FROM pg_locks WHERE locktype = 'advisory'"
    " AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"
)


@pytest.fixture
def pg_yard(yard, postgres, blank_postgres):
    yard.configure(database_url=postgres.new_database(like=blank_postgres))
    return yard


def another(yard, lease=15):
    """The locks of another process."""
    return yard.cleanup.enter_context(closing(locks_of(yard.services.database, lease)))


def is_free(locks, yard, name="a"):
    try:
        with locks.held(name, yard.data / name, 0):
            return True
    except TimeoutError:
        return False


def test_a_lock_keeps_out_other_threads_and_other_processes(db_yard):
    ours, theirs = db_yard.services.locks, another(db_yard)
    with ours.held("a", db_yard.data / "a") as is_held:
        assert is_held() and not is_free(ours, db_yard) and not is_free(theirs, db_yard)
        assert is_free(ours, db_yard, "b") and is_free(theirs, db_yard, "b") and not is_free(theirs, db_yard)
    assert is_free(theirs, db_yard) and is_free(ours, db_yard)


def test_any_number_of_locks_cost_one_connection_and_hold_up_no_vacuum(pg_yard):
    with ExitStack() as stack:
        for number in range(100):
            stack.enter_context(pg_yard.services.locks.held(str(number), pg_yard.data / "unused"))
        held = pg_yard.sql(f"SELECT backend_xmin, backend_xid FROM pg_stat_activity WHERE pid IN ({HOLDING})")
        assert held == [(None, None)]
    assert pg_yard.sql(HOLDING) == []


def test_a_live_holder_keeps_its_lock_past_the_lease(pg_yard):
    with another(pg_yard, lease=2).held("a", pg_yard.data / "a") as is_held:
        time.sleep(5)
        assert is_held() and not is_free(pg_yard.services.locks, pg_yard)


@pytest.mark.parametrize(("end", "lease"), [("kill", 3600), ("pause", 1)])
def test_through_a_pooler_too_a_killed_or_paused_holder_loses_its_lock(yard, postgres, blank_postgres, end, lease):
    with pooled(postgres, postgres.new_database(like=blank_postgres)) as url:
        yard.configure(database_url=url, lock_lease=lease)
        agent = yard.agent()
        with paused(agent, "branch", "write_note", path="a.md", content="first") as first:
            yard.configure(lock_lease=15)
            if end == "kill":
                first.process.kill()
            agent.put("b.md", "second")
        assert (yard.checkout() / "a.md").read_text() == "first"
        yard.close()


def test_after_a_database_restart_a_holder_goes_on_only_until_another_takes_over(yard):
    server = yard.cleanup.enter_context(closing(Postgres()))
    yard.configure(database_url=server.new_database())
    file, theirs = yard.data / "a.flock", another(yard)
    with yard.services.locks.fenced("a", file) as fence:
        server.stop()
        server.start()
        with yard.services.database.write(fence):
            pass
        with theirs.fenced("a", file, 0):
            pass
        with pytest.raises(LockLost), yard.services.database.write(fence):
            pass
    assert is_free(yard.services.locks, yard)


def test_one_process_leads_the_jobs_and_stops_them_when_it_loses_the_lead(pg_yard, monkeypatch):
    terms = []

    def work(services, stop):
        terms.append(stop)
        stop.wait()

    monkeypatch.setitem(WIRING.lists, JOBS, [Job("one", work, 0)])
    pg_yard.configure(lock_lease=5)
    other = pg_yard.cleanup.enter_context(closing(Yard(pg_yard.folder)))
    other.variables = pg_yard.variables
    with running(pg_yard.services), running(other.services):
        eventually(lambda: terms)
        assert not terms[0].wait(2.5) and len(terms) == 1
        pg_yard.sql(f"SELECT pg_terminate_backend(pid) FROM ({HOLDING}) AS holding")
        eventually(lambda: terms[0].is_set() and len(terms) == 2)
        assert not terms[1].is_set()
    assert terms[1].is_set()
