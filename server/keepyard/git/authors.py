"""What git's own history says about who wrote what."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime

from keepyard.git.command import run_git
from keepyard.git.repository import Repository

_ABSENT = "0" * 40


@dataclass(frozen=True, slots=True)
class Authored:
    commit: str
    at: datetime
    files: list[tuple[str, str | None, str | None]]
    """Each path, with its blob before and after."""


def commits_by(repository: Repository, author: str, head: str, since: str | None) -> Iterator[Authored]:
    """The commits after `since` that name `author`, oldest first."""
    shape = ("--raw", "--root", "--no-abbrev", "--no-renames", "--no-show-signature", "-z", "--format=%H %at")
    scope = ("--reverse", "--topo-order", "--no-merges", "--no-mailmap", f"--author=^{author} <", head)
    known = [f"^{since}"] if since and repository.has(since) else []
    fields = iter(run_git(repository.root, "log", *shape, *scope, *known, "--").split(b"\0"))
    current = None
    for field in fields:
        parts = field.decode().split()
        if current and parts and parts[0].startswith(":"):
            before, after = (None if blob == _ABSENT else blob for blob in parts[2:4])
            current.files.append((os.fsdecode(next(fields)), before, after))
        elif parts:
            if current:
                yield current
            current = Authored(parts[0], datetime.fromtimestamp(min(int(parts[1]), 1 << 37), UTC), [])
    if current:
        yield current
