"""The server's side of `keepyard login`: who is issued a person's credential, and the device flow."""

import pytest

from support.oauth import App, consent, query_of, signed_in

DEVICE_GRANT = "urn:ietf:params:oauth:grant-type:device_code"


class Device:
    def __init__(self, server):
        self.http = server.http()
        self.asked = self.http.post("/oauth/device", data={"client_id": "keepyard", "device": "<b>box"}).json()
        self.page = self.asked["verification_uri_complete"]

    def poll(self, **changes):
        form = {"grant_type": DEVICE_GRANT, "client_id": "keepyard", "device_code": self.asked["device_code"]}
        return self.http.post("/oauth/token", data=form | changes).json()


def me(server, tokens):
    return server.http().get("/api/v1/me", headers={"Authorization": f"Bearer {tokens['access_token']}"})


@pytest.fixture
def server(yard, later):
    return yard.serve()


def test_only_the_command_gets_a_persons_credential_and_it_is_not_for_mcp(yard, server):
    person, command, namesake = (
        signed_in(yard, server),
        App(server, "keepyard"),
        App(server, client_name="keepyard command"),
    )
    assert "all of your rights" in person.get(command.url()).text
    assert "all of your rights" not in person.get(namesake.url()).text
    ours, theirs = command.tokens(person), namesake.tokens(person)
    assert me(server, ours).json()["token"]["kind"] == "human" and command.status(ours) == 401
    assert me(server, theirs).status_code == 401
    assert [each["kind"] for each in yard.shell.items("list_apps")] == ["human", "agent"]
    assert namesake.http.post("/oauth/device", data={"client_id": namesake.id}).json()["error"] == "unauthorized_client"


def test_the_commands_code_goes_only_to_loopback_and_needs_pkce(yard, server):
    person, command = signed_in(yard, server), App(server, "keepyard")
    assert person.get(command.url(redirect_uri="https://other.example/callback")).status_code == 400
    assert "code" not in query_of(person.get(command.url(code_challenge=None)).headers["location"])
    assert command.exchange(command.code(person), code_verifier="x" * 43).json()["error"] == "invalid_grant"


def test_a_device_waits_then_gets_its_credential_once(db_yard, later):
    server = db_yard.serve()
    person, device = signed_in(db_yard, server), Device(server)
    assert device.poll()["error"] == "authorization_pending"
    later(seconds=-60)
    assert device.poll()["error"] == "slow_down"
    later(seconds=120)
    assert server.http().get(device.page).headers["location"].startswith("/login")
    page = person.get("/device", params={"user_code": device.asked["user_code"].lower().replace("-", " ")}).text
    assert device.asked["user_code"] in page and "&lt;b&gt;box" in page and "all of your rights" in page
    assert person.post(device.page, data={"decision": "allow"}).status_code == 403
    assert device.poll()["error"] == "authorization_pending"
    consent(person, device.page)
    assert person.get(device.page).status_code == 404
    assert device.poll(client_id=App(server).id)["error"] == "unauthorized_client"
    assert App(server, "keepyard").exchange(device.asked["device_code"]).json()["error"] == "invalid_grant"
    tokens = device.poll()
    assert me(server, tokens).json()["token"]["label"] == "keepyard command on <b>box"
    assert device.poll()["error"] == "invalid_grant" and me(server, tokens).status_code == 401


def test_a_denied_or_expired_code_gives_nothing(yard, server, later):
    person, denied, forgotten = signed_in(yard, server), Device(server), Device(server)
    consent(person, denied.page, decision="deny")
    assert denied.poll()["error"] == "access_denied"
    later(minutes=11)
    assert forgotten.poll()["error"] == "expired_token" and person.get(forgotten.page).status_code == 404
    assert yard.shell.items("list_apps") == []


def test_codes_cannot_be_guessed_or_asked_for_without_end(yard, server, later, monkeypatch):
    person, device = signed_in(yard, server), Device(server)
    assert {person.get("/device?user_code=AAAAAAAA").status_code for _ in range(10)} == {404}
    assert person.get(device.page).status_code == 429
    monkeypatch.setattr("keepyard.access.oauth.devices._MOST_PER_ADDRESS", 1)
    assert device.http.post("/oauth/device", data={"client_id": "keepyard"}).status_code == 429
    later(minutes=16)
    assert person.get(Device(server).page).status_code == 200


def test_a_refresh_whose_reply_was_lost_can_be_repeated_but_two_holders_are_found_out(db_yard, later):
    server = db_yard.serve()
    command = App(server, "keepyard")
    first = command.tokens(signed_in(db_yard, server))
    lost = command.refresh(first).json()
    later(days=1)
    kept = command.refresh(first).json()
    assert me(server, kept).status_code == 200
    assert command.refresh(lost).status_code == 400 and me(server, kept).status_code == 401


def made_with(server, tokens, **wanted):
    headers = {"Authorization": f"Bearer {tokens['access_token']}"}
    made = server.http().post("/api/v1/tokens", json=wanted, headers=headers).json()
    return made | {"access_token": made["token"]}


def test_a_thief_who_refreshes_first_is_found_out_and_keeps_no_token(yard, server, later):
    command, person = App(server, "keepyard"), signed_in(yard, server)
    owners = command.tokens(person)
    stolen = command.refresh(owners).json()
    hidden = made_with(server, made_with(server, stolen, human=True), human=True)
    # Listing them stores when each was last used.
    server.http().get("/api/v1/tokens", headers={"Authorization": f"Bearer {hidden['token']}"}).raise_for_status()
    later(minutes=45)
    assert command.refresh(owners).status_code == 400
    assert me(server, stolen).status_code == me(server, hidden).status_code == 401


def test_an_agents_token_outlasts_an_idle_login_but_not_a_revoked_one(db_yard, later):
    server = db_yard.serve()
    command, person = App(server, "keepyard"), signed_in(db_yard, server)
    lost, idle = command.tokens(person), command.tokens(person)
    of_lost, of_idle = made_with(server, lost), made_with(server, idle)
    db_yard.shell("revoke_token", id=me(server, lost).json()["token"]["id"])
    later(days=100)
    assert me(server, of_lost).status_code == 401 and me(server, of_idle).json()["token"]["kind"] == "agent"


def test_an_idle_login_can_be_revoked_while_its_tokens_work_and_the_page_and_audit_name_them(db_yard, later):
    server = db_yard.serve()
    login = App(server, "keepyard").tokens(signed_in(db_yard, server))
    made = made_with(server, login, label="codex on <b>box")
    later(days=100)
    person = db_yard.human()
    page = signed_in(db_yard, server).get("/account/sign-ins").text
    assert page.count("also ends the tokens that it made: codex on &lt;b&gt;box<") == 1
    assert [each["id"] for each in person.items("list_apps")] == [made["loginId"]]
    person("revoke_token", id=made["loginId"])
    assert me(server, made).status_code == 401 and not person.items("list_apps")
    ended = [each["detail"] for each in person.items("list_audit") if each["action"] == "revoke_token"]
    assert {each["token"]: each.get("parent") for each in ended} == {made["id"]: made["loginId"], made["loginId"]: None}
