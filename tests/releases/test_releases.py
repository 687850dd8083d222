"""What each released version stored opens whole in this one. A release's folder is never changed once it is out."""

import base64
import hmac
import json
import tarfile
from datetime import datetime, timedelta

import pytest

from keepyard import __version__
from keepyard.db import sign_in
from keepyard.operations.hosting.doctor import examine
from releases.record import HERE, ISSUER, PUBLIC_URL, PURGED, VAULT, row_counts
from support.backups import restored
from support.listener import listening
from support.oauth import PASSWORD, App
from support.passkeys import Authenticator
from support.programs import eventually
from support.yard import Client

RELEASES = sorted(file.parent.name for file in HERE.glob("*/known.json"))


def as_far_as(old, new):
    """`new` without the fields that have been added since `old`."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: as_far_as(old[key], value) for key, value in new.items() if key in old}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return list(map(as_far_as, old, new))
    return new


def assert_whole(yard, release):
    known = json.loads((HERE / release / "known.json").read_bytes())
    yard.clock = lambda: datetime.fromisoformat(known["at"]) + timedelta(minutes=1)
    callers = {name: Client(yard, secret) for name, secret in known["tokens"].items()}
    assert as_far_as(known["rows"], row_counts(yard)) == known["rows"]
    for who, operation, arguments, answer in known["answers"]:
        assert as_far_as(answer, callers[who](operation, **arguments)) == answer, operation
    assert [finding for finding in examine(yard.settings, yard.wiring) if finding.level == "problem"] == []
    assert_work_goes_on(yard, known, callers["owner"], callers["agent"])
    assert_secrets_hold(yard, known)


def assert_work_goes_on(yard, known, owner, agent):
    assert [hit["path"] for hit in agent.items("search", query="Spey")] == ["counts.csv"]
    assert (yard.checkout(VAULT) / "private.txt").read_text() == "Never committed."
    assert agent("undo", commit=known["commitBeforePurge"])["files"] == [{"path": "Draft.md", "change": "deleted"}]
    assert "purged" in agent.refused("write_note", path="Again.md", content=PURGED)["error"]
    owner("approve", id=known["approval"])
    assert agent.text("rules/style.md") == "Be brief.\n"
    agent("remember", topic="Tea", content="Black, and its own memory needs no baseHash.")
    if deleted := known.get("deleted"):
        vaults = (
            owner("restore_vault", id=deleted["vault"])["name"],
            *yard.shell("restore_user", user=deleted["user"])["vaults"],
        )
        assert [yard.shell.text("Kept.md", vault=vault) for vault in vaults] == ["Until it is erased."] * 2


def assert_secrets_hold(yard, known):
    with yard.services.database.read() as connection:
        assert sign_in.identified(connection, ISSUER, "subject-1").name == "alice"
    received = []

    def answer(request):
        received.append((request.headers, request.body))
        return (204, {}, b"") if request.command == "POST" else (401, {"WWW-Authenticate": "Basic"}, b"")

    with listening(answer) as url:
        yard.sql(f"UPDATE webhooks SET url = '{url}'")
        yard.sql(f"UPDATE mirrors SET url = '{url}/wiki.git'")
        yard.shell("sync_mirror", vault=VAULT)
        basic = base64.b64encode(f"crew:{PASSWORD}".encode()).decode()
        assert f"Basic {basic}" in [headers["authorization"] for headers, _ in received]
        yard.configure(public_url=PUBLIC_URL, webhook_allow_private=True)
        with yard.serve() as server:
            assert_signs_in(server, known)
            headers, body = eventually(lambda: next((each for each in received if b"Last.md" in each[1]), None))
    key = base64.b64decode(known["webhookSecret"].removeprefix("whsec_"))
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + body
    assert headers["webhook-signature"] == f"v1,{base64.b64encode(hmac.digest(key, signed, 'sha256')).decode()}"


def assert_signs_in(server, known):
    person, app = server.http(), App(server, known["app"], PUBLIC_URL)
    assert person.get("/vaults").is_redirect
    person.cookies.update(known["cookies"])
    assert VAULT in person.get("/vaults").text
    assert server.http().post("/login", data={"name": "alice", "password": PASSWORD}).status_code == 303
    assert app.status(known["appTokens"]) == app.status(app.refresh(known["appTokens"]).json()) == 200
    if "passkey" in known:
        assert Authenticator.restored(known["passkey"]).sign_in(server.http()).status_code == 303


def test_this_version_is_recorded():
    assert __version__ in RELEASES, "Run `python -m releases.record` in tests/."


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_data_folder_opens_whole(yard, release):
    with tarfile.open(HERE / release / "data.tar.gz") as tar:
        tar.extraction_filter = lambda member, _: member
        tar.extractall(yard.folder)
    assert_whole(yard, release)


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_backup_restores_whole_into_either_database(empty_yard, release):
    url = empty_yard.variables.get("KEEPYARD_DATABASE_URL")
    assert_whole(restored(empty_yard, (HERE / release / "backup.tar.gz").read_bytes(), database_url=url), release)
