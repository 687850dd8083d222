"""Running servers, and clients of their REST and MCP surfaces."""

import asyncio
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

import httpx2
import uvicorn
from mcp import Client
from mcp.client.streamable_http import streamable_http_client
from mcp.types import Implementation

from keepyard.app import create_app
from keepyard.cli.serve import SOCKETS
from keepyard.http.queueing import Queue
from support.programs import eventually


class Server:
    url = ""

    def __init__(self):
        self.cleanup = ExitStack()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.cleanup.close()
        self.stop()

    def http(self, client=None):
        """An HTTP client with the token of `client`, which may be a secret or a `support.yard.Client`."""
        return self.cleanup.enter_context(httpx2.Client(base_url=self.url, **_http_options(client)))

    @asynccontextmanager
    async def mcp(self, client, path="/mcp", mode="auto"):
        """A session of the official Python client. The mode `legacy` uses the older protocol's handshake."""
        async with httpx2.AsyncClient(**_http_options(client)) as http:
            transport = streamable_http_client(self.url + path, http_client=http)
            async with Client(
                transport, mode=mode, client_info=Implementation(name="test client", version="1")
            ) as session:
                yield session

    def tool(self, client, name, /, **arguments):
        """One MCP call by the official client. Returns the JSON of its first block, which may be an error body."""

        async def once():
            async with self.mcp(client) as session:
                return first_block(await session.call_tool(name, arguments))

        return asyncio.run(once())


def _http_options(client):
    secret = getattr(client, "secret", client)
    # Nothing here speaks TLS, and loading the system's certificates is slow.
    return {
        "headers": {"Authorization": f"Bearer {secret}"} if secret else {},
        "timeout": 120,
        "trust_env": False,
        "verify": False,
    }


def first_block(result):
    return json.loads(result.content[0].text)


class ThreadServer(Server):
    def __init__(self, settings, wiring, clock):
        super().__init__()
        listener = socket.create_server(("127.0.0.1", settings.port if "port" in settings.model_fields_set else 0))
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{port}"
        app = self.app = create_app(settings.model_copy(update={"port": port}), wiring, clock)
        self.server = uvicorn.Server(uvicorn.Config(app, lifespan="on", log_config=None, access_log=False, **SOCKETS))
        self.thread = threading.Thread(target=self.server.run, args=([listener],), daemon=True)
        self.thread.start()
        eventually(lambda: self.server.started or not self.thread.is_alive())
        assert self.server.started

    @property
    def queue(self):
        return self.app._services.part(Queue)

    def stop(self):
        self.server.should_exit = True
        self.thread.join(60)


class ProcessServer(Server):
    def __init__(self, environment, folder, *arguments, program=(sys.executable, "-m", "keepyard")):
        super().__init__()
        descriptor, name = tempfile.mkstemp(".log", "serve-", folder)
        self.log, self.killed = Path(name), False
        port = [] if "--port" in arguments else ["--port", "0"]
        self.process = subprocess.Popen(
            [*program, "serve", *port, *map(str, arguments)],
            env=environment,
            cwd=folder,
            stdout=descriptor,
            stderr=descriptor,
            start_new_session=True,
        )
        os.close(descriptor)
        try:
            self.url = eventually(self._listening)
            assert self.http().get("/healthz").status_code == 200
        except BaseException:
            self.kill()
            raise

    @property
    def output(self):
        return self.log.read_text()

    def _listening(self):
        assert self.process.poll() is None, self.output
        return (found := re.search(r"Listening on (\S+)\n", self.output)) and found[1]

    def is_listening(self):
        with suppress(OSError), socket.create_connection(("127.0.0.1", int(self.url.rpartition(":")[2]))):
            return True
        return False

    def kill(self):
        """End it and its workers at once, as a crash would."""
        if self.killed:
            return
        self.killed = True
        # An init such as tini gives its child a process group of its own, but the child stays in the session.
        for pid in [self.process.pid, *(int(each.name) for each in Path("/proc").glob("[0-9]*"))]:
            with suppress(ProcessLookupError, PermissionError):
                if pid == self.process.pid or os.getsid(pid) == self.process.pid:
                    os.killpg(os.getpgid(pid), signal.SIGKILL)
        self.process.wait()

    def stop(self):
        if self.process.poll() is None:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(40)
            self.kill()
