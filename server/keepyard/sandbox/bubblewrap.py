"""Runs a program where it sees the system's programs, what it was given, and nothing else: no network, no server."""

import os
import shutil
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from keepyard.sandbox import seccomp
from keepyard.sandbox.diagnosis import Problem, diagnose
from keepyard.sandbox.process import ENVIRONMENT, Finished, Limits, run_limited
from keepyard.settings import Settings

_NOBODY = 65534
_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_SYSTEM_CONFIGURATION = ("/etc/alternatives", "/etc/ld.so.cache", "/etc/fonts")
_RETRY_SECONDS = 60
_OPEN_FILES = 256
_OWN_CODE = str(Path(__file__).parents[2])

PYTHON_ENVIRONMENT = {"PYTHONPATH": _OWN_CODE}
"""For a child that imports Keepyard, wherever this copy of it is installed."""


@dataclass(frozen=True, slots=True)
class Mount:
    """A file or folder to show inside. What is read-only must be readable by anyone, though its parent need not be."""

    source: Path
    target: str
    writable: bool = False


def python_mounts() -> list[Mount]:
    """What `sys.executable` needs in order to import Keepyard and its libraries inside the sandbox."""
    folders = {sys.prefix, sys.base_prefix, _OWN_CODE}
    return [Mount(Path(folder), folder) for folder in sorted(folders) if not Path(folder).is_relative_to("/usr")]


class Sandbox:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._verdict: tuple[Problem | None, float] | None = None

    def problem(self) -> Problem | None:
        """Why nothing can run here, found by trying. None if the sandbox works."""
        if self._verdict is None or (self._verdict[0] and time.monotonic() - self._verdict[1] > _RETRY_SECONDS):
            self._verdict = self._probe(), time.monotonic()
        return self._verdict[0]

    def run(
        self,
        command: Sequence[str],
        limits: Limits,
        *,
        stdin: bytes = b"",
        mounts: Sequence[Mount] = (),
        cwd: str = "/tmp",
        environment: Mapping[str, str] | None = None,
    ) -> Finished:
        """Nothing that it starts outlives it. Raises Unavailable, having run nothing, if the sandbox does not work."""
        if problem := self.problem():
            raise problem.refusal("This program")
        return self._run(command, limits, stdin, mounts, cwd, environment or {})

    def _probe(self) -> Problem | None:
        if not shutil.which(self._settings.bubblewrap):
            detail = f"No program {self._settings.bubblewrap} was found."
            return Problem("bubblewrap is not installed", "install bubblewrap 0.8 or newer", detail)
        needed = ["prlimit", "setpriv"] if os.geteuid() == 0 else ["prlimit"]
        if absent := [name for name in needed if not shutil.which(name, path=ENVIRONMENT["PATH"])]:
            return Problem(f"{absent[0]} is not installed", "install util-linux")
        done = self._run(["true"], Limits(seconds=30), b"", (), "/", {})
        said = " ".join(done.stderr.decode(errors="replace").split())[:300]
        return diagnose(done.failure, said) if done.failure else None

    def _run(
        self,
        command: Sequence[str],
        limits: Limits,
        stdin: bytes,
        mounts: Sequence[Mount],
        cwd: str,
        environment: Mapping[str, str],
    ) -> Finished:
        program = shutil.which(self._settings.bubblewrap) or self._settings.bubblewrap
        launcher, mounts = _leaving_root(program, mounts) if os.geteuid() == 0 else ([], mounts)
        options = ["--unshare-all", "--unshare-user", "--disable-userns", "--die-with-parent", "--new-session"]
        options += ["--cap-drop", "ALL", "--uid", str(_NOBODY), "--gid", str(_NOBODY), "--hostname", "sandbox"]
        options += [*self._file_system(mounts, limits), "--chdir", cwd]
        # Set inside, the limit counts this sandbox's processes alone, rather than all of the server's user.
        bounded = ["prlimit", f"--nproc={limits.processes}", f"--nofile={_OPEN_FILES}", "--", *command]
        with ExitStack() as stack:
            descriptors = []
            if rules := seccomp.program():
                descriptors.append(_pipe_of(rules))
                stack.callback(os.close, descriptors[0])
                options += ["--seccomp", str(descriptors[0])]
            whole = [*launcher, program, *options, "--", *bounded]
            return run_limited(whole, limits, stdin=stdin, environment=environment, pass_fds=descriptors)

    def _file_system(self, mounts: Sequence[Mount], limits: Limits) -> Iterator[str]:
        for path in _SYSTEM:
            yield from ("--symlink", os.readlink(path), path) if os.path.islink(path) else ("--ro-bind-try", path, path)
        for path in _SYSTEM_CONFIGURATION:
            yield from ("--ro-bind-try", path, path)
        yield from ("--proc", "/proc", "--dev", "/dev", "--size", str(limits.file_size), "--tmpfs", "/tmp")
        for mount in mounts:
            yield from ("--bind" if mount.writable else "--ro-bind", str(mount.source), mount.target)
        # Some systems keep data under /usr, and a data folder may sit beside the code that `python_mounts` shows.
        shown = [*_SYSTEM, *(mount.target for mount in mounts if os.path.isdir(mount.target))]
        hidden: list[Path] = []
        for private in sorted({self._settings.data.resolve(), self._settings.cache_folder.resolve()}):
            if private.is_dir() and any(map(private.is_relative_to, shown)):
                if not any(map(private.is_relative_to, hidden)):
                    yield from ("--tmpfs", str(private), "--remount-ro", str(private))
                hidden.append(private)
        # Both are in memory and have no size, so a program could fill them.
        yield from ("--remount-ro", "/dev", "--remount-ro", "/")


def _leaving_root(program: str, mounts: Sequence[Mount]) -> tuple[list[str], list[Mount]]:
    """Root is exempt from the limit on processes, so a server that runs as root starts the sandbox as nobody.

    Nobody cannot enter the data folder, so an outer bubblewrap first shows each mount at a path that it can reach.
    """
    launcher = [program, "--die-with-parent", "--dev-bind", "/", "/", "--tmpfs", "/tmp"]
    moved = [replace(mount, source=Path(f"/tmp/{number}")) for number, mount in enumerate(mounts)]
    for mount, reachable in zip(mounts, moved, strict=True):
        launcher += ["--bind", str(mount.source), str(reachable.source)]
        for path in (mount.source, *mount.source.rglob("*")) if mount.writable else ():
            os.chown(path, _NOBODY, _NOBODY, follow_symlinks=False)
    launcher += ["--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID", "--"]
    return [
        *launcher,
        "setpriv",
        f"--reuid={_NOBODY}",
        f"--regid={_NOBODY}",
        "--clear-groups",
        "--inh-caps=-all",
    ], moved


def _pipe_of(data: bytes) -> int:
    reading, writing = os.pipe()
    os.write(writing, data)
    os.close(writing)
    return reading
