"""The only place where a vault's content is run."""

import json
import threading
from typing import Any

from keepyard.errors import TooLarge, quoted
from keepyard.features.agents.copies import copy_of
from keepyard.features.agents.script_approvals import Standing
from keepyard.features.agents.snapshot import Snapshot
from keepyard.operations.common.sandbox import sandbox_of
from keepyard.operations.common.services import Services
from keepyard.sandbox.bubblewrap import Mount
from keepyard.sandbox.process import Limits

_ROOT = "/agent"
_SAID = 300


class ScriptFailed(Exception):
    """Its text follows the script's name, and is fit to show."""


def run_script(snapshot: Snapshot, standing: Standing, given: Any) -> str:
    """Send `given` as JSON and return what the script printed. `standing` must be of this same snapshot."""
    services, script = snapshot.context.services, standing.script
    settings, sandbox, turns = services.settings, sandbox_of(services), services.part(_turns)
    if standing.refusal:
        raise ScriptFailed(standing.refusal)
    if problem := sandbox.problem():
        raise ScriptFailed(f"cannot run, because {problem}, so its operator should {problem.remedy}")
    limits = Limits(
        seconds=min(script.timeout, settings.max_script_seconds),
        memory=settings.max_script_memory,
        processes=settings.max_script_processes,
        output=settings.max_script_output,
    )
    if not turns.acquire(timeout=settings.lock_timeout):
        raise ScriptFailed("could not start, because too many scripts are running (max_running_scripts)")
    try:
        with copy_of(snapshot) as files:
            done = sandbox.run(
                [script.runtime, f"{_ROOT}/{script.path}"],
                limits,
                stdin=json.dumps(given, ensure_ascii=False, separators=(",", ":")).encode() + b"\n",
                mounts=[Mount(files, _ROOT)],
                cwd=_ROOT,
            )
    except TooLarge as error:
        raise ScriptFailed(f"cannot run, because {error.message.rstrip('.')}") from None
    except OSError as error:
        raise ScriptFailed(f"could not start: {error.strerror}") from None
    finally:
        turns.release()
    if done.failure:
        # Bubblewrap's own complaints name paths on the server.
        lines = [line for line in done.stderr.decode(errors="replace").splitlines() if not line.startswith("bwrap:")]
        said = " ".join(" ".join(lines).split())[-_SAID:]
        raise ScriptFailed(done.failure + (f", saying {quoted(said, _SAID)}" if said else ""))
    return done.stdout.decode(errors="replace").removeprefix("\ufeff").strip()


def _turns(services: Services) -> threading.Semaphore:
    return threading.Semaphore(services.settings.max_running_scripts)
