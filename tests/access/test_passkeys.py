"""What the server makes of a passkey's answers. tests/web/test_passkey_pages.py has a real browser give them."""

import json

import pytest

from keepyard.operations.admin.sessions import Visitor, start_session
from support.backups import archive_of, restored
from support.oauth import PASSWORD, csrf_in, signed_in
from support.passkeys import PRESENT, PUBLIC_URL, Authenticator, challenge

pytestmark = pytest.mark.usefixtures("cheap_hashes")


def with_passkey(yard):
    yard.configure(public_url=PUBLIC_URL)
    server, key = yard.serve(), Authenticator()
    person = signed_in(yard, server)
    assert key.add(person).status_code == 303
    return server, person, key


def names(yard):
    return [each["name"] for each in yard.shell.items("list_passkeys", user="alice")]


def test_a_challenge_is_good_once_in_its_own_browser_on_any_worker_for_five_minutes(db_yard, later):
    server, _, key = with_passkey(db_yard)
    first, stranger, second = server.http(), server.http(), db_yard.serve().http()
    form = {"answer": key.proof(challenge(first))}
    second.cookies.update(dict(first.cookies))
    assert stranger.post("/login/passkey", data=form).status_code == 401
    challenge(stranger)
    assert "another browser" in stranger.post("/login/passkey", data=form).text
    assert second.post("/login/passkey", data=form | {"next": "//b.example"}).headers["location"] == "/"
    assert second.get("/account").status_code == 200
    assert "used already" in first.post("/login/passkey", data=form).text
    slow = {"answer": key.proof(challenge(first))}
    later(minutes=6)
    assert "took too long" in first.post("/login/passkey", data=slow).text
    assert first.get("/account").is_redirect
    rows = [row for row in db_yard.shell.items("list_audit", action="sign_in") if row["detail"]["method"] == "passkey"]
    assert [row["user"] for row in rows if row["outcome"] == "ok"] == ["alice"]


def test_nothing_but_a_verified_answer_signs_in_or_stores_a_row(yard):
    server, _, key = with_passkey(yard)
    http, before = server.http(), yard.sql("SELECT * FROM spent_challenges")
    forged, elsewhere, as_other = Authenticator(), Authenticator("http://localhost:81"), Authenticator()
    vars(forged).update(id=key.id, user=key.user)
    vars(elsewhere).update(id=key.id, user=key.user, key=key.key)
    vars(as_other).update(id=key.id, user="Ym9i", key=key.key)
    answers = [each.proof(challenge(http)) for each in (forged, elsewhere, as_other, Authenticator())]
    answers += [key.proof(challenge(http), PRESENT), key.proof(challenge(http) | {"rpId": "b.example"})]
    garbled = json.loads(key.proof(challenge(http)))
    garbled["response"]["clientDataJSON"] = "W10"
    for answer in [*answers, json.dumps(garbled), "", "[]", "null", "\0", "[" * 5000, '{"id": "\\ud800"}']:
        assert http.post("/login/passkey", data={"answer": answer}).status_code == 401, answer[:80]
    assert yard.sql("SELECT * FROM spent_challenges") == before
    assert key.sign_in(http).status_code == 303


def test_a_borrowed_session_or_a_token_cannot_add_or_remove_a_passkey(db_yard, later):
    server, person, _ = with_passkey(db_yard)
    [held] = db_yard.human().items("list_passkeys")
    later(minutes=11)
    for password in ("", "wrong"):
        assert Authenticator().add(person, password=password).status_code == 403
        form = {"csrf": csrf_in(person.get("/account")), "id": held["id"], "password": password}
        assert person.post("/account/passkeys/remove", data=form).status_code == 403
    assert len(db_yard.shell.items("list_audit", action="add_passkey", outcome="refused")) == 2
    # Neither a challenge for signing in nor another session's stands for the password.
    fresh = signed_in(db_yard, server)
    options = fresh.post("/account/passkeys/options", data={"csrf": csrf_in(fresh.get("/account"))}).json()
    for given in (options, options | {"challenge": challenge(person)["challenge"]}):
        assert person.post("/account/passkeys", data=form | {"answer": Authenticator().made(given)}).status_code == 400
    by_provider = start_session(Visitor(db_yard.services, "req_0", ""), db_yard.human().context.user, "oidc")
    borrowed = server.http()
    borrowed.cookies.set("keepyard_session", by_provider)
    assert Authenticator().add(borrowed).status_code == 403
    rest, removal = server.http(db_yard.human()), f"/api/v1/me/passkeys/{held['id']}/remove"
    assert rest.post("/account/passkeys/options", data={"password": PASSWORD}).headers["location"] == "/login"
    assert rest.post(removal, json={}).status_code == 403
    assert names(db_yard) == ["Phone"]
    assert Authenticator().add(person, "Laptop", PASSWORD).status_code == 303
    assert rest.post(removal, json={"password": PASSWORD}).status_code == 200
    assert [each["name"] for each in rest.get("/api/v1/me/passkeys").json()["items"]] == ["Laptop"]


def test_no_one_can_take_over_anothers_passkey_by_adding_its_id(yard):
    server, _, key = with_passkey(yard)
    copy = Authenticator()
    copy.id = key.id
    assert copy.add(signed_in(yard, server, "bob")).status_code == 409
    assert key.sign_in(server.http()).status_code == 303


def test_the_shell_removes_a_lost_devices_passkey_and_its_sessions(db_yard):
    server, person, key = with_passkey(db_yard)
    lost = server.http()
    key.sign_in(lost)
    db_yard.user("root", admin=True)
    for operation in ("list_passkeys", "list_sessions", "end_sign_ins"):
        assert db_yard.human("root").refused(operation, user="alice")["code"] == 403
    [listed] = json.loads(db_yard.cli("user", "passkeys", "alice", "--json").stdout)
    assert listed["lastUsedAt"] and lost.get("/account").status_code == 200
    db_yard.cli("user", "remove-passkey", listed["id"])
    assert lost.get("/account").is_redirect and person.get("/account").status_code == 200
    assert key.sign_in(lost).status_code == 401


def test_a_new_password_removes_the_passkeys_that_whoever_knew_the_old_one_could_add(db_yard):
    server, _, key = with_passkey(db_yard)
    passwords = {"currentPassword": PASSWORD, "newPassword": PASSWORD}
    db_yard.human()("change_password", **passwords, keepPasskeys=True)
    assert key.sign_in(server.http()).status_code == 303
    db_yard.human()("change_password", **passwords)
    assert key.sign_in(server.http()).status_code == 401
    assert key.add(signed_in(db_yard, server)).status_code == 303
    db_yard.shell("reset_password", name="alice", password=PASSWORD)
    assert key.sign_in(server.http()).status_code == 401 and names(db_yard) == []
    assert key.add(signed_in(db_yard, server)).status_code == 303
    link = db_yard.shell("create_reset_link", name="alice")["url"].removeprefix(PUBLIC_URL)
    assert server.http().post(link, data={"password": PASSWORD}).status_code == 303 and names(db_yard) == []


def test_a_passkey_works_only_where_the_password_would(yard):
    server, person, key = with_passkey(yard)
    yard.shell("update_user", name="alice", disabled=True)
    assert "disabled" in key.sign_in(server.http()).text
    yard.shell("update_user", name="alice", disabled=False)
    person, http = signed_in(yard, server), server.http()
    answer = {"answer": key.proof(challenge(http))}

    yard.configure(oidc_issuer="https://id.example.org", oidc_client_id="keepyard", password_sign_in=False)
    strict = yard.serve().http()
    strict.cookies.update(dict(http.cookies) | dict(person.cookies))
    assert "passkey" not in strict.get("/login").text
    assert strict.post("/login/passkey", data=answer).status_code == 403
    assert Authenticator().add(strict).status_code == 403

    yard.sql("UPDATE accounts SET password_hash = NULL")
    assert http.post("/login/passkey", data=answer).status_code == 401
    assert Authenticator().add(person).status_code == 403


@pytest.mark.parametrize(
    ("public_url", "host", "relying_party"),
    [
        ("https://notes.example.org:8443", "notes.example.org:8443", "notes.example.org"),
        ("https://notes.example.org", "localhost", "notes.example.org"),
        ("http://127.0.0.1:8000", "localhost:8000", "localhost"),
        ("http://127.0.0.1:8000", "127.0.0.1:8000", None),
        ("http://notes.example.org", "notes.example.org", None),
        ("https://192.0.2.1", "192.0.2.1", None),
    ],
)
def test_the_relying_party_is_the_public_name_or_the_page_says_why_there_is_none(yard, public_url, host, relying_party):
    yard.configure(public_url=public_url)
    http, headers = yard.serve().http(), {"Host": host}
    page, options = http.get("/login", headers=headers).text, http.post("/login/passkey/options", headers=headers)
    if relying_party:
        assert options.json()["rpId"] == relying_party and "Sign in with a passkey" in page
    else:
        assert options.status_code == 403 and "rowsers allow" in page and "passkeys.js" not in page


def test_a_passkey_signs_in_after_a_restore(db_yard):
    _, _, key = with_passkey(db_yard)
    copy = restored(db_yard, archive_of(db_yard))
    copy.configure(public_url=PUBLIC_URL)
    with copy.serve() as server:
        assert key.sign_in(server.http()).status_code == 303
