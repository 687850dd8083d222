import json
import socket


def first_packet(server, request):
    with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2])), timeout=60) as connection:
        connection.sendall(request.encode())
        return connection.recv(1 << 16).decode()


def test_a_short_reply_arrives_in_one_piece_and_a_head_never_waits_for_a_body(yard, agent):
    agent.put("a.md", "one")
    server = yard.serve()
    headers = f"HTTP/1.1\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {agent.secret}\r\n"
    note, file = (f"/api/v1/vaults/alice/personal/{kind}/a.md" for kind in ("notes", "files"))
    for ending in ("\r\n", "Connection: close\r\n\r\n"):
        body = first_packet(server, f"GET {note} {headers}{ending}").partition("\r\n\r\n")[2]
        assert json.loads(body)["content"] == "one"
        assert first_packet(server, f"HEAD {file} {headers}{ending}").startswith("HTTP/1.1 200")
    expecting = f"PUT {note} {headers}Content-Length: 2\r\nExpect: 100-continue\r\n\r\n"
    assert first_packet(server, expecting).startswith("HTTP/1.1 100")
