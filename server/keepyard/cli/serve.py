"""`keepyard serve`."""

import ctypes
import json
import os
import resource
import socket
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

import click

from keepyard.console import command
from keepyard.console.command import Command
from keepyard.durable import create_once, private_folder
from keepyard.errors import Invalid
from keepyard.operations.admin.first_start import FirstAdmin, create_first_admin
from keepyard.operations.common.services import Services
from keepyard.operations.hosting.bundle_check import missing_bundle
from keepyard.operations.hosting.metrics import SHARED_FOLDER
from keepyard.settings import Settings
from keepyard.startup import loading

_SHUTDOWN_SECONDS = 25
_UNREAD_MILLISECONDS = 60_000
_OPEN_FILES = 65_536
_M_ARENA_MAX = -8
SOCKETS: dict[str, Any] = {
    "http": "keepyard.http.connections:HttpProtocol",
    # A WebSocket's messages are short, and a compressor would be most of what an idle one costs.
    "ws": "websockets-sansio",
    "ws_max_size": 16 << 10,
    "ws_per_message_deflate": False,
}


@click.command(cls=Command)
@click.option("--host", help="The address to listen on. Default: 127.0.0.1.")
@click.option("--port", type=int, metavar="N", help="Default: 8420.")
@click.option("--workers", type=int, metavar="N", help="How many processes. Default: 1.")
def serve(**flags: object) -> None:
    """Run the server. The first start creates an admin, and prints their password and a token once."""
    import uvicorn
    from uvicorn.supervisors import Multiprocess

    settings = command.settings(**flags)
    # Listening comes first, so that a busy port never costs the one showing of the first token.
    listener = _listen(settings)
    settings = settings.model_copy(update={"port": listener.getsockname()[1]})
    with closing(Services(settings, command.wiring())) as services:
        click.echo(_first_start(services))
    if lack := missing_bundle():
        click.echo(f"\nWarning: {lack.message}\n{lack.remedy}", err=True)
    config = uvicorn.Config(
        partial(_application, settings),
        factory=True,
        workers=settings.workers,
        lifespan="on",
        **SOCKETS,
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        forwarded_allow_ips=list(settings.trusted_proxies),
        timeout_keep_alive=75,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
        timeout_worker_healthcheck=60,
    )
    if settings.workers > 1:
        with _shared_counts() if settings.metrics_token or settings.metrics_public else nullcontext():
            Multiprocess(config, sockets=[listener]).run()
    else:
        uvicorn.Server(config).run([listener])


def _application(settings: Settings) -> Any:
    # glibc gives each thread a heap that it never shares. Python's threads take turns, so one heap serves them all.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_ARENA_MAX, 1)
    # After each read of a file or a row, a quick call waits this long behind every busy thread. The default is 5 ms.
    sys.setswitchinterval(0.0005)
    # Each open tab has a socket, and a shell's usual limit is 1,024 files.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _OPEN_FILES)), hard))
    with loading():
        from keepyard.app import create_app
        from keepyard.wiring import WIRING

        return create_app(settings, WIRING)


@contextmanager
def _shared_counts() -> Iterator[None]:
    """A folder in which the workers add up their metrics. Its files are mapped, so memory is safer than a disk."""
    memory = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="keepyard-metrics-", dir=memory) as folder:
        os.environ[SHARED_FOLDER] = folder
        yield


def _listen(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        reason = str(error.strerror).partition(" (")[0]
        remedy = "Choose another with --host or --port."
        raise Invalid(f"Cannot listen on {settings.host}, port {settings.port}: {reason}.", remedy) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if hasattr(socket, "TCP_USER_TIMEOUT"):
        # The kernel then drops a client that has stopped reading, and with it the reply that is held for that client.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, _UNREAD_MILLISECONDS)
    return listener


def _first_start(services: Services) -> str:
    """Create the admin if there is none, and return what to print."""
    settings, path = services.settings, services.settings.first_admin_path
    if path and not os.access(private_folder(path.parent), os.W_OK):
        raise Invalid(f"Cannot write in {path.parent}.", "Set KEEPYARD_FIRST_ADMIN_PATH to a file that can be made.")
    admin = create_first_admin(services)
    if admin is None or path is None:
        return _welcome(settings, admin)
    path.unlink(missing_ok=True)
    create_once(path, f"{_welcome(settings, admin)}\n".encode())
    return f"{_welcome(settings, None)}\n\nCreated the admin {admin.name}. The password and a token are in {path}"


def _welcome(settings: Settings, admin: FirstAdmin | None) -> str:
    base = settings.base_url
    local = settings.model_copy(update={"public_url": None}).base_url
    lines = [f"Listening on {local}", f"  Data:     {settings.data}", f"  API:      {base}/api/v1/docs"]
    if admin is None:
        return "\n".join([*lines, f"  MCP URL:  {base}/mcp/<user>   (for a token: keepyard token create <user>)"])
    url = f"{base}/mcp/{admin.name}"
    client = {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {admin.token}"}}
    lines += [
        f"  MCP URL:  {url}",
        "",
        f"Created the admin {admin.name} and the vault {admin.name}/personal. These are shown only once:",
        f"  Token:    {admin.token}",
        f"  Password: {admin.password}",
        "",
        "Paste this into your MCP client's configuration:",
        json.dumps({"mcpServers": {"keepyard": client}}, indent=2),
    ]
    return "\n".join(lines)
