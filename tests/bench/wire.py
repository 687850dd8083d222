"""A minimal MCP client on one kept-alive connection, so that a benchmark times the server and not an SDK."""

import json
import socket
import statistics
import time
from urllib.parse import quote, urlsplit

NEWEST, OLDER = "2026-07-28", "2025-06-18"
HELLO = {"protocolVersion": OLDER, "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


class Wire:
    """It speaks HTTP itself, because `http.client` spends about as long on a reply's headers as a server on a read."""

    def __init__(self, url, token, revision=NEWEST):
        """`url` is the server's, or a user's MCP URL. The older revision begins with its handshake."""
        address = urlsplit(url)
        self.address, self.revision, self.stream = (address.hostname, address.port), revision, None
        self.path, self.session = address.path or "/mcp", ""
        self.identity = f"Host: {address.netloc}\r\nAuthorization: Bearer {token}\r\n"
        if revision != NEWEST:
            self._post({"id": 0, "method": "initialize", "params": HELLO})
            self._post({"method": "notifications/initialized"})

    def __call__(self, tool, /, **arguments):
        params, head = {"name": tool, "arguments": arguments}, ""
        if self.revision == NEWEST:
            head = f"Mcp-Method: tools/call\r\nMcp-Name: {tool}\r\n"
            params["_meta"] = {
                "io.modelcontextprotocol/protocolVersion": NEWEST,
                "io.modelcontextprotocol/clientCapabilities": {},
                "io.modelcontextprotocol/clientInfo": HELLO["clientInfo"],
            }
        reply = json.loads(self._post({"id": 1, "method": "tools/call", "params": params}, head))
        assert "result" in reply and not reply["result"].get("isError"), reply
        return json.loads(reply["result"]["content"][0]["text"])

    def get(self, path):
        """A REST call."""
        reply = json.loads(self._exchange(f"GET /api/v1{quote(path)} HTTP/1.1\r\n{self.identity}\r\n".encode()))
        assert "error" not in reply, reply
        return reply

    def close(self):
        if self.stream:
            self.stream.close()

    def _post(self, message, head=""):
        body = json.dumps({"jsonrpc": "2.0", **message})
        head += (
            "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
            f"MCP-Protocol-Version: {self.revision}\r\nContent-Length: {len(body)}\r\n"
        )
        return self._exchange(f"POST {self.path} HTTP/1.1\r\n{self.identity}{self.session}{head}\r\n{body}".encode())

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
            elif line.startswith(b"mcp-session-id:"):
                self.session = line.decode()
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
