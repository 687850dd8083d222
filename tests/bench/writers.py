"""Writes under load: many clients in one vault, appends to a large note, and a disk that is slow to flush."""

import itertools
import random
import sys
import time
from concurrent.futures import ThreadPoolExecutor

from bench.installation import connect, installation, report
from bench.wire import percentile, timed
from bench.workload import notes_in
from support.programs import need

VAULT, OTHER = "alice/bench", "alice/other"
CLIENTS, SECONDS = 32, 10
SLOWER_DISK = """
import os, time
from keepyard.cli import main
os.fsync = lambda descriptor, flush=os.fsync: (flush(descriptor), time.sleep(0.002))[0]
main()
"""
"""The database's own flush is not slowed. strace could do that, but would slow the start of every thread too."""


def writes_a_second(tools, paths):
    """Each client appends to notes of its own. The clock stops once a search shows that the index has caught up."""
    started = time.perf_counter()

    def write(number):
        for count, path in enumerate(itertools.cycle(paths[number :: len(tools)])):
            if time.perf_counter() - started > SECONDS:
                return count
            tools[number]("edit_note", path=path, op="append", text=f"\nEdit {count} at {started}.")

    with ThreadPoolExecutor(len(tools)) as pool:
        count = sum(pool.map(write, range(len(tools))))
    tools[0]("search", query="edit")
    return count / (time.perf_counter() - started)


def throughput(yard, paths, label, **options):
    server = yard.serve_process(**options)
    tools = [connect(yard, server, VAULT) for _ in range(CLIENTS)]
    tools[0]("search", query="note")
    runs = [(writes_a_second(tools[:1], paths), writes_a_second(tools, paths)) for _ in range(3)]
    one, many = sorted(runs, key=lambda run: run[1] / run[0])[1]
    print(f"{label}: one client {one:.0f} writes a second, {CLIENTS} clients {many:.0f}, ratio {many / one:.2f}")
    server.kill()


def appends(yard, text):
    """Each append waits until the last is indexed, so that the sizes do not slow each other."""
    server = yard.serve_process()
    tool, other = connect(yard, server, OTHER), connect(yard, server, OTHER)
    sizes = {"small": 400_000, "large": 4_000_000}
    samples = {name: [] for name in (*sizes, "beside", "alone")}
    for name, size in sizes.items():
        tool("write_note", path=f"{name}.md", content=text.encode()[:size].decode(errors="ignore"))
    for number in range(15):
        for name in sizes:
            tool("search", query="note")
            timed(samples["alone"], other, "write_note", path=f"alone {name} {number}.md", content="Text.")
            timed(samples[name], tool, "edit_note", path=f"{name}.md", op="append", text=f"- Line {number}.")
        with ThreadPoolExecutor(1) as pool:
            indexing = pool.submit(tool, "search", query="note")
            time.sleep(0.1)
            timed(samples["beside"], other, "write_note", path=f"beside {number}.md", content="Text.")
            indexing.result()
    median = {name: percentile(each, 50) for name, each in samples.items()}
    report("an append to 4 MB, and to 0.4 MB", median["large"], median["small"], "ms", 3)
    report("a write while 4 MB are indexed, and usually", median["beside"], median["alone"], "ms")
    server.stop()


def log_of(folder):
    """Several megabytes of the vault's own prose, as the list items of a long log."""
    lines = (line for path in notes_in(folder) for line in (folder / path).read_text(errors="replace").splitlines())
    prose = [line for line in lines if line[:1].isalpha() and not set(line) & set("`<$%~@=")]
    return "# Log\n\n" + "".join(f"- {line}\n" for line in random.Random(0).choices(prose, k=200_000))


def slow_flush(yard, paths):
    """strace also delays a flush that a library makes while it holds the interpreter's lock."""
    delay = ("-e", "trace=fsync", "-e", "inject=fsync:delay_exit=200ms")
    strace = (need("strace"), "-f", "--seccomp-bpf", "-o", "/dev/null", *delay)
    server = yard.serve_process(program=(*strace, sys.executable, "-m", "keepyard"))
    writer, reader = connect(yard, server, OTHER), connect(yard, server, VAULT)
    reader("search", query="note")

    def read_while(is_going):
        samples = []
        for path in itertools.takewhile(lambda _: is_going(), itertools.cycle(paths)):
            timed(samples, reader, "read_note", path=path)
            time.sleep(0.02)
        return samples

    until = time.monotonic() + 5
    usual = read_while(lambda: time.monotonic() < until)
    with ThreadPoolExecutor(1) as pool:
        writing = pool.submit(lambda: [writer("write_note", path=f"slow {n}.md", content="Text.") for n in range(4)])
        beside = read_while(lambda: not writing.done())
        writing.result()
    report("a read beside flushes of 200 ms, p99", percentile(beside, 99), percentile(usual, 99), "ms")
    report("the slowest such read", max(beside), max(usual), "ms")
    server.kill()


def run(options):
    paths = notes_in(options.vault)
    random.Random(0).shuffle(paths)
    with installation(options.full) as yard:
        yard.shell("create_vault", name=VAULT, source=str(options.vault))
        yard.shell("create_vault", name=OTHER)
        appends(yard, log_of(options.vault))
        slow_flush(yard, paths)
        throughput(yard, paths, "on this disk")
        throughput(yard, paths, "with flushes 2 ms slower", program=(sys.executable, "-c", SLOWER_DISK))
