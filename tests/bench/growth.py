"""What the same calls cost in a vault with ten times the notes, and in one with 10,000 commits."""

import random
import re
import subprocess

from bench.installation import await_meilisearch, connect, installation, report, seconds
from bench.wire import percentile, timed
from bench.workload import SEARCHES, interleaved, notes_in
from support.programs import git

TARGETS = {"read": 1.5, "write": 1.5, "backlinks": 1.5, "history": 1.5, **dict.fromkeys(SEARCHES, 3)}


def tenfold(source, folder):
    """The vault and nine copies. Each copy has names of its own, and links within itself."""
    for path in notes_in(source):
        data = (source / path).read_bytes()
        for copy in range(10):
            mark = f" v{copy}" if copy else ""
            file = folder / (f"copy{copy}" if copy else "") / f"{path[:-3]}{mark}.md"
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(re.sub(rb"(\[\[[^\]|#^\\\n]+)", rb"\1" + mark.encode(), data))
    return folder


def long_history(source, folder, commits=10_000):
    paths, chance = notes_in(source), random.Random(0)
    folder.mkdir()
    git(folder, "init", "--bare", "-b", "main")

    def file(path, extra=b""):
        data = (source / path).read_bytes() + extra
        return b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data)

    with subprocess.Popen(["git", "fast-import", "--quiet"], cwd=folder, stdin=subprocess.PIPE) as importing:
        for number in range(commits):
            header = b"commit refs/heads/main\ncommitter Someone <someone@example.org> %d +0000\ndata 4\nedit\n"
            files = [file(chance.choice(paths), b"\n%d" % number)] if number else map(file, paths)
            importing.stdin.writelines([header % (1_500_000_000 + number), *files])
    return folder


def run(options):
    with installation(options.full) as yard:
        sources = {
            "usual": options.vault,
            "tenfold": tenfold(options.vault, yard.folder / "tenfold"),
            "old": long_history(options.vault, yard.folder / "old"),
        }
        imports = {
            name: seconds(yard.shell, "create_vault", name=f"alice/{name}", source=str(source))[0]
            for name, source in sources.items()
        }
        server = yard.serve_process()
        for name in sources:
            await_meilisearch(yard, server, f"alice/{name}")
        tools = {name: connect(yard, server, f"alice/{name}") for name in sources}
        samples = interleaved(tools, options.vault, options.calls)
        for path in random.Random(1).sample(notes_in(options.vault), options.calls):
            for name, tool in tools.items():
                timed(samples[name, "history"], tool, "history", path=path)
    for name, label in (("tenfold", "ten times the notes"), ("old", "10,000 commits")):
        for kind, target in TARGETS.items():
            grown, usual = (percentile(samples[each, kind], 50) for each in (name, "usual"))
            report(f"{label}: {kind}", grown, usual, "ms", target)
        for kind in SEARCHES:
            grown, usual = (percentile(samples[each, kind], 95) for each in (name, "usual"))
            report(f"{label}: {kind}, p95", grown, usual, "ms", 3)
        report(f"{label}: import", imports[name], imports["usual"], "s", 12)
