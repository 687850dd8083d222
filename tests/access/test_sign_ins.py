"""Listing and ending browsers, tokens and apps."""

import json

import pytest

from keepyard.errors import Unauthenticated
from keepyard.operations.admin import sessions
from keepyard.operations.admin.sign_ins import browser_name
from keepyard.operations.admin.tokens import create_token
from keepyard.operations.common.call import call
from support.oauth import PASSWORD, App, csrf_in, signed_in
from support.yard import Client

pytestmark = pytest.mark.usefixtures("cheap_hashes")
FIREFOX = "Mozilla/5.0 (Windows NT 10.0; Win64; x64; rv:140.0) Gecko/20100101 Firefox/140.0"
IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko) "


def made_by(parent, label):
    return Client(parent.yard, parent("create_token", human=True, label=label)["token"])


def working(yard):
    return {each["label"] for each in yard.shell.items("list_tokens", user="alice") if not each["revokedAt"]}


def test_a_browser_has_the_name_that_its_user_knows():
    assert browser_name(f"{IPHONE}Version/18.0 Mobile/15E148 Safari/604.1") == "Safari on iOS"
    assert browser_name(f"{IPHONE}CriOS/140.0.1.2 Mobile/15E148 Safari/604.1") == "Chrome on iOS"
    assert browser_name("") is browser_name("<b>\0") is None


def test_a_session_is_listed_with_its_last_use_and_ends_on_every_worker(db_yard, later):
    db_yard.user("alice", password=PASSWORD)
    server = db_yard.serve()
    browser, rest = server.http(), server.http(db_yard.human())
    browser.headers["User-Agent"] = FIREFOX
    browser.post("/login", data={"name": "alice", "password": PASSWORD})
    later(hours=2)
    browser.get("/account")
    [listed] = rest.get("/api/v1/me/sessions").json()["items"]
    assert (listed["browser"], listed["method"], listed["current"]) == ("Firefox on Windows", "password", False)
    assert listed["lastSeenAt"] > listed["createdAt"]
    assert db_yard.human("bob").refused("revoke_session", id=listed["id"])["code"] == 404
    assert db_yard.serve().http(db_yard.human()).delete(f"/api/v1/me/sessions/{listed['id']}").status_code == 200
    assert browser.get("/account").is_redirect


def test_a_session_of_the_first_release_is_listed_and_named_once_it_is_used(yard):
    server = yard.serve()
    old = signed_in(yard, server)
    yard.sql("UPDATE sessions SET created_at = NULL, method = NULL, seen_at = NULL, address = NULL, user_agent = NULL")
    new = signed_in(yard, server)
    page = new.get("/account/sign-ins").text
    assert "An unknown browser" in page and "None" not in page
    assert old.get("/account", headers={"User-Agent": FIREFOX}).status_code == 200
    assert "Firefox on Windows" in new.get("/account/sign-ins").text


def test_ending_everything_else_leaves_nothing_that_acts_for_the_person(db_yard):
    server = db_yard.serve()
    here, there, bob = signed_in(db_yard, server), signed_in(db_yard, server), signed_in(db_yard, server, "bob")
    app, command, http = App(server), App(server, "keepyard"), server.http()
    granted, login, code = app.tokens(there), command.tokens(there), app.code(there)
    device = http.post("/oauth/device", data={"client_id": "keepyard"}).json()
    allow = {"csrf": csrf_in(there.get("/account")), "user_code": device["user_code"], "decision": "allow"}
    assert "Signed in as" in there.post("/device", data=allow).text
    child, bobs = made_by(db_yard.human(), "child"), db_yard.human("bob")
    upload = "/upload/" + db_yard.agent(toolsets=["all"])("create_upload_link")["url"].rpartition("/")[2]
    reset = "/reset/" + db_yard.shell("create_reset_link", name="alice")["url"].rpartition("/")[2]
    assert http.get(upload).status_code == http.get(reset).status_code == 200

    assert here.post("/account/sign-ins/others", data={"csrf": csrf_in(here.get("/account"))}).status_code == 303

    assert here.get("/account").status_code == bob.get("/account").status_code == 200 and bobs("whoami")
    assert there.get("/account").is_redirect and server.http(child).get("/api/v1/me").status_code == 401
    assert app.status(granted) == 401 and http.get(upload).status_code == http.get(reset).status_code == 404
    poll = {"grant_type": "urn:ietf:params:oauth:grant-type:device_code", "client_id": "keepyard"}
    polled = http.post("/oauth/token", data=poll | {"device_code": device["device_code"]})
    for reply in (app.refresh(granted), command.refresh(login), app.exchange(code), polled):
        assert reply.status_code == 400, reply.text


def test_a_request_under_way_cannot_make_a_token_once_its_own_has_ended(db_yard):
    under_way = db_yard.human().context
    db_yard.shell("end_sign_ins", user="alice")
    with pytest.raises(Unauthenticated):
        call(under_way, create_token, {})
    assert working(db_yard) == set()


def test_a_sign_in_under_way_does_not_outlast_a_new_password(db_yard, monkeypatch):
    def overtaken(*arguments, check=sessions.check_password):
        right = check(*arguments)
        db_yard.shell("reset_password", name="alice", password="another one")
        return right

    db_yard.user("alice", password=PASSWORD)
    monkeypatch.setattr(sessions, "check_password", overtaken)
    assert db_yard.serve().http().post("/login", data={"name": "alice", "password": PASSWORD}).status_code == 401
    assert db_yard.shell.items("list_sessions", user="alice") == []


def test_a_token_ends_with_its_maker_unless_it_is_the_one_that_retires_it(db_yard):
    first = db_yard.human(label="first")
    second = made_by(first, "second")
    third = made_by(second, "third")
    made_by(second, "sibling")
    made_by(third, "fourth")
    third("revoke_token", id=second("whoami")["token"]["id"])
    assert working(db_yard) == {"first", "third", "fourth"}
    db_yard.human(label="unrelated")("revoke_token", id=first("whoami")["token"]["id"])
    assert working(db_yard) == {"unrelated"}


def test_the_shell_lists_and_ends_sessions(yard):
    server = yard.serve()
    browsers = [signed_in(yard, server), signed_in(yard, server)]
    yard.human(label="script")
    listed = json.loads(yard.cli("user", "sessions", "alice", "--json").stdout)
    yard.cli("user", "sign-out", "alice", listed[0]["id"])
    assert sorted(each.get("/account").status_code for each in browsers) == [200, 303]
    assert "--everything" in yard.cli("user", "sign-out", "alice", check=False).stderr and working(yard) == {"script"}
    yard.cli("user", "sign-out", "alice", "--everything")
    assert all(each.get("/account").is_redirect for each in browsers) and working(yard) == set()
