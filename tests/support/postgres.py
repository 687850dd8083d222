"""A real Postgres, on a Unix socket in a temporary folder."""

import glob
import itertools
import os
import shutil
import subprocess
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from support.programs import missing, scratch_folder


class Postgres:
    def __init__(self, *, durable=False, clients=None):
        """With `clients`, a range of addresses in a private network namespace, it listens on TCP too."""
        debian = sorted(glob.glob("/usr/lib/postgresql/*/bin/initdb"))
        self.programs = Path(shutil.which("initdb") or (debian[-1] if debian else missing("Postgres (initdb)"))).parent
        self.folder = scratch_folder("keepyard-pg-", durable=durable)
        self.durable = durable
        # Postgres refuses to run as root.
        self.owner = {"user": "postgres", "group": "postgres"} if os.geteuid() == 0 else {}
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
        command = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(command, check=True, capture_output=True, cwd=self.folder, **self.owner)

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
