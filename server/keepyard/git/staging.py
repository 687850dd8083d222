"""Git's index. Writes bypass it, so it is brought up to date here, away from requests."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from keepyard.fencing import Fence
from keepyard.git.command import GitFailed, run_git
from keepyard.git.repository import Repository

# `git commit` holds the index's lock while its editor is open, so only a very old one is taken for abandoned.
_ABANDONED_SECONDS = 600


def survey(repository: Repository, commit: str | None, fence: Fence) -> list[str]:
    """Make git's index match `commit`, and return the paths at which the checkout differs from that commit.

    Untracked files count unless git ignores them. The work is done on a copy of the index, so a lock that
    someone holds or left behind delays only the index's replacement.
    """
    index, copy = repository.git_dir / "index", fence.folder / "index.new"
    lock, witness = index.with_name("index.lock"), repository.git_dir / "keepyard" / "index"
    with suppress(FileNotFoundError):
        if time.time() - lock.stat().st_mtime > _ABANDONED_SECONDS or lock.samefile(witness):
            fence.remove(lock)
    for leftover in (witness, copy, copy.with_name("index.new.lock"), copy.with_name("index.twin")):
        fence.remove(leftover)
    env = {"GIT_INDEX_FILE": str(copy)}
    reset = ("read-tree", "--reset", commit) if commit else ("read-tree", "--empty")
    try:
        # The copy keeps each file's recorded size and time, which saves reading every note.
        shutil.copy2(index, copy)
        run_git(repository.root, *reset, env=env)
    except (FileNotFoundError, GitFailed):
        copy.unlink(missing_ok=True)
        run_git(repository.root, *reset, env=env)
    status = ("status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules")
    lines = run_git(repository.root, *status, env=env).split(b"\0")
    if repository.branch():
        _install(fence, copy, index, lock, witness)
    fence.remove(copy)
    return [os.fsdecode(line[3:]) for line in lines if line and line[1:2] != b" " and not line.endswith(b"/")]


def _install(fence: Fence, copy: Path, index: Path, lock: Path, witness: Path) -> None:
    """Git's lock and the witness are both names for the copy, which is how a lock that we left is known for ours."""
    os.link(copy, twin := copy.with_name("index.twin"))
    twin.rename(witness)
    with suppress(FileExistsError):
        os.link(copy, lock)
        copy.rename(index)
        fence.remove(lock)
    fence.remove(witness)
