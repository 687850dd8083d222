"""Makes a vault's repository: empty, as a copy of another, or from a folder of files."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import urlsplit

from pygit2.branches import Branches

from keepyard.errors import Invalid
from keepyard.git import ignoring
from keepyard.git.command import GitFailed, git_command, git_environment, git_list, needing_git, run_git
from keepyard.git.repository import Authorship, Repository
from keepyard.git.trees import EXECUTABLE, FILE

MAIN = "refs/heads/main"
_SETTINGS = {"core.logAllRefUpdates": "false", "core.autocrlf": "false", "core.symlinks": "false", "gc.auto": "0"}
_URL = re.compile(r"[a-z][a-z0-9+]*://|[\w.-]+@[\w.-]+:")


def is_git_url(source: str) -> bool:
    return bool(_URL.match(source))


def initialise(root: Path) -> None:
    root.mkdir(mode=0o700, exist_ok=True)
    run_git(root, "init", "--quiet", "--template=", "--initial-branch=main")
    _configure(root)


def clone(source: str, root: Path) -> None:
    """Copy every branch and tag of `source`, with its default branch as `main`. No file is checked out.

    This runs with the operator's own git configuration, for the sake of their credential helpers.
    """
    root.mkdir(mode=0o700)
    command = ["clone", "--bare", "--no-local", "--template=", "--quiet"]
    with needing_git():
        done = subprocess.run(
            git_command(*command, "--", source, str(root / ".git")),
            stderr=subprocess.PIPE,
            env={name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")},
        )
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().partition("\n")[0]
        if is_git_url(source) and (password := urlsplit(source).password):
            reason = reason.replace(password, "…")
        raise Invalid(f"Git could not clone that repository ({reason}).", "Check that `git clone` works on it.")
    run_git(root, "config", "core.bare", "false")
    run_git(root, "config", "--remove-section", "remote.origin")
    _configure(root)
    repository = Repository(root)
    if repository.branch() != MAIN:
        _make_main(repository)


def _make_main(repository: Repository) -> None:
    branches, head, default = Branches(repository.raw).local, repository.head(), repository.branch()
    if head is None and "main" not in branches and (names := sorted(branches)):
        # The source's HEAD names a branch that it does not have.
        default = f"refs/heads/{'master' if 'master' in names else names[0]}"
        head = str(repository.references[default].target)
    if head:
        if "main" in branches:
            run_git(repository.root, "branch", "--move", "main", f"main-{str(branches['main'].target)[:7]}")
        run_git(repository.root, "update-ref", MAIN, head)
    run_git(repository.root, "symbolic-ref", "HEAD", MAIN)
    if head and default:
        run_git(repository.root, "update-ref", "-d", default)


def _configure(root: Path) -> None:
    for name, value in _SETTINGS.items():
        run_git(root, "config", name, value)
    info = root / ".git" / "info"
    info.mkdir(exist_ok=True)
    # This outranks any .gitattributes, so the checkout always has the bytes of the commit.
    (info / "attributes").write_text("* -text -eol -ident -filter -working-tree-encoding\n")
    ignoring.exclude(root / ".git")


def check_out(root: Path) -> None:
    """Write the branch's files into an empty checkout. A symbolic link becomes a plain file holding its target."""
    if Repository(root).head():
        run_git(root, "read-tree", "--reset", "-u", "HEAD")


def restore(root: Path, paths: list[str]) -> None:
    """Write these files as git's index has them."""
    if paths:
        listing = b"".join(os.fsencode(path) + b"\0" for path in paths)
        run_git(root, "checkout-index", "--force", "--index", "-z", "--stdin", stdin=listing)


def working_files(source: Path) -> tuple[list[str], list[str]]:
    """The files of someone's git checkout that are tracked or new, and those that it ignores."""
    trusting = ("-c", f"safe.directory={source}", "ls-files", "--others", "--exclude-standard")
    return list(dict.fromkeys(git_list(source, *trusting, "--cached"))), git_list(source, *trusting, "--ignored")


def new_files(root: Path) -> list[str]:
    """The files that git neither tracks nor ignores."""
    return git_list(root, "ls-files", "--others", "--exclude-standard")


def commit_files(root: Path, paths: Iterable[str], by: Authorship, message: str) -> None:
    """Commit these paths as they now are in the checkout, absent ones as deletions, straight into one pack."""
    parent = Repository(root).head()
    command = git_command("-C", str(root), "-c", "fastimport.unpackLimit=0", "fast-import", "--quiet", "--done")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=git_environment(root)) as git:
        assert git.stdin and git.stderr
        stream, when, text = git.stdin, f"<{by.email}> {int(by.at.timestamp())} +0000", message.encode()
        try:
            stream.write(f"commit {MAIN}\nauthor {by.author} {when}\ncommitter {by.committer} {when}\n".encode())
            stream.write(b"data %d\n%s\n%s" % (len(text), text, f"from {parent}\n".encode() if parent else b""))
            for path in paths:
                name = b'"%s"' % re.sub(rb'["\\\x00-\x1f]', lambda byte: b"\\%03o" % byte[0][0], os.fsencode(path))
                if not (root / path).is_file():
                    stream.write(b"D %s\n" % name)
                    continue
                with open(root / path, "rb") as file:
                    status = os.fstat(file.fileno())
                    mode = EXECUTABLE if status.st_mode & 0o100 else FILE
                    stream.write(b"M %o inline %s\ndata %d\n" % (mode, name, status.st_size))
                    shutil.copyfileobj(file, stream)
            stream.write(b"\ndone\n")
            stream.close()
        except BrokenPipeError:
            pass
        complaint = git.stderr.read().decode(errors="replace")
    if git.returncode:
        raise GitFailed(complaint.strip())
