"""Tells background work which vaults may have changed, without opening any."""

import time

from keepyard.db import vaults
from keepyard.db.last_writes import changed_since
from keepyard.operations.common.services import Services

_SWEEP_SECONDS = 60


class ChangedVaults:
    """Follows the audit trail. Now and then it names every vault, since a branch can also be moved by hand."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._position: int | None = None
        self._next_sweep = 0.0

    def sweep_next(self) -> None:
        self._next_sweep = 0

    def look(self) -> tuple[set[str], bool]:
        """Vault ids, and whether they are all that there are."""
        with self._services.database.read() as connection:
            changed, self._position = changed_since(connection, self._position)
            if time.monotonic() < self._next_sweep:
                return changed, False
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
            return set(vaults.live_ids(connection)), True
