"""Answers clones and fetches with `git upload-pack`."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from keepyard.git.command import git_command, git_environment, git_missing, run_git

_OPTIONS = (
    "uploadpack.hideRefs=refs",
    "uploadpack.hideRefs=!refs/heads",
    "uploadpack.hideRefs=!refs/tags",
    "uploadpack.allowFilter=true",
    "pack.threads=1",
    "pack.windowMemory=32m",
)
_UPLOAD = (*(part for option in _OPTIONS for part in ("-c", option)), "upload-pack", "--stateless-rpc")


def advertisement(root: Path, version: int) -> bytes:
    return run_git(root, *_UPLOAD, "--advertise-refs", ".", env={"GIT_PROTOCOL": f"version={version}"})


def upload(root: Path, version: int, request: bytes) -> Iterator[bytes]:
    """Git's reply, in pieces. Closing the iterator ends the program."""
    with tempfile.TemporaryFile() as stdin:
        stdin.write(request)
        stdin.seek(0)
        try:
            git = subprocess.Popen(
                git_command("-C", str(root), *_UPLOAD, "."),
                bufsize=0,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=git_environment(root, {"GIT_PROTOCOL": f"version={version}"}),
            )
        except FileNotFoundError:
            raise git_missing() from None
    with git:
        assert git.stdout
        try:
            while piece := git.stdout.read(1 << 18):
                yield piece
        finally:
            git.terminate()
