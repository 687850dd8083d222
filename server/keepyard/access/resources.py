"""The URLs that an OAuth token can be issued for, and what it can be asked to allow."""

import re
from urllib.parse import urlsplit

RESOURCE_METADATA = "/.well-known/oauth-protected-resource"
SCOPES = ("read", "write")

_MCP = re.compile(r"(/mcp(?:/[A-Za-z0-9._-]{1,64})?)/?")


def mcp_path(path: str) -> str | None:
    """The one spelling of `/mcp` or `/mcp/{user}`. None for any other path."""
    found = _MCP.fullmatch(path)
    return found[1].lower() if found else None


def audience(origin: str, resource: str) -> str | None:
    """The one spelling of an MCP URL of this server, or of its origin. None for anything else."""
    try:
        parts = urlsplit(resource)
    except ValueError:
        return None
    default_port = ":443" if parts.scheme == "https" else ":80"
    if f"{parts.scheme}://{parts.netloc.lower().removesuffix(default_port)}" != origin or parts.fragment:
        return None
    path = "" if parts.path in ("", "/") else mcp_path(parts.path)
    return None if path is None else origin + path
