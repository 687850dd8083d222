"""An open page, reduced to its socket."""

import html
import json
import re

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from support.oauth import csrf_in

PERSONAL = "/v/alice/personal"


def report_of(page, topics, vault="alice/personal", **more):
    """What the script of this reply would send, to follow these topics."""
    seen = json.loads(html.unescape(re.search(r'data-seen="([^"]*)"', page.text)[1]))
    return {"csrf": csrf_in(page), "vault": vault, "seen": {topic: seen.get(topic, "") for topic in topics}, **more}


def cookies_of(http):
    return {"Cookie": "; ".join(f"{cookie.name}={cookie.value}" for cookie in http.cookies.jar)}


def socket_url(server):
    return server.url.replace("http", "ws", 1) + "/live"


class Stream:
    def __init__(self, server, http, report, **options):
        opening = connect(socket_url(server), additional_headers=cookies_of(http), proxy=None, **options)
        self.socket = server.cleanup.enter_context(opening)
        if report:
            self.send(report)

    def send(self, report):
        self.socket.send(json.dumps(report))

    def next(self):
        """The topics of the next message, or the code with which the socket is closed."""
        try:
            message = json.loads(self.socket.recv(60))
        except ConnectionClosed as closed:
            return closed.rcvd and closed.rcvd.code
        assert list(message) == ["changed"]
        return message["changed"]


def watching(server, http, address, *topics, **more):
    return Stream(server, http, report_of(http.get(address), topics, **more))
