"""Reads where a repository's branch is without opening it, for work that looks at every vault."""

from contextlib import suppress
from pathlib import Path

from keepyard.git.repository import Repository


def head_at(root: Path) -> str | None:
    """None before the first commit, and for a folder that is gone."""
    git_dir = root / ".git"
    with suppress(OSError, UnicodeDecodeError):
        branch = (git_dir / "HEAD").read_text().strip().removeprefix("ref: ")
        if branch.startswith("refs/") and (git_dir / branch).exists():
            return (git_dir / branch).read_text().strip()
        if branch.startswith("refs/") and not (git_dir / "packed-refs").exists():
            return None
    return Repository(root).head() if git_dir.exists() else None
