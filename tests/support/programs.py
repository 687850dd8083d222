"""Programs that some tests need."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
TOOLS = ROOT / ".tools" / "bin"
"""Where `.ci/run` puts the programs that it installs itself."""


def missing(what):
    """Skip the test, naming what it needs. In CI that is a failure."""
    message = f"needs {what}"
    if os.environ.get("CI"):
        pytest.fail(message)
    pytest.skip(message)


def need(program):
    return shutil.which(program) or shutil.which(program, path=TOOLS) or missing(f"the program {program}")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(condition, seconds=60):
    """Wait for something that happens in the background. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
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
