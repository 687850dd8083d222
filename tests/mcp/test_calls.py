"""The endpoint answers tool calls without the SDK's transport, and must say just what that would."""

import json

import pytest

from keepyard.mcp import endpoint

REVISIONS = [None, "2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"]
NEWEST = REVISIONS[-1]
META = "io.modelcontextprotocol/"


def request(revision, name="read_note", meta=None, headers=None, envelope=None, **params):
    lines = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
    lines |= {"mcp-protocol-version": revision}
    params = {"name": name, "arguments": {"path": "a.md"}} | params
    if revision == NEWEST:
        lines |= {"mcp-method": "tools/call", "mcp-name": str(name)}
        meta = {f"{META}protocolVersion": revision, f"{META}clientCapabilities": {}} | (meta or {})
    message = {"jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params | ({"_meta": meta} if meta else {})}
    lines = [(name, value) for name, value in (lines | (headers or {})).items() if value is not None]
    return {"headers": lines, "content": json.dumps(message | (envelope or {}))}


def served(revision):
    yield request(revision)
    yield request(revision, envelope={"id": "é"})
    yield request(revision, arguments={"path": "absent.md"})
    yield request(revision, arguments={"path": 1})
    yield request(revision, "no_such_tool")
    yield request(revision, "list_notes", arguments={"limit": 1})
    yield request(revision, "list_vaults", arguments=None)
    yield request(revision, meta={"progressToken": 1, f"{META}clientInfo": {"name": "Editor", "version": "1"}})
    yield request(revision, headers={"accept": "*/*", "content-type": "application/json; charset=utf-8"})


def malformed(revision):
    for envelope in ({"id": None}, {"id": 1.5}, {"id": True}, {"jsonrpc": "1.0"}, {"params": None}, {"params": []}):
        yield request(revision, envelope=envelope)
    yield request(revision, 5)
    yield request(revision, arguments=[])
    yield request(revision, meta={"progressToken": []})
    yield request(revision, headers={"accept": "text/html"})
    yield request(revision, headers={"content-type": "text/plain"})
    yield request(revision, headers={"mcp-protocol-version": "2099-01-01"})
    whole = request(revision)
    yield whole | {"content": whole["content"][:-1]}
    yield whole | {"content": f"[{whole['content']}]"}
    yield whole | {"method": "PUT"}
    if revision == NEWEST:
        yield request(revision, headers={"mcp-name": "write_note"})
        yield request(revision, headers={"mcp-method": None})
        yield request(revision, meta={f"{META}clientInfo": {"name": 1}})
        yield request(revision, meta={f"{META}clientCapabilities": 1})
        yield whole | {"headers": [*whole["headers"], ("mcp-name", "write_note")]}


@pytest.mark.parametrize("revision", REVISIONS)
def test_a_tool_call_gets_the_reply_that_the_sdk_would_give(yard, monkeypatch, revision):
    yard.configure(loop_guard=False)
    agent = yard.agent()
    agent.put("a.md", '---\ntitle: [\n---\n"Otter" é 🦦\u2028\n')
    agent.put("b.md", "")
    http, recognise, direct = yard.serve().http(agent), endpoint.tool_call_in, []

    def replies():
        for each in (*served(revision), *malformed(revision)):
            reply = http.request(**{"method": "POST", "url": "/mcp"} | each)
            is_json = reply.headers.get("content-type") == "application/json"
            yield reply.status_code, reply.json() if is_json else reply.text

    def noting(scope, body):
        direct.append(call := recognise(scope, body))
        return call

    monkeypatch.setattr(endpoint, "tool_call_in", noting)
    ours = list(replies())
    monkeypatch.setattr(endpoint, "tool_call_in", lambda *_: None)
    assert ours == list(replies())
    assert [call is not None for call in direct] == ["result" in body for _, body in ours]
    assert sum(call is not None for call in direct) == len(list(served(revision)))
