from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from argon2 import PasswordHasher

from keepyard.access import passwords


@pytest.fixture(autouse=True)
def cheap_hashes(monkeypatch):
    """These tests sign in hundreds of times, and what a hash costs is not their subject."""
    monkeypatch.setattr(passwords, "PasswordHasher", partial(PasswordHasher, 1, 8, 1))


@pytest.fixture
def later(yard):
    """Moves the installation's clock on, by the arguments of a timedelta."""
    ahead = [timedelta()]
    yard.clock = lambda: datetime.now(UTC) + sum(ahead, timedelta())
    return lambda **span: ahead.append(timedelta(**span))
