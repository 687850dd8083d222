"""Two replicas of the built wheel, with the compose file's other services as plain processes."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import httpx2
import psycopg
import pytest

from support.installations import Processes
from support.programs import eventually, git

VAULT = "/api/v1/vaults/admin/personal"


@pytest.fixture
def topology(tmp_path, wheel):
    processes = Processes(tmp_path, wheel)
    try:
        processes.up()
        yield processes
    finally:
        processes.wipe()


def test_two_replicas_behind_tls_share_everything_and_lose_nothing_when_one_is_killed(topology):
    first, second = topology.replicas
    welcome = topology.folder / "data" / "first-admin.txt"
    token, password = (re.search(rf"{name}: +(\S+)", welcome.read_text())[1] for name in ("Token", "Password"))
    assert welcome.stat().st_mode & 0o777 == 0o600
    assert (first.output + second.output).count("Created the admin") == 1

    assert first.http(token).put(f"{VAULT}/notes/a.md", json={"content": "A quokka."}).is_success
    assert second.http(token).get(f"{VAULT}/notes/a.md").json()["content"] == "A quokka."
    assert [hit["path"] for hit in second.tool(token, "search", query="quokka")] == ["a.md"]

    options = {"headers": {"Authorization": f"Bearer {token}"}, "trust_env": False, "timeout": 120}
    proxy = topology.cleanup.enter_context(httpx2.Client(base_url=topology.url, verify=topology.trust(), **options))
    acknowledged, done = [], threading.Event()

    def write(writer):
        for number in count():
            if done.is_set():
                return
            path = f"load/{writer}-{number}.md"
            reply = proxy.put(f"{VAULT}/notes/{path}", json={"content": path})
            assert reply.is_success or reply.status_code == 502, reply.text
            if reply.is_success:
                acknowledged.append(path)

    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(write, name) for name in "xyz"]
        try:
            eventually(lambda: len(acknowledged) > 15)
            first.kill()
            eventually(lambda: not first.is_listening())
            at_death = len(acknowledged)
            eventually(lambda: len(acknowledged) > at_death + 10)
        finally:
            done.set()
    assert [writer.result() for writer in writers] == [None] * 3

    survivor = second.http(token)
    assert all(survivor.get(f"{VAULT}/notes/{path}").json()["content"] == path for path in acknowledged)
    (checkout,) = (topology.folder / "data" / "vaults").iterdir()
    git(checkout, "fsck", "--strict")
    eventually(lambda: not git(checkout, "--no-optional-locks", "status", "--porcelain"))
    with psycopg.connect(topology.database_url.replace("//keepyard@", "//postgres@")) as connection:
        audited = [row[0] for row in connection.execute("SELECT commit_id FROM audit WHERE commit_id IS NOT NULL")]
    assert sorted(audited) == sorted(git(checkout, "rev-list", "HEAD").split())

    topology.exec(*topology.services["keepyard"]["healthcheck"]["test"][1:])
    doctor = topology.exec("keepyard", "doctor", "--json").decode()
    levels = {finding["check"]: finding["level"] for finding in json.loads(doctor)}
    assert levels["Meilisearch"] == levels["database"] == "ok", doctor
    secrets = [token, password, *(file.read_text() for file in (topology.folder / "secrets").iterdir())]
    assert not [secret for secret in secrets if secret in first.output + second.output + doctor]
