"""Runs one program within limits on time, memory, processes and output. It isolates nothing: `bubblewrap` does."""

import math
import os
import selectors
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from keepyard.errors import size_text

ENVIRONMENT = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": "/tmp", "LANG": "C.UTF-8", "TZ": "UTC"}
"""All that a child gets unless its caller adds more. The server's own variables hold secrets."""

_WATCH_SECONDS = 0.05
_STDERR_KEPT = 8 << 10
_OWN_PROCESSES = 4
"""Bubblewrap's, which are not the program's doing."""
_PAGE_SIZE = os.sysconf("SC_PAGE_SIZE")

Exceeded = Literal["time", "memory", "processes", "output"]


@dataclass(frozen=True, slots=True)
class Limits:
    seconds: float = 10
    memory: int = 512 << 20
    """Bytes for each process, which the kernel enforces, and for all together, which is watched."""
    processes: int = 64
    """In the sandbox, threads count too."""
    output: int = 1 << 20
    """Bytes on standard output and standard error together."""
    file_size: int = 64 << 20
    """The largest file that it may write, and the size of the sandbox's `/tmp`."""


@dataclass(frozen=True, slots=True)
class Finished:
    status: int
    stdout: bytes
    stderr: bytes
    """Only its end."""
    limits: Limits
    exceeded: Exceeded | None = None

    @property
    def failure(self) -> str | None:
        """What went wrong, worded to follow the program's name. None if it succeeded."""
        if self.exceeded:
            return {
                "time": f"ran longer than its limit of {self.limits.seconds:g} seconds",
                "memory": f"used more than its limit of {size_text(self.limits.memory)} of memory",
                "processes": f"started more than its limit of {self.limits.processes} processes",
                "output": f"printed more than its limit of {size_text(self.limits.output)}",
            }[self.exceeded]
        return f"ended with status {self.status}" if self.status else None


def run_limited(
    command: Sequence[str],
    limits: Limits,
    *,
    stdin: bytes = b"",
    cwd: Path | None = None,
    environment: Mapping[str, str] | None = None,
    pass_fds: Sequence[int] = (),
) -> Finished:
    """Run `command` to its end or to a limit, then end its process group. No argument is read by a shell."""
    # A shell sets the limits because `preexec_fn` can deadlock in a process that has threads.
    ceilings = {
        "c": 0,
        "d": limits.memory >> 10,
        "f": math.ceil(limits.file_size / 512),
        "t": math.ceil(limits.seconds * (os.cpu_count() or 1)) + 1,
    }
    # Lowering cannot fail, so an error means that the server already has a tighter limit.
    prelude = "".join(f"ulimit -{flag} {value} 2>/dev/null; " for flag, value in ceilings.items())
    with subprocess.Popen(
        ["/bin/sh", "-c", prelude + 'exec "$@"', "sh", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=cwd or "/",
        env=ENVIRONMENT | dict(environment or {}),
        start_new_session=True,
        pass_fds=pass_fds,
    ) as process:
        try:
            stdout, stderr, exceeded = _converse(process, stdin, limits)
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
    return Finished(process.returncode, stdout, stderr[-_STDERR_KEPT:], limits, exceeded)


def _converse(process: "subprocess.Popen[bytes]", stdin: bytes, limits: Limits) -> tuple[bytes, bytes, Exceeded | None]:
    assert process.stdin and process.stdout and process.stderr
    out, err, unsent = bytearray(), bytearray(), memoryview(stdin)
    started = watched = time.monotonic()
    exceeded: Exceeded | None = None
    with selectors.DefaultSelector() as selector:
        os.set_blocking(process.stdin.fileno(), False)
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ, out)
        selector.register(process.stderr, selectors.EVENT_READ, err)
        while not exceeded:
            ended = process.poll() is not None
            # Once it has ended, take what is in the pipes, and do not wait for children that still hold them.
            ready = selector.select(0 if ended else _WATCH_SECONDS if selector.get_map() else 0.001)
            if ended and not ready:
                break
            for key, _ in ready:
                if key.data is None:
                    if not (unsent := _feed(key.fd, unsent)):
                        selector.unregister(process.stdin)
                        process.stdin.close()
                elif chunk := os.read(key.fd, 1 << 16):
                    key.data.extend(chunk)
                else:
                    selector.unregister(key.fileobj)
            now = time.monotonic()
            if len(out) + len(err) > limits.output:
                exceeded = "output"
            elif now - started > limits.seconds:
                exceeded = "time"
            elif now - watched > _WATCH_SECONDS:
                watched, exceeded = now, _overgrown(process.pid, limits)
    return bytes(out[: limits.output]), bytes(err), exceeded


def _feed(descriptor: int, unsent: memoryview) -> memoryview:
    try:
        return unsent[os.write(descriptor, unsent[: 1 << 16]) :]
    except BlockingIOError:
        return unsent
    except BrokenPipeError:
        return unsent[:0]


def _overgrown(root: int, limits: Limits) -> Exceeded | None:
    """Measure a process with all its descendants, which no resource limit does. Without `/proc` it finds nothing."""
    pending, count, resident = [root], 0, 0
    while pending:
        folder = Path("/proc", str(pending.pop()))
        count += 1
        if count > limits.processes + _OWN_PROCESSES:
            return "processes"
        with suppress(OSError):
            resident += int((folder / "statm").read_text().split()[1]) * _PAGE_SIZE
            for thread in (folder / "task").iterdir():
                pending += map(int, (thread / "children").read_text().split())
    return "memory" if resident > limits.memory else None
