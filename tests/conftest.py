import faulthandler
import gc
import os
import subprocess
import sys
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from _pytest.faulthandler import fault_handler_stderr_fd_key
from argon2 import PasswordHasher
from hypothesis import HealthCheck, settings

from keepyard.access import passwords
from support.browser import Browser, chromium
from support.postgres import Postgres
from support.programs import ROOT
from support.yard import Yard

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def blank_sqlite(tmp_path_factory):
    """Migrated once, since that takes longer than most tests do."""
    with closing(Yard(tmp_path_factory.mktemp("blank"))) as blank:
        return blank.services.database.file


@pytest.fixture(scope="session")
def blank_postgres(tmp_path_factory, postgres):
    url = postgres.new_database()
    with closing(Yard(tmp_path_factory.mktemp("blank"), url)) as blank:
        assert blank.services
    return url


@pytest.fixture
def yard(tmp_path, blank_sqlite):
    """An installation on SQLite."""
    installation = Yard(tmp_path)
    installation.blank_records = blank_sqlite
    yield installation
    installation.close()


@pytest.fixture(params=["sqlite", "postgres"])
def db_yard(request, yard):
    """An installation on each database in turn."""
    if request.param == "postgres":
        postgres, blank = map(request.getfixturevalue, ("postgres", "blank_postgres"))
        yard.configure(database_url=postgres.new_database(like=blank))
    return yard


@pytest.fixture(params=["sqlite", "postgres"])
def empty_yard(request, yard):
    """The same, but no migration has run."""
    yard.blank_records = None
    if request.param == "postgres":
        yard.configure(database_url=request.getfixturevalue("postgres").new_database())
    return yard


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    """The tests sign in hundreds of times, and what a hash costs is not their subject."""
    monkeypatch.setattr(passwords, "PasswordHasher", partial(PasswordHasher, 1, 8, 1))


@pytest.fixture
def agent(yard):
    """An agent of alice, on alice/personal."""
    return yard.agent()


@pytest.fixture
def later(yard):
    """Moves the installation's clock on, by the arguments of a timedelta."""
    ahead = [timedelta()]
    yard.clock = lambda: datetime.now(UTC) + sum(ahead, timedelta())
    return lambda **span: ahead.append(timedelta(**span))


@pytest.fixture
def person(yard):
    """Alice herself."""
    return yard.human()


@pytest.fixture
def colleague(yard):
    """Makes a token of another user, who may write in alice/personal."""

    def make(user="bob", **options):
        yard.user("alice")
        yard.user(user)
        yard.shell("grant", vault="alice/personal", to=user, role="writer")
        return yard.agent(user, vaults=["alice/personal"], **options)

    return make


@pytest.fixture
def flushes(monkeypatch):
    """The names of the files and folders that this process flushes, in order."""
    names, flush = [], os.fsync

    def noted(descriptor):
        names.append(os.path.basename(os.readlink(f"/proc/self/fd/{descriptor}")))
        flush(descriptor)

    monkeypatch.setattr(os, "fsync", noted)
    return names


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture
def browser(yard):
    """Chromium on a server of `yard`. A test that has it cannot be async, or use `server.tool`."""
    with chromium() as engine, closing(Browser(engine, yard)) as tabs:
        yield tabs


def pytest_addoption(parser):
    parser.addoption("--model-seed", default="0", help="Another seed for the stateful test.")
    parser.addoption("--compose", action="store_true", help="Run the team's day in containers, with `docker compose`.")


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since some test is always waiting for a disk or another process."""
    return min((os.cpu_count() or 1) + 1, 12)


def pytest_runtest_teardown(item):
    """pytest lifts its time limit when a test fails, which is when the teardown is most likely to hang."""
    if seconds := float(item.config.getini("faulthandler_timeout")):
        faulthandler.dump_traceback_later(seconds, exit=True, file=item.config.stash[fault_handler_stderr_fd_key])


def pytest_collection_finish():
    # What has been imported lasts to the end, and the collector need not keep looking at it.
    gc.freeze()
