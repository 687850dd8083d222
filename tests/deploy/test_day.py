"""A team's whole day on what ships, through the proxy, by the commands that the manual gives.

It runs on plain processes, or with `--compose` in containers.
"""

import asyncio
import json
import os
import re
import socket
from contextlib import ExitStack
from urllib.parse import urlsplit

import httpx2
import pytest
from mcp import Client
from mcp.client.oauth import BrowserAuth
from mcp.client.streamable_http import streamable_http_client

from support.installations import Containers, Processes
from support.live import Stream, report_of
from support.oauth import PASSWORD, consent
from support.programs import ROOT, eventually, git, need
from support.servers import first_block

VAULT = "research/papers"
API = f"/api/v1/vaults/{VAULT}"
LONG = "Long enough for the proxy to compress it. " * 100


@pytest.fixture
def installation(request, tmp_path, monkeypatch):
    if request.config.getoption("compose"):
        assert not (ROOT / ".env").exists(), "Keepyard's container would read .env. Use a clone that has none."
        chosen = Containers(tmp_path)
    else:
        chosen = Processes(tmp_path, request.getfixturevalue("wheel"))
    monkeypatch.setenv("GIT_SSL_CAINFO", str(chosen.authority))
    yield chosen
    chosen.wipe()


class Team:
    """An admin, and Sam, who has a browser, a laptop with a clone, and an agent."""

    def __init__(self, installation, folder, cleanup):
        self.installation, self.url, self.cleanup = installation, installation.url, cleanup
        self.clone = folder / "papers"
        self.app = BrowserAuth("Sam's agent", open_url=self._consent, http_client_factory=self._async_http)
        self.consents = []

    def keepyard(self, line):
        return self.installation.exec("keepyard", *line.split()).decode().strip()

    def http(self, token=None, cookies=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {"Origin": self.url}
        client = httpx2.Client(base_url=self.url, headers=headers, cookies=cookies, **self._connection())
        return self.cleanup.enter_context(client)

    def signs_in(self, name, password):
        return self.http().post("/login", data={"name": name, "password": password}).status_code == 303

    def git(self, *arguments):
        return git(self.clone, "-c", "http.proxy=", *arguments)

    async def tool(self, name, **arguments):
        """The official client finds the authorization server, registers and asks for consent when it has to."""
        async with (
            self._async_http(auth=self.app) as http,
            Client(streamable_http_client(f"{self.url}/mcp", http_client=http)) as session,
        ):
            result = await session.call_tool(name, {"vault": VAULT, **arguments})
        await asyncio.gather(*self.consents)
        assert not result.is_error, result
        return first_block(result)

    def _connection(self):
        return {"verify": self.installation.trust(), "trust_env": False, "timeout": 120}

    def _async_http(self, **options):
        return httpx2.AsyncClient(**self._connection(), **options)

    async def _consent(self, start):
        def allow():
            asking = self.browser.get(start).headers["location"]
            assert asking.startswith(f"{self.url}/oauth/authorize?")
            self.browser.get(consent(self.browser, asking).headers["location"])

        self.consents.append(asyncio.create_task(asyncio.to_thread(allow)))


def set_up(team):
    """Returns the admin's password."""
    welcome = team.installation.exec("cat", "/data/first-admin.txt").decode()
    team.installation.exec("rm", "/data/first-admin.txt")
    token, password = (re.search(rf"{name}: +(\S+)", welcome)[1] for name in ("Token", "Password"))
    assert f"{team.url}/mcp/admin" in welcome and team.signs_in("admin", password)
    assert team.http(token).get("/api/v1/vaults/admin/personal/notes").is_success

    team.keepyard("team add research")
    team.keepyard(f"vault create {VAULT}")
    team.keepyard(f"vault grant {VAULT} research writer")
    link = team.keepyard("invite create --team research")
    team.browser = team.http()
    assert link.startswith(f"{team.url}/invite/") and team.browser.get(link).is_success
    assert team.browser.post(link, data={"name": "sam", "password": PASSWORD}).status_code == 303
    assert all(cookie.secure for cookie in team.browser.cookies.jar)
    assert team.http(token).get("/api/v1/vaults/sam/personal/notes").status_code == 404

    team.token = team.keepyard(f"token create sam --human --label laptop --vault {VAULT}")
    remote = f"{team.url.replace('//', f'//sam:{team.token}@')}/git/{VAULT}.git"
    team.clone.mkdir()
    team.git("clone", remote, ".")
    return password


async def work(team, topic):
    """The agent begins a note, and Sam changes it over REST and then with git, while a page shows it."""
    path, rest = f"{topic}.md", team.http(team.token)
    await team.tool("write_note", path=path, content=LONG)
    agent = team.app.for_server(f"{team.url}/mcp")
    old = await agent.get_tokens()
    await agent.refresh()
    assert (await agent.get_tokens()).access_token != old.access_token

    def look(text):
        """As the page's script does at first and after each change: fetch the page, and say what it now shows."""
        page = team.browser.get(f"/v/{VAULT}/notes/{path}")
        assert text in page.text and "strict-transport-security" in page.headers
        return report_of(page, ["note"], vault=VAULT, path=path)

    live = Stream(team, team.browser, look(LONG.strip()), ssl=team.installation.trust(), origin=team.url)

    read = rest.get(f"{API}/notes/{path}", headers={"Accept-Encoding": "gzip"})
    assert (read.headers["content-encoding"], read.json()["content"]) == ("gzip", LONG)
    as_read = {"If-Match": read.headers["etag"]}
    assert rest.put(f"{API}/notes/{path}", json={"content": "Checked.\n"}, headers=as_read).status_code == 200
    assert rest.put(f"{API}/notes/{path}", json={"content": "Stale.\n"}, headers=as_read).status_code == 412
    assert live.next() == ["note"]
    live.send(look("Checked."))

    team.git("pull", "--ff-only", "origin", "main")
    assert (team.clone / path).read_text() == "Checked.\n"
    (team.clone / path).write_text(f"Checked, and {topic}s are real.\n")
    # Git sends a push of over 1 MiB in chunks, after a request that only asks whether it may.
    (team.clone / f"{topic}.bin").write_bytes(os.urandom(2 << 20))
    team.git("add", "--all")
    team.git("commit", "-m", f"Confirm the {topic}")
    team.git("push", "origin", "HEAD:main")
    assert live.next() == ["note"]
    live.socket.close()
    await check(team, topic)


async def check(team, topic):
    """What `work` left is there on every surface."""
    path, rest = f"{topic}.md", team.http(team.token)
    assert (await team.tool("read_note", path=path))["content"] == f"Checked, and {topic}s are real.\n"
    assert rest.get(f"{API}/files/{topic}.bin").content == (team.clone / f"{topic}.bin").read_bytes()
    assert team.git("ls-remote", "origin", "main").split()[0] == team.git("rev-parse", "HEAD")

    eventually(lambda: rest.get(f"{API}/search/status").json()["meilisearch"]["state"] == "ready")

    def found_by_meilisearch():
        page = rest.get(f"{API}/search", params={"query": topic}).json()
        return page["engine"] == "meilisearch" and [hit["path"] for hit in page["items"]]

    assert eventually(found_by_meilisearch) == [path]


def agreed_protocol(installation):
    """What the proxy chooses for a client that, like git, would rather speak HTTP/2."""
    address, trust = urlsplit(installation.url), installation.trust()
    trust.set_alpn_protocols(["h2", "http/1.1"])
    plain = socket.create_connection((address.hostname, address.port or 443))
    with trust.wrap_socket(plain, server_hostname=address.hostname) as connection:
        return connection.selected_alpn_protocol()


def assert_healthy(team):
    levels = {finding["check"]: finding["level"] for finding in json.loads(team.keepyard("doctor --json"))}
    assert levels["database"] == levels["Meilisearch"] == "ok"


@pytest.mark.anyio
async def test_a_team_works_a_day_loses_its_server_and_goes_on_from_the_backup(installation, tmp_path):
    with ExitStack() as cleanup:
        installation.up()
        # Over HTTP/2 the large push below would hang, but too rarely for the push itself to be the test.
        assert agreed_protocol(installation) == "http/1.1"
        team = Team(installation, tmp_path, cleanup)
        password = set_up(team)
        await work(team, "quokka")
        assert_healthy(team)

        archive = installation.exec("keepyard", "backup", "-")
        installation.wipe()
        installation.run("restore", "-", stdin=archive)
        installation.up()

        team.browser = team.http(cookies=team.browser.cookies)
        assert team.signs_in("admin", password) and team.signs_in("sam", PASSWORD)
        await check(team, "quokka")
        await work(team, "wombat")
        assert len(team.consents) == 1
        assert_healthy(team)


def test_compose_accepts_the_options_and_variables_that_the_day_in_containers_gives_it(tmp_path):
    containers = Containers(tmp_path, [need("docker-compose")])
    resolved = json.loads(containers.compose("config", "--format", "json"))
    assert all(volume["name"].startswith("keepyard-test-") for volume in resolved["volumes"].values())
    for name in ("caddy", "keepyard"):
        assert resolved["services"][name]["environment"]["KEEPYARD_PUBLIC_URL"] == containers.url
    assert "443" in [port["published"] for port in resolved["services"]["caddy"]["ports"]]
