"""A durable write over MCP against a bare pygit2 commit, interleaved on copies of one vault.

cd tests && python -m bench.write_floor VAULT_FOLDER
"""

import argparse
import random
import tempfile
from contextlib import closing
from pathlib import Path

import pygit2

from bench.wire import Wire, percentile, timed
from support.yard import Yard


def bare_commit(repository, path, content):
    """The least that git needs: a blob, the trees along its path, a commit and the branch, all with fsync."""

    def with_blob(tree, parts):
        builder = repository.TreeBuilder(tree)
        if len(parts) == 1:
            builder.insert(parts[0], repository.create_blob(content), pygit2.enums.FileMode.BLOB)
        else:
            builder.insert(parts[0], with_blob(tree[parts[0]], parts[1:]), pygit2.enums.FileMode.TREE)
        return builder.write()

    head, author = repository.head.peel(), pygit2.Signature("bench", "bench@example.org")
    repository.create_commit("HEAD", author, author, "write", with_blob(head.tree, path.split("/")), [head.id])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("vault", type=Path)
    parser.add_argument("--writes", type=int, default=300)
    options = parser.parse_args()
    pygit2.settings.enable_fsync_gitdir(True)
    with tempfile.TemporaryDirectory() as folder, closing(Yard(Path(folder))) as yard:
        yard.user("alice")
        for name in ("alice/served", "alice/bare"):
            yard.shell("create_vault", name=name, source=str(options.vault))
        tool = Wire(yard.serve_process().url, yard.agent(vaults=["alice/served"]).secret)
        # The bare copy leaves the data folder, so that the server never tends it.
        bare = pygit2.Repository(yard.checkout("alice/bare").rename(Path(folder) / "bare"))
        ours, floor = [], []
        for number, path in enumerate(random.Random(0).choices(tool("list_notes"), k=options.writes)):
            note = tool("read_note", path=path)
            content = f"{note['content']}\nEdit {number}.\n"
            timed(ours, tool, "write_note", path=path, content=content, baseHash=note["hash"])
            timed(floor, bare_commit, bare, path, content.encode())
    for name, samples in (("write_note over MCP", ours), ("bare pygit2 commit", floor)):
        print(f"{name:22} p50 {percentile(samples, 50):6.1f} ms   p95 {percentile(samples, 95):6.1f} ms")
    print(f"ratio at p50: {percentile(ours, 50) / percentile(floor, 50):.2f} (target: at most 1.4)")


if __name__ == "__main__":
    main()
