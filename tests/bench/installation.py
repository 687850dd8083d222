"""What the benchmarks measure: an installation as it ships, with authentication, audit, guardrails and fsync on."""

import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from bench.wire import NEWEST, Wire
from support.meili import Meilisearch
from support.postgres import Postgres
from support.yard import Yard


@contextmanager
def installation(full):
    """SQLite and the embedded index or, if `full`, Postgres and Meilisearch."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        postgres, meili = (stack.enter_context(closing(start())) for start in _SERVICES) if full else (None, None)
        yard = stack.enter_context(closing(Yard(folder)))
        yard.configure(log_level="info")
        if full:
            yard.configure(database_url=postgres.new_database())
            meili.serve(yard)
        yard.user("alice")
        yield yard


_SERVICES = (lambda: Postgres(durable=True), lambda: Meilisearch(durable=True))


def connect(yard, server, vault, revision=NEWEST):
    return Wire(server.url, yard.agent(vaults=[vault]).secret, revision)


def seconds(work, /, *arguments, **options):
    started = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - started, result


def await_meilisearch(yard, server, vault):
    """Until Meilisearch has the whole vault, the embedded index answers, and that is not what is being measured."""
    if yard.settings.meili_url:
        http = server.http(yard.agent())
        while http.get(f"/api/v1/vaults/{vault}/search?query=note").json()["engine"] != "meilisearch":
            time.sleep(0.5)


def resident_mb(pid, field="VmRSS"):
    """With the field VmHWM, the most that it has been."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def report(name, measured, against, unit, target=None):
    ratio = measured / against
    verdict = "" if target is None else f"target {target:.2f}: {'met' if ratio <= target else 'MISSED'}"
    print(f"{name:44} {measured:8.2f} {against:8.2f} {unit:3} ratio {ratio:5.2f}  {verdict}", flush=True)
