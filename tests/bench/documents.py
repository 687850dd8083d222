"""Times other requests while a real server takes in a 500-page PDF.

cd tests && python -m bench.documents
"""

import random
import tempfile
import time
from pathlib import Path

from bench.push import reads_during
from support.documents import pdf
from support.yard import Yard

API = "/api/v1/vaults/alice/personal"


def book(seed):
    chance = random.Random(seed)
    words = ["".join(chance.choices("abcdefghilmnoprstu", k=chance.randint(2, 9))) for _ in range(8000)]
    return pdf(*("\n".join(" ".join(chance.choices(words, k=12)) for _ in range(45)) for _ in range(500)))


def measure(yard):
    agent = yard.agent()
    agent.put("a.md", "one")
    server = yard.serve_process()
    http, first, second = server.http(agent), book(1), book(2)
    steps = {
        "at rest": lambda: time.sleep(3),
        "an upload": lambda: http.post(f"{API}/attachments?name=book.pdf", content=first).raise_for_status(),
        "a save to the vault": lambda: http.put(f"{API}/files/book.pdf", content=second).raise_for_status(),
    }
    for name, step in steps.items():
        started = time.monotonic()
        reads = reads_during(server, agent, step)
        print(f"{name} ({time.monotonic() - started:.1f} s): reads {reads}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        installation = Yard(Path(folder))
        try:
            measure(installation)
        finally:
            installation.close()
