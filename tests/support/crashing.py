"""Runs an operation in a process that dies, with no clean-up, after a named step of the gate."""

import multiprocessing
import os

from keepyard.vault import failpoints
from support.yard import Client, Yard

DIED = 70

processes = multiprocessing.get_context("forkserver")
_LIBRARIES = ["pytest", "httpx2", "uvicorn", "psycopg", "sqlalchemy.dialects.sqlite"]
# The fork server does not get this process's search path, so only installed modules can be loaded ahead.
processes.set_forkserver_preload(["keepyard.app", "keepyard.cli.root", "keepyard.wiring", *_LIBRARIES])


def crash(client, step, operation, /, **arguments):
    """Returns whether the process reached `step` and died there. `operation` is a name, or a function of a client."""
    yard = client.yard
    process = processes.Process(
        target=_run, args=(yard.folder, yard.variables, client.secret, step, operation, arguments)
    )
    process.start()
    process.join(120)
    assert process.exitcode in (0, DIED)
    return process.exitcode == DIED


def _run(folder, variables, secret, step, operation, arguments):
    yard = Yard(folder)
    yard.variables = variables
    failpoints.passed = lambda passed: passed == step and os._exit(DIED)
    client = Client(yard, secret)
    client(operation, **arguments) if isinstance(operation, str) else operation(client, **arguments)
