"""MCP over standard input and output, for one caller."""

from dataclasses import replace

from mcp.server.stdio import stdio_server

from keepyard.access.caller import new_request_id
from keepyard.mcp.server import build_server
from keepyard.operations.services import Context


async def serve_stdio(context: Context) -> None:
    """Until the client closes its end."""
    server = build_server(lambda _: replace(context, caller=replace(context.caller, request_id=new_request_id())))
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
