"""Programs that some tests need."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools" / "bin"
"""Where `.ci/install` puts the programs that it installs itself."""
_MEMORY = Path("/dev/shm")


def missing(what):
    """Skip the test, naming what it needs. In CI that is a failure."""
    message = f"needs {what}"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)


def need(program):
    return shutil.which(program, path=TOOLS) or shutil.which(program) or missing(f"the program {program}")


def scratch_folder(prefix, *, durable):
    """A new folder for a server's files. Unless they must be durable, it is in memory where there is room."""
    in_memory = not durable and _MEMORY.is_dir() and shutil.disk_usage(_MEMORY).free > 4 << 30
    return Path(tempfile.mkdtemp(prefix=prefix, dir=_MEMORY if in_memory else None))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60):
    """Wait for something that happens in the background. The limit only keeps a broken test from hanging."""
    started = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - started
        assert waited < seconds, "it never happened"
        time.sleep(min(0.01 + waited / 10, 0.25))
    return value


def git(folder, *arguments, check=True):
    """Run stock git as a person would, and return what it printed."""
    person = ["-c", "user.name=Someone", "-c", "user.email=someone@example.org"]
    environment = os.environ | {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_TERMINAL_PROMPT": "0"}
    done = subprocess.run(
        ["git", *person, *map(str, arguments)], cwd=folder, capture_output=True, text=True, env=environment
    )
    assert not (check and done.returncode), done.stderr
    return (done.stdout if check else done.stdout + done.stderr).strip()
