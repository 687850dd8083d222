"""A real Postgres, on a Unix socket in a temporary folder."""

import glob
import itertools
import os
import pwd
import shutil
import subprocess
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from support.programs import TOOLS, missing, scratch_folder


def postgres_programs():
    """The folder of the Postgres that `.ci/install` fetched, or else of the system's."""
    debian = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))
    found = shutil.which("initdb", path=TOOLS) or shutil.which("initdb")
    return Path(found or (debian[-1] if debian else missing("Postgres (initdb)"))).resolve().parent


@cache
def _owner():
    """Postgres refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    users = {user.pw_name: user for user in pwd.getpwall()}
    user = users.get("postgres") or users["nobody"]
    return {"user": user.pw_uid, "group": user.pw_gid}


@cache
def _launcher(programs):
    """What starts these programs as their owner.

    In a clone that is closed to that user, as one under /root is, it keeps the least capability that opens the way.
    """
    if not (owner := _owner()):
        return []
    plain = ["setpriv", f"--reuid={owner['user']}", f"--regid={owner['group']}", "--clear-groups"]
    capable = [
        [*plain, "--securebits=+no_setuid_fixup", f"--inh-caps=+{name}", f"--ambient-caps=+{name}"]
        for name in ("dac_read_search", "dac_override")
    ]
    for launcher in (plain, *capable):
        if subprocess.run([*launcher, "test", "-x", programs / "postgres"], capture_output=True).returncode == 0:
            return launcher
    return missing(f"{programs} to be readable by users other than root")


class Postgres:
    def __init__(self, *, durable=False, clients=None):
        """With `clients`, a range of addresses in a private network namespace, it listens on TCP too."""
        self.programs = postgres_programs()
        self.folder = scratch_folder("keepyard-pg-", durable=durable)
        self.durable = durable
        self.owner = _owner()
        if self.owner:
            shutil.chown(self.folder, **self.owner)
        self.numbers = itertools.count()
        self._run("initdb", "-U", "postgres", "--auth=trust", "--no-sync", "--encoding=UTF8", "--locale=C")
        self.addresses = "0.0.0.0" if clients else ""
        if clients:
            with open(self.folder / "data" / "pg_hba.conf", "a") as rules:
                rules.write(f"host all postgres {clients} trust\n")
        self.start()

    def _run(self, program, *arguments):
        command = [*_launcher(self.programs), self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder)

    def start(self):
        options = f"-k {self.folder} -c listen_addresses={self.addresses}"
        if not self.durable:
            options += " -c fsync=off -c autovacuum=off -c max_wal_size=64MB -c shared_buffers=32MB"
        self._run("pg_ctl", "start", "-w", "-l", self.folder / "log", "-o", options)

    def stop(self):
        self._run("pg_ctl", "stop", "-m", "fast")

    def new_database(self, *, like=None):
        """An empty database's URL, or that of a copy of the database at the URL `like`."""
        name = f"test{next(self.numbers)}"
        with psycopg.connect(host=str(self.folder), user="postgres", autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} TEMPLATE {urlsplit(like).path[1:] if like else 'template1'}")
        return f"postgresql://postgres@/{name}?host={self.folder}"

    def close(self):
        if (self.folder / "data" / "postmaster.pid").exists():
            self.stop()
        shutil.rmtree(self.folder)
