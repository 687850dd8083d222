"""What a 100 MB push costs the server's memory and its readers."""

import random
import statistics
import threading
import time

from bench.installation import installation, resident_mb
from support.clones import Clone


def reads_during(server, agent, work):
    http, times, thread = server.http(agent), [], threading.Thread(target=work)
    thread.start()
    while thread.is_alive():
        started = time.perf_counter()
        http.get("/api/v1/vaults/alice/personal/notes/a.md").raise_for_status()
        times.append((time.perf_counter() - started) * 1000)
        time.sleep(0.02)
    return f"median {statistics.median(times):.1f} ms, slowest {max(times):.0f} ms of {len(times)}"


def run(options):
    with installation(options.full) as yard:
        _measure(yard)


def _measure(yard):
    agent = yard.agent()
    agent.put("a.md", "one")
    server = yard.serve_process()
    clone = Clone(yard, server, yard.human())
    clone.commit({"warm.md": "one"})
    clone.push()
    clone.commit({"film.bin": random.Random(1).randbytes(100_000_000)})
    print("reads at rest:", reads_during(server, agent, lambda: time.sleep(3)))
    before, started = resident_mb(server.process.pid, "VmHWM"), time.monotonic()
    print("reads during a 100 MB push:", reads_during(server, agent, clone.push))
    after = resident_mb(server.process.pid, "VmHWM")
    print(f"it took {time.monotonic() - started:.1f} s; peak memory {before:.0f} -> {after:.0f} MB")
    assert (yard.checkout() / "film.bin").stat().st_size == 100_000_000
