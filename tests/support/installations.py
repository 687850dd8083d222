"""compose.yaml as a running installation: in containers, or as plain processes where there is no container engine."""

import configparser
import json
import os
import re
import secrets
import shutil
import ssl
import subprocess
import sys
import zipfile
from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import httpx2
import psycopg

from support.deployment import DEPLOY, compose, image
from support.postgres import Postgres
from support.programs import ROOT, eventually, free_port, need
from support.servers import ProcessServer

_AUTHORITY = "caddy/pki/authorities/local/root.crt"


class Installation(ABC):
    """What an operator does with the profile `tls`. Commands return their standard output, and must succeed."""

    url: str

    def __init__(self, folder):
        self.authority = folder / "authority.crt"

    def up(self):
        """`docker compose up -d`. It returns once Keepyard is ready behind the proxy."""

        def is_ready():
            with suppress(OSError, subprocess.CalledProcessError, httpx2.TransportError):
                self.authority.write_bytes(self._read_authority())
                return httpx2.get(f"{self.url}/readyz", verify=self.trust(), trust_env=False).status_code == 200

        self._start_all()
        eventually(is_ready, 180)

    def trust(self):
        """Trusts only Caddy's own authority, which is a new one after a wipe."""
        return ssl.create_default_context(cafile=self.authority)

    @abstractmethod
    def exec(self, *command):
        """`docker compose exec -T keepyard COMMAND`"""

    @abstractmethod
    def run(self, *arguments, stdin):
        """`docker compose run --rm -T keepyard ARGUMENTS`, which starts the databases but no server."""

    @abstractmethod
    def wipe(self):
        """`docker compose down --volumes`"""

    @abstractmethod
    def _start_all(self): ...

    @abstractmethod
    def _read_authority(self): ...


def _output(command, stdin=b"", **options):
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True, **options).stdout


class Containers(Installation):
    """It takes the ports 80, 443 and 8420."""

    url = "https://localhost"

    def __init__(self, folder, program=("docker", "compose")):
        super().__init__(folder)
        # Under a name of its own, a wipe cannot reach the volumes of a real installation.
        self._program = [*program, "--project-name", f"keepyard-test-{secrets.token_hex(4)}", "--profile", "tls"]
        self._program += ["--file", ROOT / "compose.yaml", "--env-file", os.devnull]

    def compose(self, *arguments, stdin=b""):
        variables = {name: value for name, value in os.environ.items() if not name.startswith("KEEPYARD_")}
        variables |= {"KEEPYARD_PUBLIC_URL": self.url, "KEEPYARD_SEMANTIC": "never"}
        return _output([*self._program, *arguments], stdin, env=variables)

    def exec(self, *command):
        return self.compose("exec", "-T", "keepyard", *command)

    def run(self, *arguments, stdin):
        return self.compose("run", "--rm", "-T", "keepyard", *arguments, stdin=stdin)

    def wipe(self):
        # Pytest shows these if the test fails.
        print(self.compose("logs", "--no-color").decode(errors="replace"))
        self.compose("down", "--volumes")

    def _start_all(self):
        self.compose("up", "-d")

    def _read_authority(self):
        return self.compose("exec", "-T", "caddy", "cat", f"/data/{_AUTHORITY}")


class Processes(Installation):
    """The built wheel twice, Postgres, Meilisearch and Caddy, with the commands and variables of their containers.

    Only places are changed: containers' paths become folders, and their host names become loopback.
    """

    def __init__(self, folder, wheel):
        super().__init__(folder)
        self.folder, self.site, self.cleanup = folder / "volumes", folder / "site", ExitStack()
        self.proxy_port, self.meili_port = free_port(), free_port()
        self.url = f"https://localhost:{self.proxy_port}"
        self.services = compose("--profile", "tls", KEEPYARD_PUBLIC_URL=self.url)["services"]
        programs = [self._install(wheel), DEPLOY, Path(need("meilisearch")).parent, Path(need("tini")).parent]
        self.base = {"PATH": os.pathsep.join([*map(str, programs), os.environ["PATH"]]), "HOME": str(self.folder)}

    def exec(self, *command):
        variables = self.variables("b") | {"KEEPYARD_PORT": self.replicas[1].url.rpartition(":")[2]}
        return _output(map(self._local, command), env=variables, cwd=self.folder)

    def run(self, *arguments, stdin):
        self._start_dependencies()
        return _output([*image().entry_point, *arguments], stdin, env=self.variables("b"), cwd=self.folder)

    def wipe(self):
        self.cleanup.close()
        shutil.rmtree(self.folder, ignore_errors=True)

    def variables(self, replica):
        given = image().variables | self.services["keepyard"]["environment"]
        places = {
            "KEEPYARD_HOST": "127.0.0.1",
            "KEEPYARD_CACHE": str(self.folder / f"cache-{replica}"),
            "KEEPYARD_DATABASE_URL": self.database_url,
            "KEEPYARD_MEILI_URL": f"http://127.0.0.1:{self.meili_port}",
            "KEEPYARD_SEMANTIC": "never",
            "PYTHONPATH": str(self.site),
        }
        return self.base | {name: self._local(value) for name, value in given.items()} | places

    def _start_all(self):
        self._start_dependencies()
        with ThreadPoolExecutor() as pool:
            # They start together, so on an empty database they race to migrate it and to create the admin.
            self.replicas = list(pool.map(self._replica, ("a", "b")))
        self._caddy()

    def _read_authority(self):
        return (self.folder / ".local/share" / _AUTHORITY).read_bytes()

    def _start_dependencies(self):
        if self.folder.exists():
            return
        self.folder.mkdir()
        for volume in ("secrets", "data"):
            (self.folder / volume).mkdir(0o700)
        _output(map(self._local, self.services["secrets"]["entrypoint"]), env=self.base)
        self.database_url = self._database(self.cleanup.enter_context(closing(Postgres())))
        self._meilisearch()

    def _local(self, text):
        return re.sub(r"(?<![\w/])/(secrets|data|meili_data)\b", rf"{self.folder}/\1", text.replace("$$", "$"))

    def _install(self, wheel):
        zipfile.ZipFile(wheel).extractall(self.site)
        points = configparser.ConfigParser()
        points.read(next(self.site.glob("*.dist-info/entry_points.txt")))
        module, function = points["console_scripts"]["keepyard"].split(":")
        script = self.site / "bin" / "keepyard"
        script.parent.mkdir()
        script.write_text(f"#!{sys.executable}\nimport {module}\n{module}.{function}()\n")
        script.chmod(0o755)
        return script.parent

    def _database(self, postgres):
        given = self.services["postgres"]["environment"]
        password = Path(self._local(given["POSTGRES_PASSWORD_FILE"])).read_text()
        rules = postgres.folder / "data" / "pg_hba.conf"
        rules.write_text(f"local all {given['POSTGRES_USER']} scram-sha-256\n{rules.read_text()}")
        with psycopg.connect(host=str(postgres.folder), user="postgres", autocommit=True) as connection:
            connection.execute(f"CREATE ROLE {given['POSTGRES_USER']} LOGIN PASSWORD '{password}'")
            connection.execute(f"CREATE DATABASE {given['POSTGRES_DB']} OWNER {given['POSTGRES_USER']}")
            connection.execute("SELECT pg_reload_conf()")
        url = self.services["keepyard"]["environment"]["KEEPYARD_DATABASE_URL"]
        return f"{url.replace('@postgres/', '@/')}?host={postgres.folder}"

    def _start(self, name, command, variables):
        log = self.cleanup.enter_context((self.folder / f"{name}.log").open("w"))
        process = subprocess.Popen(command, env=self.base | variables, cwd=self.folder, stdout=log, stderr=log)
        self.cleanup.callback(process.wait)
        self.cleanup.callback(process.kill)

    def _meilisearch(self):
        service = self.services["meilisearch"]
        variables = {name: self._local(value) for name, value in service["environment"].items()}
        variables["MEILI_HTTP_ADDR"] = f"127.0.0.1:{self.meili_port}"
        self._start("meilisearch", [self._local(word) for word in service["command"]], variables)

    def _replica(self, name):
        assert image().command == ["serve"]
        server = ProcessServer(self.variables(name), self.folder, program=image().entry_point)
        self.cleanup.callback(server.cleanup.close)
        self.cleanup.callback(server.kill)
        return server

    def _caddy(self):
        upstreams = " ".join(replica.url.removeprefix("http://") for replica in self.replicas)
        variables = self.services["caddy"]["environment"] | {"KEEPYARD_UPSTREAMS": upstreams}
        adapt = [need("caddy"), "adapt", "--config", DEPLOY / "Caddyfile"]
        config = json.loads(subprocess.check_output(adapt, env=self.base | variables))
        (server,) = config["apps"]["http"]["servers"].values()
        server |= {"listen": [f"127.0.0.1:{self.proxy_port}"], "automatic_https": {"disable_redirects": True}}
        (self.folder / "caddy.json").write_text(json.dumps(config))
        self._start("caddy", [need("caddy"), "run", "--config", "caddy.json"], {})
