"""A minimal MCP client on one kept-alive connection, so that a benchmark times the server and not an SDK."""

import json
import socket
import statistics
import time
from urllib.parse import urlsplit

NEWEST, OLDER = "2026-07-28", "2025-06-18"


class Wire:
    """It speaks HTTP itself, because `http.client` spends about as long on a reply's headers as a server on a read."""

    def __init__(self, url, token, revision=NEWEST):
        address = urlsplit(url)
        self.address, self.revision, self.stream = (address.hostname, address.port), revision, None
        self.head = (
            f"POST /mcp HTTP/1.1\r\nHost: {address.netloc}\r\nAuthorization: Bearer {token}\r\n"
            "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
            f"MCP-Protocol-Version: {revision}\r\n"
        )

    def __call__(self, tool, /, **arguments):
        params, head = {"name": tool, "arguments": arguments}, self.head
        if self.revision == NEWEST:
            head += f"Mcp-Method: tools/call\r\nMcp-Name: {tool}\r\n"
            params["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": NEWEST,
                "io.modelcontextprotocol/clientCapabilities": {},
            }
        body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params})
        reply = json.loads(self._exchange(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()))
        assert "result" in reply and not reply["result"].get("isError"), reply
        return json.loads(reply["result"]["content"][0]["text"])

    def close(self):
        if self.stream:
            self.stream.close()

    def _exchange(self, request):
        if self.stream is None:
            with socket.create_connection(self.address, timeout=600) as connection:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.stream = connection.makefile("rwb")
        self.stream.write(request)
        self.stream.flush()
        length = None
        while (line := self.stream.readline()).strip():
            if line.startswith(b"content-length:") and line.endswith(b"\n"):
                length = int(line[15:])
        if length is None or len(body := self.stream.read(length)) < length:
            raise ConnectionError("The server closed the connection.")
        return body


def timed(samples, work, /, *arguments, **options):
    """Do the work, and add its milliseconds to `samples`."""
    started = time.perf_counter()
    result = work(*arguments, **options)
    samples.append((time.perf_counter() - started) * 1000)
    return result


def percentile(samples, rank):
    return statistics.quantiles(samples, n=100, method="inclusive")[rank - 1]
