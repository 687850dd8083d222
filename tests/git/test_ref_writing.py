import pytest

from keepyard.git import ref_writing
from keepyard.vault import transaction
from support.crashing import crash
from support.programs import git


@pytest.mark.parametrize("packed", [False, True])
def test_refs_move_and_go_as_stock_git_would_have_them(db_yard, packed):
    storage, root = db_yard.agent().context.vault(None).storage, db_yard.checkout()
    repository, first = storage.repository, git(root, "rev-parse", "HEAD")
    second = git(root, "commit-tree", "HEAD^{tree}", "-p", "HEAD", "-m", "second")
    git(root, "branch", "a/b/c")
    for tag in ("v1", "v1.1"):
        git(root, "tag", "--annotate", "--message", tag, tag)
    if packed:
        git(root, "pack-refs", "--all")
    with transaction.locked(storage) as fence:
        assert not ref_writing.move(repository, fence, "refs/heads/a/b/c", second, first)
        assert not ref_writing.move(repository, fence, "refs/heads/a/b/c", None, second)
        assert ref_writing.move(repository, fence, "refs/heads/a/b/c", first, second)
        assert git(root, "rev-parse", "a/b/c") == second
        for name in ("refs/heads/a/b/c", "refs/tags/v1"):
            ref_writing.delete(repository, fence, name)
        (root / ".git/refs/heads/a/left").mkdir(parents=True)
        assert ref_writing.move(repository, fence, "refs/heads/a", None, first)
    assert git(root, "for-each-ref", "--format=%(refname:short)").split() == ["a", "main", "v1.1"]
    assert git(root, "rev-parse", "v1.1^{}") == first and not list(root.glob(".git/**/*.lock"))
    git(root, "fsck", "--strict")


def test_a_repository_that_keeps_a_reflog_has_each_write_in_it(yard, agent):
    root = yard.checkout()
    git(root, "-c", "core.logAllRefUpdates=true", "commit", "--allow-empty", "-m", "by hand")
    commits = [agent.put("a.md", text)["commit"] for text in ("one", "two")]
    assert git(root, "rev-parse", "main@{1}", "HEAD@{1}", "HEAD@{0}").split() == [commits[0], *commits]


def test_recovery_removes_the_lock_that_a_dead_writer_left_on_the_branch(yard, agent):
    assert crash(agent, "branch", "write_note", path="a.md", content="one")
    branch = yard.checkout() / ".git/refs/heads/main"
    branch.with_suffix(".lock").hardlink_to(branch)
    with transaction.locked(yard.storage()):
        git(yard.checkout(), "commit", "--allow-empty", "-m", "by hand")
