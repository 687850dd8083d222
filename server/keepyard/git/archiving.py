"""Copies a repository out as one pack and a list of refs, builds it again from those, and checks its health."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import pygit2

from keepyard.git import setup
from keepyard.git.command import GitFailed, as_lines, git_list, run_git
from keepyard.git.repository import Repository

CARRIED = ("info/exclude", "shallow")
"""Files in `.git`, besides objects, refs and settings, that say something about the content."""


@dataclass(frozen=True, slots=True)
class Tips:
    head: str
    """The checked-out branch's full name, or a commit if there is none."""
    refs: dict[str, str]


def tips_of(repository: Repository) -> Tips:
    references = repository.references
    direct = {ref.name: str(ref.target) for ref in references.iterator() if not isinstance(ref.target, str)}
    return Tips(str(references["HEAD"].target), direct)


def write_pack(root: Path, tips: Tips, into: IO[bytes]) -> None:
    """Write everything that these tips reach. Objects never change, so this needs no lock."""
    listing = as_lines([*tips.refs.values(), *([] if tips.head.startswith("refs/") else [tips.head])])
    run_git(root, "pack-objects", "--revs", "--stdout", "--delta-base-offset", "--quiet", stdin=listing, stdout=into)


def write_bundle(root: Path, into: IO[bytes]) -> None:
    """Every branch and tag, in a file that `git clone` takes."""
    packing = ("-c", "pack.threads=1", "-c", "pack.windowMemory=32m")
    run_git(root, *packing, "bundle", "create", "--quiet", "-", "HEAD", "--branches", "--tags", stdout=into)


def added_settings(root: Path) -> list[tuple[str, str]]:
    """Remotes and the like. Those under `core` and `extensions` describe this disk, and are left behind."""
    pairs = [entry.partition("\n")[::2] for entry in git_list(root, "config", "--local", "--list")]
    return [(key, value) for key, value in pairs if key.partition(".")[0] not in ("core", "extensions", "gc")]


def rebuild(root: Path, pack: Path, tips: Tips, settings: list[tuple[str, str]]) -> None:
    """Make a repository and checkout at `root`, where files of `CARRIED` may be waiting. Every object is hashed."""
    waiting = {name: (root / ".git" / name).read_bytes() for name in CARRIED if (root / ".git" / name).exists()}
    setup.initialise(root)
    for name, content in waiting.items():
        (root / ".git" / name).write_bytes(content)
    with open(pack, "rb") as file:
        run_git(root, "index-pack", "--stdin", stdin=file)
    updates = as_lines(f"create {name} {target}" for name, target in tips.refs.items())
    run_git(root, "update-ref", "--stdin", stdin=updates)
    pointing = ("symbolic-ref",) if tips.head.startswith("refs/") else ("update-ref", "--no-deref")
    run_git(root, *pointing, "--", "HEAD", tips.head)
    run_git(root, "fsck", "--connectivity-only", "--no-dangling")
    setup.check_out(root)
    for key, value in dict.fromkeys(settings):
        run_git(root, "config", "--replace-all", "--fixed-value", "--", key, value, value)


def damage(root: Path) -> str | None:
    """Git's first complaint, if something that a ref needs is missing or unreadable."""
    try:
        run_git(root, "fsck", "--connectivity-only", "--no-dangling", "--no-reflogs")
    except GitFailed as error:
        return str(error).partition("\n")[0] or "an object is missing"
    return None


def version() -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", run_git(Path("/"), "version").decode())[:3]))


def content_size(root: Path, commit: str) -> int:
    """The bytes in all of a commit's files."""
    sizes = (entry.split(None, 4)[3] for entry in run_git(root, "ls-tree", "-rlz", commit).split(b"\0") if entry)
    return sum(int(size) for size in sizes if size.isdigit())


def opens(root: Path) -> bool:
    """Whether there is a repository here whose current commit can be read."""
    try:
        repository = Repository(root)
        repository.entry(repository.head(), "")
    except (pygit2.GitError, KeyError, ValueError, OSError):
        return False
    return True
