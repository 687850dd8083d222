import random
from datetime import UTC, datetime

import pytest

from keepyard.git.objects import object_id
from keepyard.git.repository import Authorship, Repository
from keepyard.git.trees import FILE, Entry
from support.programs import git

# These sort differently as files and as folders.
NAMES = ["a", "a.md", "a-b", "a0", "A", "é"]


@pytest.mark.parametrize("seed", range(3))
def test_edited_trees_are_the_ones_that_git_would_write(tmp_path, seed):
    git(tmp_path, "init")
    repository, chance, head, files = Repository(tmp_path), random.Random(seed), None, {}
    by = Authorship("a", "a", "a@example.org", datetime.now(UTC))
    for step in range(40):
        path, content = "/".join(chance.choices(NAMES, k=chance.randint(1, 3))), str(step).encode()
        in_the_way = [old for old in files if old.startswith(f"{path}/") or path.startswith(f"{old}/")]
        entries = dict.fromkeys(in_the_way + chance.sample(sorted(files), min(len(files), step % 2)))
        entries[path] = Entry(FILE, object_id(b"blob", content))
        (batch := repository.batch()).add(b"blob", content)
        old, head = head, repository.commit(head, entries, by, "step\n", batch=batch)
        assert {delta.path: delta.after for delta in repository.diff(old, head)} == entries
        files = {path: entry for path, entry in (files | entries).items() if entry}
    git(tmp_path, "update-ref", "HEAD", head)
    git(tmp_path, "fsck", "--strict")
    for path, entry in files.items():
        git(tmp_path, "update-index", "--add", "--cacheinfo", f"100644,{entry.id},{path}")
    assert git(tmp_path, "write-tree") == git(tmp_path, "rev-parse", "HEAD^{tree}")


def test_git_reads_a_commit_as_it_was_meant(tmp_path):
    git(tmp_path, "init")
    repository, at = Repository(tmp_path), datetime(2026, 6, 8, tzinfo=UTC)
    parents = [repository.commit(None, {}, Authorship("a", "a", "", at), f"{name}\n") for name in "ab"]
    by = Authorship("agentkeep-agent", "Zoë <z>\n", "z@example.org", at)
    commit = repository.commit(parents[0], {}, by, "agent: é\0\n\nKeepyard-Token: x\n", parents[1])
    assert git(tmp_path, "log", "-1", "--format=%P|%an|%cn|%ce|%ct|%s|%(trailers:only)", commit).strip() == (
        f"{' '.join(parents)}|agentkeep-agent|Zoë z|z@example.org|{int(at.timestamp())}|agent: é|Keepyard-Token: x"
    )
    git(tmp_path, "update-ref", "HEAD", commit)
    git(tmp_path, "fsck", "--strict")
