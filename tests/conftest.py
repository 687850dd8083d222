import subprocess
import sys

import pytest
from hypothesis import HealthCheck, settings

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


@pytest.fixture
def yard(tmp_path):
    """An installation on SQLite."""
    installation = Yard(tmp_path)
    yield installation
    installation.close()


@pytest.fixture(params=["sqlite", "postgres"])
def db_yard(request, yard):
    """An installation on each database in turn."""
    if request.param == "postgres":
        yard.configure(database_url=request.getfixturevalue("postgres").new_database())
    return yard


@pytest.fixture
def agent(yard):
    """An agent of alice, on alice/personal."""
    return yard.agent()


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def engine():
    with chromium() as launched:
        yield launched


@pytest.fixture
def browser(engine, yard):
    """Chromium on a server of `yard`. Keep these tests in files that run no async test and no `server.tool`."""
    tabs = Browser(engine, yard)
    yield tabs
    tabs.close()


def pytest_addoption(parser):
    parser.addoption("--model-seed", default="0", help="Another seed for the stateful test.")
