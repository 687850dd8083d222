"""A person's browser and an OAuth client, each reduced to the requests that it makes."""

import re
import secrets
from base64 import urlsafe_b64encode
from hashlib import sha256
from urllib.parse import parse_qsl, urlencode, urlsplit

PASSWORD = "correct horse"
REDIRECT = "http://127.0.0.1:7777/callback"
_ACCEPT = {"Accept": "application/json, text/event-stream"}


def signed_in(yard, server, name="alice", **options):
    """An HTTP client with a session of `name`, who is added with a password if need be."""
    yard.user(name, password=PASSWORD, **options)
    http = server.http()
    assert http.post("/login", data={"name": name, "password": PASSWORD}).status_code == 303
    return http


def csrf_in(page):
    return re.search(r'name="csrf" value="(\w+)"', page.text)[1]


def query_of(url):
    return dict(parse_qsl(urlsplit(url).query))


def consent(person, url, **choices):
    """Open the consent page and answer it. Returns the reply to the form."""
    page = person.get(url)
    assert page.status_code == 200, page.text
    return person.post(
        url, data={"csrf": csrf_in(page), "decision": "allow", "reach": "all", "toolsets": "core"} | choices
    )


def rpc(http, token, method="ping", path="/mcp", **params):
    message = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
    return http.post(path, json=message, headers=_ACCEPT | ({"Authorization": f"Bearer {token}"} if token else {}))


class App:
    def __init__(self, server, client_id=None, origin=None, **metadata):
        self.http, self.resource = server.http(), f"{origin or server.url}/mcp"
        self.verifier = secrets.token_urlsafe(40)
        usual = {"client_name": "Notes app", "redirect_uris": [REDIRECT], "token_endpoint_auth_method": "none"}
        self.registration = {} if client_id else self.http.post("/oauth/register", json=usual | metadata).json()
        self.id = client_id or self.registration["client_id"]

    def url(self, **changes):
        """The authorization URL. A change of None leaves that parameter out."""
        challenge = urlsafe_b64encode(sha256(self.verifier.encode()).digest()).decode().rstrip("=")
        query = {"response_type": "code", "client_id": self.id, "redirect_uri": REDIRECT, "state": "s 1"}
        query |= {"code_challenge": challenge, "code_challenge_method": "S256", "resource": self.resource} | changes
        return "/oauth/authorize?" + urlencode({name: value for name, value in query.items() if value is not None})

    def code(self, person, asking=None, **choices):
        return query_of(consent(person, self.url(**asking or {}), **choices).headers["location"])["code"]

    def exchange(self, code, auth=None, **changes):
        form = {"grant_type": "authorization_code", "code": code, "redirect_uri": REDIRECT, "client_id": self.id}
        form |= {"code_verifier": self.verifier, "resource": self.resource}
        return self.http.post("/oauth/token", data=form | changes, auth=auth)

    def tokens(self, person, asking=None, **choices):
        reply = self.exchange(self.code(person, asking, **choices))
        assert reply.status_code == 200, reply.text
        return reply.json()

    def refresh(self, tokens, **changes):
        form = {"grant_type": "refresh_token", "refresh_token": tokens["refresh_token"], "client_id": self.id}
        return self.http.post("/oauth/token", data=form | changes)

    def status(self, tokens, path="/mcp"):
        return rpc(self.http, tokens["access_token"], path=path).status_code
