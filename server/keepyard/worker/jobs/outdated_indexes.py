"""Rebuilds the indexes that another version left, so that no one's first search after an upgrade has to."""

import threading
import time
from contextlib import closing, suppress

from keepyard.background import Pace
from keepyard.db import vaults
from keepyard.logs import log_failure
from keepyard.operations.common.services import Services

_LOOKING_SHARE, _LOOKING_BURST_SECONDS = 0.0005, 0.25
"""For the indexes that turn out to be current, which at most starts is all of them."""


def rebuild_outdated(services: Services, stop: threading.Event) -> None:
    """One at a time. A vault that has no index on this machine gets one when it is first used."""
    built = {}
    for file in (services.settings.cache_folder / "index").glob("*.db"):
        with suppress(FileNotFoundError):
            built[file.stem] = file.stat().st_mtime
    with services.database.read() as connection:
        ids = [each for each in vaults.live_ids(connection) if each in built]
    rebuilding, looking = Pace(), Pace(_LOOKING_SHARE, _LOOKING_BURST_SECONDS)
    # What an earlier version wrote is older than what this one did, so it comes first.
    for vault_id in sorted(ids, key=built.__getitem__):
        started, worked, outdated = time.monotonic(), time.thread_time(), False
        try:
            with closing(services.vaults.open_aside(vault_id).index) as index:
                if outdated := index.is_outdated():
                    index.refresh()
        except Exception as error:
            log_failure("a vault's index could not be rebuilt", error, vault=vault_id)
        now, worked = time.monotonic(), time.thread_time() - worked
        if stop.wait(rebuilding.rest_after(started, now) if outdated else looking.rest_after(now - worked, now)):
            return
    # What decides an index's layout cannot change while this process runs.
    stop.wait()
