"""Branches and tags, and merges between them."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

import pygit2

from keepyard.git.command import GitFailed, as_lines, run_git
from keepyard.git.repository import Repository
from keepyard.git.rewriting import still_stored
from keepyard.paths import is_unicode

BRANCHES, TAGS = "refs/heads/", "refs/tags/"


@dataclass(frozen=True, slots=True)
class Merged:
    tree: str
    conflicts: list[str]
    """If there are any, the tree holds conflict markers and is not to be used."""


def listing(repository: Repository) -> dict[str, str]:
    """What each branch and tag points to, by its full name."""
    found = {}
    for reference in repository.references.iterator():
        name = os.fsdecode(reference.raw_name)
        if name.startswith((BRANCHES, TAGS)) and isinstance(reference.raw_target, pygit2.Oid):
            found[name] = str(reference.raw_target)
    return dict(sorted(found.items()))


def branches(repository: Repository) -> dict[str, str]:
    """Each branch's commit, by its short name."""
    found = {ref: commit for ref, commit in listing(repository).items() if ref.startswith(BRANCHES) and is_unicode(ref)}
    return {ref.removeprefix(BRANCHES): commit for ref, commit in found.items()}


def is_valid(name: str) -> bool:
    return "\0" not in name and pygit2.reference_is_valid_name(name)


def commit_of(repository: Repository, identifier: str) -> str | None:
    """The commit that this is, or that this tag stands for."""
    try:
        return str(repository.raw[identifier].peel(pygit2.Commit).id)
    except (KeyError, ValueError, pygit2.GitError):
        return None


def tip(repository: Repository, commit: str) -> tuple[str, datetime | None]:
    """A commit's subject and time, as whoever made it stated them."""
    found = repository.raw[commit].peel(pygit2.Commit)
    subject = found.raw_message.partition(b"\n")[0].decode(errors="replace")
    try:
        return subject, datetime.fromtimestamp(found.commit_time, UTC)
    except (ValueError, OverflowError, OSError):
        return subject, None


def ahead_and_behind(repository: Repository, commit: str, other: str) -> tuple[int, int]:
    counts = run_git(repository.root, "rev-list", "--count", "--left-right", f"{commit}...{other}").split()
    return int(counts[0]), int(counts[1])


def within(repository: Repository, tip: str | None, commits: Sequence[str]) -> set[str]:
    """Those of `commits` that are in the history of `tip`."""
    if not (tip and commits):
        return set()
    found = set(still_stored(repository, list(commits)))
    beyond = run_git(repository.root, "rev-list", "--stdin", stdin=as_lines([*found, f"^{tip}"]))
    return found - set(beyond.decode().split())


def is_nearest(repository: Repository, tip: str, ancestor: str) -> bool:
    """Whether a breadth-first walk back from `tip` meets `ancestor` before any commit in that one's history."""
    lines = run_git(repository.root, "rev-list", "--parents", tip, f"^{ancestor}").decode().splitlines()
    parents = {commit: others for commit, *others in map(str.split, lines)}
    layer, seen = {tip}, {tip}
    while layer and layer <= parents.keys():
        layer = {parent for commit in layer for parent in parents[commit]} - seen
        seen |= layer
    return layer - parents.keys() == {ancestor}


def common_ancestor(repository: Repository, commits: Sequence[str]) -> str | None:
    return commits[0] if len(commits) == 1 else next(iter(_merge_base(repository, "--octopus", *commits)), None)


def merge_bases(repository: Repository, one: str, other: str, env: Mapping[str, str] | None = None) -> list[str]:
    """There are several where each side has merged some of the other."""
    return _merge_base(repository, "--all", one, other, env=env)


def _merge_base(repository: Repository, *arguments: str, env: Mapping[str, str] | None = None) -> list[str]:
    try:
        return run_git(repository.root, "merge-base", *arguments, env=env).decode().split()
    except GitFailed as failure:
        # Where there is none, git fails without a word.
        if str(failure):
            raise
        return []


def merge(repository: Repository, ours: str, theirs: str, env: Mapping[str, str] | None = None) -> Merged:
    """Merge as `git merge` would, renames included, touching neither the checkout nor a branch.

    A file that is new in a folder which the other side has moved stays where it was put.
    """
    options = ("--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories", "-z")
    try:
        output = run_git(
            repository.root, "-c", "merge.directoryRenames=false", "merge-tree", *options, ours, theirs, env=env
        )
        clean = True
    except GitFailed as failure:
        if not failure.output:
            raise
        output, clean = failure.output, False
    tree, *paths = (part.decode(errors="replace") for part in output.split(b"\0") if part)
    # Git names a file that is in a folder's way after the commit that it came from.
    paths = [re.sub(f"~({ours}|{theirs})$", "", path) for path in paths]
    return Merged(tree, paths or ([] if clean else ["/"]))
