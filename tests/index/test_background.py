import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from keepyard.background import Pace
from keepyard.index import analysis
from support.programs import eventually

CHILD = """
import os, time
from keepyard.background import detach, give_way
give_way()
detach(os.getppid())
print(os.getpid(), os.nice(0), os.getsid(0), flush=True)
time.sleep(120)
"""
PARENT = "import subprocess, sys; subprocess.run([sys.executable, '-c', sys.argv[1]])"


def test_a_bulk_child_gives_way_once_and_ends_when_its_parent_is_killed():
    with subprocess.Popen([sys.executable, "-c", PARENT, CHILD], stdout=subprocess.PIPE) as parent:
        child, niceness, session = map(int, parent.stdout.readline().split())
        parent.kill()
    assert session == child and niceness == max(os.nice(0), 10)

    def has_ended():
        try:
            return Path(f"/proc/{child}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
        except (FileNotFoundError, ProcessLookupError):
            return True

    eventually(has_ended)


def test_paced_work_is_free_in_a_burst_and_then_takes_a_tenth_of_the_time():
    pace, now, rests = Pace(), 1000, []
    for _ in range(20):
        rests.append(pace.rest_after(now, now + 1))
        now += 1 + rests[-1]
    assert rests[:5] == [0] * 5 and rests[6:] == [9] * 14
    assert pace.rest_after(now, now + 600) == 15
    assert pace.rest_after(now + 700, now + 701) == 0


def test_helpers_work_only_a_little_ahead_of_whoever_stores_their_rows_and_not_on_a_huge_change(person, monkeypatch):
    asked = []

    class Pool(ThreadPoolExecutor):
        """Forking is not safe beside the test's threads."""

        def __init__(self, *_):
            super().__init__(1)

        def submit(self, work, *arguments):
            asked.extend(arguments[-1])
            return super().submit(work, *arguments)

    person.put("a.md", "word " * 4000)
    storage = person.context.vault(None).storage
    blob = storage.repository.entry(storage.repository.head(), "a.md").id
    files = [(f"{number}.md", blob) for number in range(1000)]
    monkeypatch.setattr(analysis, "ProcessPoolExecutor", Pool)
    monkeypatch.setattr(analysis, "rows_of", lambda _, __, path, blob: path)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)
    rows = analysis.rows_in_bulk(storage.repository, storage.index.config, files)
    assert next(rows) == "0.md" and len(asked) < len(files) / 5
    assert list(rows) == [path for path, _ in files[1:]]

    asked.clear()
    huge = files * 14
    assert len(list(analysis.rows_in_bulk(storage.repository, storage.index.config, huge))) == 14_000 and not asked
