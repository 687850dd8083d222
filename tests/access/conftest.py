from datetime import UTC, datetime, timedelta

import pytest


@pytest.fixture
def later(yard):
    """Moves the installation's clock on, by the arguments of a timedelta."""
    ahead = [timedelta()]
    yard.clock = lambda: datetime.now(UTC) + sum(ahead, timedelta())
    return lambda **span: ahead.append(timedelta(**span))
