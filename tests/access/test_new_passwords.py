"""Whoever knew a password, such as the admin who chose it, keeps no way in once it is replaced."""

from urllib.parse import urlsplit

import pytest

from support.oauth import PASSWORD, App, csrf_in, signed_in

NEW = "battery staple"


def replace(yard, server, way, keep):
    boxes = {"keep_tokens": "1"} if keep else {}
    if way == "web":
        alice = signed_in(yard, server)
        form = {"csrf": csrf_in(alice.get("/account")), "current": PASSWORD, "new": NEW} | boxes
        return alice.post("/account/password", data=form, follow_redirects=True).text
    if way == "link":
        link = urlsplit(yard.shell("create_reset_link", name="alice")["url"]).path
        return server.http().post(link, data={"password": NEW} | boxes, follow_redirects=True).text
    if way == "shell":
        return yard.cli("user", "password", "alice", "--password-stdin", *["--keep-tokens"] * keep, stdin=NEW).stderr
    own = server.http(yard.human())
    given = {"currentPassword": PASSWORD, "newPassword": NEW} | ({"keepTokens": True} if keep else {})
    reply = own.post("/api/v1/me/password", json=given)
    assert own.get("/api/v1/me").status_code == 200
    return reply.text


@pytest.mark.parametrize("keep", [False, True])
@pytest.mark.parametrize("way", ["web", "rest", "link", "shell"])
def test_tokens_and_apps_end_with_the_password_unless_they_are_kept(yard, way, keep):
    yard.user("root", admin=True)
    yard.human("root")("add_user", name="alice", password=PASSWORD)
    yard._users.add("alice")
    server, planted = yard.serve(), yard.human()
    app = App(server)
    granted = app.tokens(signed_in(yard, server))
    planted("create_vault", name="alice/watched")
    planted("grant", vault="alice/watched", to="root", role="reader")
    said = replace(yard, server, way, keep)
    assert server.http(planted).get("/api/v1/me").status_code == (200 if keep else 401)
    assert app.refresh(granted).status_code == (200 if keep else 400)
    assert "access to alice/watched, and" in said or '"sharedVaults":["alice/watched"]' in said.replace(" ", "")


@pytest.mark.parametrize("way", ["rest", "shell"])
def test_a_program_that_changes_a_persons_own_password_ends_tokens_only_by_asking(db_yard, way):
    db_yard.user("alice", password=PASSWORD)
    server, agent = db_yard.serve(), db_yard.agent()
    replace(db_yard, server, way, keep=False)
    assert server.http(agent).get("/api/v1/me").status_code == 200
    db_yard.cli("user", "password", "alice", "--password-stdin", "--end-tokens", stdin=NEW)
    assert server.http(agent).get("/api/v1/me").status_code == 401


def test_a_first_password_ends_no_token(yard):
    agent = yard.agent()
    assert yard.shell("reset_password", name="alice", password=NEW)["endedTokens"] == 0 and agent("whoami")
