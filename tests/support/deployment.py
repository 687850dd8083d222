"""Reads compose.yaml, the Dockerfile and the Caddyfile, so that tests run what they say."""

import json
import os
import shlex
import subprocess
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import httpx2

from support.programs import ROOT, eventually, free_port, need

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


@contextmanager
def caddy(folder, *servers, port=None):
    """The Caddyfile that ships, on plain HTTP, in front of these servers. Yields its URL."""
    port = port or free_port()
    url, upstreams = f"http://127.0.0.1:{port}", " ".join(each.url.removeprefix("http://") for each in servers)
    variables = {"HOME": str(folder), "KEEPYARD_PUBLIC_URL": url, "KEEPYARD_UPSTREAMS": upstreams}
    adapt = [need("caddy"), "adapt", "--config", DEPLOY / "Caddyfile"]
    config = json.loads(subprocess.check_output(adapt, env=variables))
    (server,) = config["apps"]["http"]["servers"].values()
    server["listen"] = [f"127.0.0.1:{port}"]
    (folder / "caddy.json").write_text(json.dumps(config))

    def answering():
        with suppress(httpx2.TransportError):
            return httpx2.get(f"{url}/healthz", trust_env=False, verify=False).is_success

    with subprocess.Popen([need("caddy"), "run", "--config", folder / "caddy.json"], env=variables) as process:
        try:
            eventually(answering)
            yield url
        finally:
            process.kill()
