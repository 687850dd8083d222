"""Branches and tags, and merges between them."""

import os
from dataclasses import dataclass
from datetime import UTC, datetime

import pygit2

from keepyard.git.command import GitFailed, run_git
from keepyard.git.repository import Repository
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
    for reference in repository.raw.references.iterator():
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


def delete(repository: Repository, name: str) -> None:
    repository.raw.references.delete(name)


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


def merge(repository: Repository, ours: str, theirs: str) -> Merged:
    """Merge as `git merge` would, renames included, touching neither the checkout nor a branch."""
    options = ("--write-tree", "--name-only", "--no-messages", "--allow-unrelated-histories", "-z")
    try:
        output = run_git(repository.root, "merge-tree", *options, ours, theirs)
        clean = True
    except GitFailed as failure:
        if not failure.output:
            raise
        output, clean = failure.output, False
    tree, *paths = (part.decode(errors="replace") for part in output.split(b"\0") if part)
    # A conflict over a renamed folder belongs to no one file.
    return Merged(tree, paths or ([] if clean else ["/"]))
