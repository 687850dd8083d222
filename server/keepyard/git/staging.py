"""Git's index. Writes bypass it, so it is brought up to date here, away from requests."""

import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

from keepyard.durable import file_lock
from keepyard.git.command import GitFailed, run_git
from keepyard.git.repository import Repository

# `git commit` holds the index's lock while its editor is open, so only a very old one is taken for abandoned.
_ABANDONED_SECONDS = 600


def survey(repository: Repository, commit: str | None, state: Path) -> list[str]:
    """Make git's index match `commit`, and return the paths at which the checkout differs from that commit.

    Untracked files count unless git ignores them. The work is done on a copy of the index, so a lock that
    someone holds or left behind delays only the index's replacement.
    """
    index, copy = repository.git_dir / "index", state / "index"
    with file_lock(state / "index.flock"):
        _clear_abandoned_lock(index, copy)
        (state / "index.lock").unlink(missing_ok=True)
        copy.unlink(missing_ok=True)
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
            _install(index, copy)
    return [os.fsdecode(line[3:]) for line in lines if line and line[1:2] != b" " and not line.endswith(b"/")]


def _install(index: Path, copy: Path) -> None:
    """Take git's lock as a second name for the copy, which is how a lock that we left is known for ours."""
    lock = index.with_name("index.lock")
    with suppress(FileExistsError):
        os.link(copy, lock)
        lock.replace(index)
    copy.unlink()


def _clear_abandoned_lock(index: Path, copy: Path) -> None:
    lock = index.with_name("index.lock")
    with suppress(FileNotFoundError):
        if time.time() - lock.stat().st_mtime > _ABANDONED_SECONDS or lock.samefile(copy):
            lock.unlink()
