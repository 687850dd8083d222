"""A tool call over HTTP, and its reply.

For each request the SDK's transport starts several tasks and streams, and copies the result four times, which together
take longer than a read. So a tool call is checked here by the SDK's rules and answered directly. The SDK gets every
other message, and explains what is wrong with a malformed call.
"""

from typing import Any, NamedTuple

from litestar.types import Scope
from mcp import types
from mcp.shared.inbound import InboundLadderRejection, classify_inbound_request, find_duplicated_routing_header
from mcp.types.methods import validate_client_request
from mcp.types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic_core import from_json

from keepyard.http.replies import json_bytes
from keepyard.mcp.server import SERVER_INFO

_JSON_RANGES = frozenset({"application/json", "application/*", "*/*"})


class ToolCall(NamedTuple):
    id: int | str
    name: str
    arguments: dict[str, Any]
    revision: str
    client: str | None
    """Only the revisions without a handshake name it in each call."""

    def reply(self, result: types.CallToolResult) -> bytes:
        wire = result.model_dump(mode="json", by_alias=True, exclude_none=True)
        if self.revision in HANDSHAKE_PROTOCOL_VERSIONS:
            del wire["resultType"]
        else:
            wire["_meta"] = {types.SERVER_INFO_META_KEY: SERVER_INFO}
        return json_bytes({"jsonrpc": "2.0", "id": self.id, "result": wire})


def tool_call_in(scope: Scope, body: bytes) -> ToolCall | None:
    """None if the request is anything but a well-formed tool call."""
    lines = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in scope["headers"]]
    headers = dict(reversed(lines))
    if scope.get("method") != "POST" or not _speaks_json(headers):
        return None
    revision, client = headers.get("mcp-protocol-version", types.DEFAULT_NEGOTIATED_VERSION), None
    try:
        request = types.JSONRPCRequest.model_validate(message := from_json(body))
        if request.method != "tools/call" or request.params is None:
            return None
        if revision not in HANDSHAKE_PROTOCOL_VERSIONS:
            envelope = classify_inbound_request(message, headers=headers)
            if isinstance(envelope, InboundLadderRejection) or find_duplicated_routing_header(lines):
                return None
            client = envelope.client_info
        validate_client_request(request.method, revision, request.params)
    except ValueError:
        return None
    name, arguments = request.params["name"], request.params.get("arguments") or {}
    return ToolCall(request.id, name, arguments, revision, client["name"] if client else None)


def _speaks_json(headers: dict[str, str]) -> bool:
    accepted = (each.partition(";")[0].strip() for each in headers.get("accept", "").lower().split(","))
    sent = headers.get("content-type", "").lower()
    return sent.startswith("application/json") and not _JSON_RANGES.isdisjoint(accepted)
