"""A minimal MCP client on one kept-alive connection, so that a benchmark times the server and not an SDK."""

import http.client
import json
import statistics
import time
from urllib.parse import urlsplit

NEWEST, OLDER = "2026-07-28", "2025-11-25"


class Wire:
    def __init__(self, url, token, revision=NEWEST):
        self.connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=600)
        self.revision = revision
        self.headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": revision,
        }

    def __call__(self, tool, /, **arguments):
        params, headers = {"name": tool, "arguments": arguments}, self.headers
        if self.revision == NEWEST:
            headers = headers | {"Mcp-Method": "tools/call", "Mcp-Name": tool}
            params["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": NEWEST,
                "io.modelcontextprotocol/clientCapabilities": {},
            }
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        self.connection.request("POST", "/mcp", body.encode(), headers)
        reply = json.loads(self.connection.getresponse().read())
        assert "result" in reply and not reply["result"].get("isError"), reply
        return json.loads(reply["result"]["content"][0]["text"])


def timed(samples, work, /, *arguments, **options):
    """Do the work, and add its milliseconds to `samples`."""
    started = time.perf_counter()
    result = work(*arguments, **options)
    samples.append((time.perf_counter() - started) * 1000)
    return result


def percentile(samples, rank):
    return statistics.quantiles(samples, n=100, method="inclusive")[rank - 1]
