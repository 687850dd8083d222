"""An installation in a temporary folder, and callers of its operations."""

import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from dataclasses import replace

from keepyard.access.caller import Caller, new_request_id
from keepyard.access.credentials import authenticate
from keepyard.db.engine import Database
from keepyard.durable import private_folder
from keepyard.errors import KeepyardError, NotFound
from keepyard.operations.common.call import call
from keepyard.operations.common.operation import catalogue
from keepyard.operations.common.services import Context, Services, utc_now
from keepyard.settings import load_settings
from keepyard.wiring import WIRING
from support.servers import ProcessServer, ThreadServer


class Client:
    """Calls operations by name, as any adapter does, and returns their wire form."""

    def __init__(self, yard, secret=None, channel="rest"):
        self.yard, self.secret, self.channel = yard, secret, channel

    @property
    def context(self):
        services = self.yard.services
        if self.secret is None:
            return Context(services, Caller.shell())
        caller = authenticate(services.database, self.secret, services.clock(), self.channel, new_request_id())
        return Context(services, replace(caller, client="tests"))

    def __call__(self, operation, /, **arguments):
        return call(self.context, catalogue(self.yard.wiring)[operation], arguments).wire()

    def refused(self, operation, /, **arguments):
        """The error body of a call that must fail."""
        try:
            result = self(operation, **arguments)
        except KeepyardError as error:
            assert str(self.yard.data) not in str(error)
            return error.body()
        raise AssertionError(f"{operation} succeeded: {result}")

    def items(self, operation, /, **arguments):
        return self(operation, **arguments)["items"]

    def put(self, path, content, **arguments):
        """Create or replace a note, reading it first."""
        try:
            base = self("read_note", path=path, vault=arguments.get("vault"))["hash"]
        except NotFound:
            base = None
        return self("write_note", path=path, content=content, baseHash=base, **arguments)

    def text(self, path, **arguments):
        return self("read_note", path=path, **arguments)["content"]


class Yard:
    def __init__(self, folder, database_url=None):
        self.folder, self.data = folder, folder / "data"
        self.variables = {"KEEPYARD_DATA": str(self.data), "KEEPYARD_LOG_LEVEL": "warning"}
        self.variables["KEEPYARD_CONFIG"] = os.devnull
        self.wiring = WIRING
        """Replace it before the first call. Other processes keep the real one."""
        self.clock = utc_now
        """Replace it to travel in time. Servers in other processes keep the real one."""
        self.blank_records = None
        """A SQLite file that is already migrated, to start from a copy of."""
        self.shell = Client(self)
        self.cleanup = ExitStack()
        self._services = None
        self._users = set()
        if database_url:
            self.configure(database_url=database_url)

    def configure(self, **settings):
        """Change settings, by their names, and reopen as after a restart."""
        self.variables |= {f"KEEPYARD_{name.upper()}": str(value) for name, value in settings.items()}
        if self._services:
            self._services.close()
        self._services = None

    @property
    def settings(self):
        return load_settings(environ=self.variables)

    @property
    def services(self):
        if self._services is None:
            settings = self.settings
            if self.blank_records and (file := Database.file_of(settings)) and not file.parent.exists():
                shutil.copy(self.blank_records, private_folder(file.parent) / file.name)
            self._services = Services(settings, self.wiring, lambda: self.clock())
        return self._services

    @property
    def environment(self):
        return {name: value for name, value in os.environ.items() if not name.startswith("KEEPYARD_")} | self.variables

    def user(self, name, **options):
        if name not in self._users:
            self.shell("add_user", name=name, **options)
            self._users.add(name)

    def agent(self, user="alice", channel="rest", **options):
        """A new token for `user`, who is added if need be. Options are those of create_token."""
        self.user(user)
        return Client(self, self.shell("create_token", user=user, **options)["token"], channel)

    def human(self, user="alice", **options):
        return self.agent(user, human=True, **options)

    def storage(self, vault="alice/personal"):
        return self.shell.context.vault(vault).storage

    def checkout(self, vault="alice/personal"):
        return self.storage(vault).checkout.root

    def folder_of(self, files, name="source"):
        root = self.folder / name
        root.mkdir(exist_ok=True)
        for path, content in files.items():
            (root / path).parent.mkdir(parents=True, exist_ok=True)
            (root / path).write_bytes(content if isinstance(content, bytes) else content.encode())
        return root

    def imported(self, files, vault="alice/imported", **options):
        """An agent whose default vault was imported from these files."""
        owner, name = vault.split("/")
        self.user(owner)
        self.shell("create_vault", name=vault, source=str(self.folder_of(files, f"{owner}-{name}")))
        return self.agent(owner, vaults=[vault], **options)

    def sql(self, statement):
        with self.services.database.write() as connection:
            result = connection.exec_driver_sql(statement)
            return [tuple(row) for row in result] if result.returns_rows else None

    def cli(self, *arguments, stdin="", check=True, program=(sys.executable, "-m", "keepyard"), wait=120):
        command = [*program, *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=self.environment, timeout=wait)
        assert "Traceback" not in done.stderr and not (check and done.returncode), done.stderr
        return done

    def serve(self):
        """A real server on a loopback port, in a thread of this process. It starts quickly."""
        return self.cleanup.enter_context(ThreadServer(self.settings, self.wiring, lambda: self.clock()))

    def serve_process(self, *arguments, **options):
        """`keepyard serve` as a process, for tests of workers, signals and output."""
        return self.cleanup.enter_context(ProcessServer(self.environment, self.folder, *arguments, **options))

    def close(self):
        self.cleanup.close()
        self.configure()
