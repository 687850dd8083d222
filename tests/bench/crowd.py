"""Fifty clients on twenty vaults, nine reads to a write, while an import, a big push and a repack go by."""

import itertools
import multiprocessing
import random
import shutil
import threading
import time
from concurrent.futures import ProcessPoolExecutor

from bench.installation import installation, report
from bench.wire import Wire, percentile
from bench.workload import notes_in
from keepyard.git import packing
from support.clones import Clone

CLIENTS, VAULTS, NOTES = 50, 20, 300
PAUSE = 0.5
"""The mean seconds between one client's calls, which is far busier than an agent that waits for its model."""


def clients(url, secrets, paths, until):
    """Runs in a process of its own. Returns each read as (when, milliseconds), and every failure."""
    reads, failures = [], []

    def work(number, secret):
        chance, tool = random.Random(number), Wire(url, secret)
        # Drawing at random would now and then read one note three times running, which the loop guard would point out.
        unread = itertools.cycle(chance.sample(paths, len(paths)))
        while time.time() < until:
            time.sleep(chance.expovariate(1 / PAUSE))
            started = time.time()
            try:
                if chance.random() < 0.1:
                    tool("edit_note", path=chance.choice(paths), op="append", text=f"Seen at {started}.")
                else:
                    tool("read_note", path=next(unread))
                    reads.append((started, (time.time() - started) * 1000))
            except Exception as error:
                failures.append(repr(error))

    threads = [threading.Thread(target=work, args=each) for each in enumerate(secrets)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return reads, failures


def run(options):
    with installation(options.full) as yard:
        paths, sample = random.Random(0).sample(notes_in(options.vault), NOTES), yard.folder / "sample"
        for path in paths:
            (sample / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(options.vault / path, sample / path)
        for number in range(VAULTS):
            yard.shell("create_vault", name=f"alice/v{number}", source=str(sample))
        secrets = [yard.agent(vaults=[f"alice/v{number % VAULTS}"]).secret for number in range(CLIENTS)]
        server = yard.serve_process()
        clone = Clone(yard, server, yard.human(), "alice/v0")
        clone.commit({f"big/{number}.bin": random.Random(number).randbytes(10 << 20) for number in range(10)})
        clone.git("repack", "-adq")

        def repack():
            for vault in ("alice/v0", "alice/imported"):
                with (storage := yard.storage(vault)).locked_for("repack") as fence:
                    packing.repack(storage.repository.root, storage.repository.git_dir, fence, threading.Event())

        events = {
            "an import": lambda: yard.cli("vault", "create", "alice/imported", "--from", options.vault),
            "a 100 MB push": lambda: clone.push("HEAD:refs/heads/big"),
            "a repack": repack,
        }
        started, spans = time.time(), {}
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            running = pool.submit(clients, server.url, secrets, paths, started + options.seconds)
            for number, (name, event) in enumerate(events.items(), 1):
                time.sleep(max(0, started + options.seconds * number / 4 - time.time()))
                begun = time.time()
                event()
                spans[name] = begun, time.time()
            reads, failures = running.result()
    usual = [took for at, took in reads if not any(begun <= at <= ended for begun, ended in spans.values())]
    print(f"{len(reads)} reads in {options.seconds} s, and {len(failures)} errors", *failures[:3])
    print(f"a read usually takes {percentile(usual, 50):.1f} ms at p50")
    for name, (begun, ended) in spans.items():
        during = [took for at, took in reads if begun <= at <= ended]
        report(f"read p95 during {name}", percentile(during, 95), percentile(usual, 95), "ms", 3)
