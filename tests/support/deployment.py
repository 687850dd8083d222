"""Reads compose.yaml and the Dockerfile, so that tests run what they say."""

import json
import os
import shlex
import subprocess
from types import SimpleNamespace

from support.programs import ROOT, need

DEPLOY = ROOT / "deploy"


def compose(*arguments, **variables):
    """The configuration as Compose itself validates and resolves it. No engine is needed."""
    command = [need("docker-compose"), "--env-file", os.devnull, "-f", ROOT / "compose.yaml", *arguments]
    done = subprocess.run(
        [*command, "config", "--format", "json"],
        env={"PATH": os.environ["PATH"], "HOME": os.environ.get("HOME", "/"), **variables},
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


def instructions():
    lines = (DEPLOY / "Dockerfile").read_text().replace("\\\n", " ").splitlines()
    return [tuple(line.split(None, 1)) for line in lines if line and not line.startswith("#")]


def image():
    """How the final stage starts."""
    last = dict(instructions())
    variables = dict(pair.split("=", 1) for pair in shlex.split(last["ENV"]))
    del variables["PATH"]
    return SimpleNamespace(
        variables=variables, entry_point=json.loads(last["ENTRYPOINT"]), command=json.loads(last["CMD"])
    )
