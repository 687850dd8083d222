"""Holds pushed objects apart from a vault's repository, so that a refused push leaves nothing behind."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from keepyard.durable import sync_path
from keepyard.errors import Invalid, TooLarge, expected
from keepyard.fencing import Fence
from keepyard.git.command import GitFailed, as_lines, run_git
from keepyard.git.objects import Batch
from keepyard.git.repository import Repository

CLONE_AGAIN = "In Obsidian: clone into a new vault, and copy the notes that you changed into it."
"""The remedy for commits that cannot be pushed, where there is no shell to mend them in."""
_SECONDS = 900
_SMALLEST_ALLOCATION_LIMIT = 64 << 20


@contextmanager
def quarantine(repository: Repository, scratch: Path) -> Iterator["Quarantine"]:
    folder = Path(tempfile.mkdtemp(prefix="push-", dir=scratch))
    try:
        yield Quarantine(repository, folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class Quarantine:
    def __init__(self, repository: Repository, folder: Path) -> None:
        self._root, self._objects = repository.root, repository.git_dir / "objects"
        self._folder = folder
        for name in ("pack", "info", "needed"):
            (folder / name).mkdir()
        (folder / "info" / "alternates").write_bytes(os.fsencode(self._objects) + b"\n")
        self.environment = {"GIT_OBJECT_DIRECTORY": str(folder)}
        """With this, the git program sees the vault's objects and the pushed ones."""

    def receive(self, pack: IO[bytes], tips: Sequence[str], largest: int, *, any_order: bool = False) -> None:
        """Read and verify a pack, and keep only what `tips` need, since nothing else in it would be checked."""
        # A few bytes of delta can stand for gigabytes.
        limit = {"GIT_ALLOC_LIMIT": str(max(2 * largest, _SMALLEST_ALLOCATION_LIMIT))}
        strict = "--strict=treeNotSorted=ignore" if any_order else "--strict"
        index = ("index-pack", "--stdin", strict, "--fix-thin", "--threads=1")
        self._git(*index, stdin=pack, extra=limit)
        had = run_git(self._root, "rev-parse", "--not", "--all")
        needed = self._folder / "needed"
        trim = ("pack-objects", "--revs", "--quiet", "--non-empty", "--delta-base-offset", "--threads=1")
        self._git(*trim, "--window-memory=32m", str(needed / "pack"), stdin=as_lines(tips) + had, extra=limit)
        shutil.rmtree(self._folder / "pack")
        needed.rename(self._folder / "pack")

    def view(self) -> Repository:
        """The vault's repository with the pushed objects added, for reading."""
        repository = Repository(self._root)
        repository.raw.odb.add_disk_alternate(str(self._folder))
        return repository

    def new_commits(self, tips: Sequence[str]) -> dict[str, list[str]]:
        """The commits that `tips` reach and no ref does, oldest first, with their parents. Nothing may be missing."""
        unseen = ("--stdin", "--not", "--all")
        self._git("rev-list", "--objects", "--quiet", *unseen, stdin=as_lines(tips))
        lines = self._git("rev-list", "--topo-order", "--reverse", "--parents", *unseen, stdin=as_lines(tips))
        return {commit: parents for commit, *parents in map(str.split, lines.decode().splitlines())}

    def batch(self) -> Batch:
        """For objects that are to be seen with the pushed ones. They are never admitted."""
        return Batch(self._folder)

    def write_pack(self, tips: Sequence[str], without: Iterable[str], into: IO[bytes]) -> None:
        listing = as_lines([*tips, *(f"^{each}" for each in without)])
        command = ("pack-objects", "--revs", "--stdout", "--quiet", "--window=0")
        run_git(self._root, *command, stdin=listing, env=self.environment, timeout=_SECONDS, stdout=into)

    def admit(self, fence: Fence) -> None:
        """Move the objects into the vault, durably. A pack counts once its index is there, so that goes last."""
        (self._objects / "pack").mkdir(exist_ok=True)
        for file in sorted((self._folder / "pack").iterdir(), key=lambda file: file.suffix == ".idx"):
            fence.move(file, self._objects / "pack" / file.name)
        sync_path(self._objects / "pack")

    def _git(self, *arguments: str, stdin: bytes | IO[bytes], extra: dict[str, str] | None = None) -> bytes:
        try:
            return run_git(self._root, *arguments, stdin=stdin, env=self.environment | (extra or {}), timeout=_SECONDS)
        except subprocess.TimeoutExpired:
            raise TooLarge("This push takes too long to unpack.", "Push a few commits at a time.") from None
        except GitFailed as failure:
            if known := expected(failure):
                raise known from None
            if "treeNotSorted" in str(failure):
                raise Invalid(
                    "The program that made these commits sorted a folder's names in an order that git does not accept.",
                    "Clone the vault again, and copy the files that you changed into the new clone.",
                ) from None
            if "over limit" in str(failure):
                raise TooLarge("A pushed file is past the limit max_attachment_size.", "Leave it out.") from None
            reason = str(failure).partition("\n")[0].removeprefix("error: ").removeprefix("fatal: ")
            if str(self._objects.parent) in reason or ".git/" in reason:
                raise
            raise Invalid(
                f"The pushed objects are damaged, incomplete or unsafe ({reason[:200]}).",
                f"Run `git fsck --strict` in your clone; if it is shallow, `git fetch --unshallow`. {CLONE_AGAIN}",
            ) from None
