"""Makes a person's own folder usable as a vault, where it is."""

from pathlib import Path

from keepyard.errors import Invalid
from keepyard.git import setup
from keepyard.git.command import GitFailed, run_git
from keepyard.git.repository import Authorship, Repository
from keepyard.paths import is_unicode


def adopt(root: Path, by: Authorship, message: str, max_file_size: int) -> None:
    """A repository keeps its branch, history and configuration. Any other folder becomes one, with its files."""
    if (root / ".git").exists():
        _check(root)
        return setup.exclude_device_files(root / ".git")
    setup.initialise(root)
    paths = [
        path
        for path in setup.working_files(root)[0]
        if is_unicode(path) and not (file := root / path).is_symlink() and file.is_file()
        if file.stat().st_size <= max_file_size
    ]
    setup.commit_files(root, paths, by, message)


def _check(root: Path) -> None:
    remedy = "Serve an ordinary clone of it instead."
    if not (root / ".git").is_dir():
        raise Invalid(f"{root} is a linked worktree or a submodule.", remedy)
    try:
        object_format = run_git(root, "rev-parse", "--show-object-format").strip()
    except GitFailed as failure:
        reason = str(failure).partition("\n")[0]
        raise Invalid(f"Git cannot open the repository in {root} ({reason}).", "Repair it, or move it away.") from None
    if object_format != b"sha1":
        raise Invalid(f"The repository in {root} does not use SHA-1 ids.", "Serve a copy of its files instead.")
    config = Repository(root).raw.config
    if "core.sparseCheckout" in config and config.get_bool("core.sparseCheckout"):
        raise Invalid(f"{root} is a sparse checkout, whose absent files would look deleted.", remedy)
