import secrets
import time
from base64 import b64encode, urlsafe_b64encode
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from joserfc import jwt
from joserfc.jwk import ECKey

from keepyard.access.claims import verified_email
from keepyard.errors import Invalid
from keepyard.operations.admin.identities import check_mapped_teams
from keepyard.settings import load_settings
from support.browser import assert_accessible
from support.listener import listening
from support.oauth import PASSWORD, App, csrf_in, query_of, signed_in
from support.yard import Client


def is_in(server, browser):
    """Whether the browser has a session, judged by a page that needs one."""
    return browser.get(App(server).url()).status_code == 200


def test_wrong_passwords_are_throttled_alike_for_every_name(db_yard, later):
    db_yard.user("alice", password=PASSWORD)
    http = db_yard.serve().http()
    for name in ("alice", "no\0body"):
        replies = [http.post("/login", data={"name": name, "password": "wrong"}) for _ in range(11)]
        assert [reply.status_code for reply in replies] == [401] * 10 + [429]
        assert 0 < int(replies[-1].headers["retry-after"]) <= 900
    right = {"name": " Alice", "password": PASSWORD}
    assert http.post("/login", data=right).status_code == 429
    later(minutes=16)
    assert http.post("/login", data=right).status_code == 303
    rows = db_yard.shell.items("list_audit", action="sign_in")
    assert {(row["user"], row["outcome"]) for row in rows} == {("alice", "ok"), ("alice", "refused"), (None, "refused")}


def test_signing_in_leads_only_to_this_site_and_only_from_it(yard):
    yard.user("alice", password="cafe\u0301 au lait")
    http, form = yard.serve().http(), {"name": "alice", "password": "caf\u00e9 au lait"}
    places = {"/v/a?b=c": "/v/a?b=c", "//b.example": "/", "/\\b.example": "/", "/\t/b.example": "/", "https://b": "/"}
    for wanted, given in places.items():
        assert http.post("/login", params={"next": wanted}, data=form).headers["location"] == given
    assert http.post("/login", data=form, headers={"Origin": "https://other.example"}).status_code == 403


def test_a_session_ends_by_signing_out_a_new_password_disabling_or_time(yard, later):
    server = yard.serve()
    first = signed_in(yard, server)
    copy = server.http()
    copy.cookies = dict(first.cookies)
    assert first.post("/logout").status_code == 403 and is_in(server, copy)
    first.post("/logout", data={"csrf": csrf_in(first.get(App(server).url()))})
    assert not is_in(server, copy)
    person = yard.human()
    assert person.refused("change_password", currentPassword="wrong", newPassword=PASSWORD)["code"] == 403
    assert person.refused("change_password", currentPassword=PASSWORD, newPassword="short")["code"] == 400
    for end in (
        lambda: person("change_password", currentPassword=PASSWORD, newPassword=PASSWORD),
        lambda: yard.shell("reset_password", name="alice", password=PASSWORD),
        lambda: later(days=15),
        lambda: yard.shell("update_user", name="alice", disabled=True),
    ):
        browser = signed_in(yard, server)
        assert is_in(server, browser)
        end()
        assert not is_in(server, browser)
    assert server.http().post("/login", data={"name": "alice", "password": PASSWORD}).status_code == 403


def test_an_invitation_makes_one_account_before_it_lapses(db_yard, later):
    db_yard.user("root", admin=True)
    root, server = db_yard.human("root"), db_yard.serve()
    root("add_team", name="crew")
    link, late, withdrawn, orphaned = (root("create_invitation", team="crew", email="b@example.org") for _ in range(4))
    http = server.http()

    def accept(invitation, name="bob", password=PASSWORD):
        return http.post(urlsplit(invitation["url"]).path, data={"name": name, "password": password}).status_code

    assert http.get(urlsplit(link["url"]).path).status_code == 200
    assert [accept(link, "root"), accept(link, "b b"), accept(link, password=""), accept(link)] == [409, 400, 400, 303]
    assert is_in(server, http) and accept(link, "carol") == 404
    bob = db_yard.shell.items("list_users")[0]
    assert (bob["name"], bob["email"], bob["teams"], bob["admin"]) == (
        "bob",
        "b@example.org",
        {"crew": "member"},
        False,
    )
    root("revoke_invitation", id=withdrawn["id"])
    assert accept(withdrawn, "carol") == 404
    root("join_team", team="crew", user="bob", role="admin")
    root("leave_team", team="crew", user="root")
    assert accept(orphaned, "carol") == 404
    db_yard.shell("join_team", team="crew", user="root", role="admin")
    later(days=8)
    assert accept(late, "carol") == 404 and root.items("list_invitations") == []


def test_settings_that_would_be_unsafe_or_lock_everyone_out_are_refused():
    for flags in ({"oauth_redirect_schemes": "zed,JavaScript:"}, {"password_sign_in": False}, {"oidc_teams": "staff"}):
        with pytest.raises(Invalid):
            load_settings(flags, environ={"KEEPYARD_CONFIG": "/dev/null"})


class Provider:
    """An OpenID Connect provider that checks the client's secret and PKCE, and vouches for whom the test says."""

    def __init__(self):
        self.url, self.codes, self.claims, self.extra = "", {}, {}, {}
        self.key = self.signing_key = ECKey.generate_key("P-256", {"kid": "one"})
        self.replies = {}
        """Other bodies than its own for some paths."""

    def answer(self, request):
        path = urlsplit(request.path).path
        if path in self.replies:
            return 200, {}, self.replies[path]
        if path == "/authorize":
            asked, code = query_of(request.path), secrets.token_hex()
            self.codes[code] = asked
            return (
                302,
                {"Location": f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"},
                b"",
            )
        if path == "/token":
            return self.token(dict(parse_qsl(request.body.decode())), request.headers["authorization"])
        described = {f"{name}_endpoint": f"{self.url}/{name}" for name in ("token", "userinfo")}
        described |= {"issuer": self.url, "authorization_endpoint": f"{self.url}/authorize"}
        described |= {"jwks_uri": f"{self.url}/keys", "id_token_signing_alg_values_supported": ["ES256"]}
        keys, more = {"keys": [self.key.as_dict(private=False)]}, {"sub": self.claims.get("sub")} | self.extra
        return 200, {}, {"/.well-known/openid-configuration": described, "/keys": keys, "/userinfo": more}[path]

    def token(self, form, authorization):
        asked = self.codes.pop(form["code"], {})
        proof = urlsafe_b64encode(sha256(form["code_verifier"].encode()).digest()).decode().rstrip("=")
        if asked.get("code_challenge") != proof or authorization != f"Basic {b64encode(b'yard:hush').decode()}":
            return 400, {}, {"error": "invalid_grant"}
        now = int(time.time())
        claims = {"iss": self.url, "aud": "yard", "iat": now, "exp": now + 600, "nonce": asked["nonce"]}
        signed = jwt.encode({"alg": "ES256", "kid": "one"}, claims | self.claims, self.signing_key)
        return 200, {}, {"token_type": "Bearer", "access_token": "opaque", "id_token": signed}

    def callback(self, browser, start="/login/oidc?next=/vaults", **claims):
        self.claims = claims
        return browser.get(browser.get(start).headers["location"]).headers["location"]

    def sign_in(self, browser, **claims):
        return browser.get(self.callback(browser, **claims))

    def linking(self, browser, **claims):
        """Press the account page's button. Returns where the provider sends the browser back to."""
        self.claims = claims
        begun = browser.post("/account/link", data={"csrf": csrf_in(browser.get("/account"))})
        return browser.get(begun.headers["location"]).headers["location"]

    def link(self, browser, **claims):
        return browser.get(self.linking(browser, **claims))


@pytest.fixture
def provider(yard):
    made = Provider()
    with listening(made.answer) as made.url:
        yard.configure(oidc_issuer=made.url, oidc_client_id="yard", oidc_client_secret="hush")
        yield made


def last_signed_in(yard):
    return yard.shell.items("list_audit", action="sign_in", outcome="ok")[0]["user"]


def test_someone_without_a_password_can_leave_and_the_provider_does_not_bring_them_back(yard, provider):
    yard.user("alice", email="alice@example.org")
    browser, claims = yard.serve().http(), {"sub": "1", "email": "alice@example.org", "email_verified": True}
    provider.sign_in(browser, **claims)
    form = {"csrf": csrf_in(browser.get("/account/delete")), "user": "alice", "confirm": "alice"}
    assert "Sign in" in yard.human().refused("delete_user", user="alice", confirm="alice")["error"]
    assert browser.post("/account/delete", data=form).headers["location"] == "/goodbye"
    assert provider.sign_in(browser, **claims).status_code == 403
    yard.configure(oidc_create_users=True)
    provider.sign_in(yard.serve().http(), **claims)
    assert last_signed_in(yard) == "alice-2"


def test_a_provider_signs_people_in_and_only_a_verified_address_finds_an_account(db_yard, provider):
    db_yard.configure(oidc_create_users=True)
    db_yard.user("alice", email="alice@example.org")
    db_yard.user("bob")
    server = db_yard.serve()
    browser = server.http()

    def who(**claims):
        assert provider.sign_in(browser, **claims).headers["location"] == "/vaults"
        return last_signed_in(db_yard)

    assert who(sub="1", email="alice@example.org", email_verified=False, preferred_username="alice") == "alice-2"
    assert is_in(server, browser)
    assert who(sub="2", email="bob@keepyard.invalid", email_verified=True, name="Zoë Ñ") == "zoe-n"
    assert who(sub="3", email="Alice@Example.org", email_verified=True) == "alice"
    assert who(sub="3", email="changed@example.org") == "alice"
    assert who(sub="4", email="alice@example.org", email_verified=True) == "alice-3"
    db_yard.user("root", admin=True)
    db_yard.human("root")("add_user", name="decoy", email="erin@example.org", password=PASSWORD)
    assert who(sub="5", email="erin@example.org", email_verified=True) == "erin"
    db_yard.shell("update_user", name="alice", disabled=True)
    assert provider.sign_in(browser, sub="3").status_code == 403


def test_an_answer_that_is_forged_replayed_or_meant_for_another_is_refused(yard, provider):
    yard.configure(oidc_create_users=True)
    server = yard.serve()
    browser = server.http()
    for wrong in ({"aud": "other"}, {"iss": "https://other.example"}, {"nonce": "old"}, {"exp": 1}):
        assert provider.sign_in(browser, sub="1", **wrong).status_code == 401, wrong
    provider.signing_key = ECKey.generate_key("P-256", {"kid": "one"})
    assert provider.sign_in(browser, sub="1").status_code == 401
    provider.signing_key = provider.key
    assert browser.get(provider.callback(browser, sub="1").replace("state=", "state=x")).status_code == 401
    callback = provider.callback(browser, sub="1")
    assert server.http().get(callback).status_code == 401 and yard.shell.items("list_users") == []
    assert [browser.get(callback).status_code for _ in range(2)] == [303, 401]


def test_domains_limit_who_signs_in_and_groups_decide_their_teams(yard, provider):
    yard.configure(oidc_allowed_domains="example.org", oidc_teams="Staff=crew,ops=ops")
    browser, dana = yard.serve().http(), {"sub": "1", "email": "dana@example.org", "email_verified": True}
    for wrong in ({"email": "dana@example.org.other.example"}, {"email_verified": "false"}):
        assert provider.sign_in(browser, **dana | wrong).status_code == 403

    def teams(**claims):
        assert provider.sign_in(browser, **dana | claims).status_code == 303
        return yard.shell.items("list_users")[0]["teams"]

    assert teams(groups=["Staff", "unmapped"]) == {"crew": "member"}
    yard.shell("add_team", name="club", admin="dana")
    provider.extra = {"groups": ["ops"]}
    assert teams() == {"club": "admin", "ops": "member"}
    yard.shell("join_team", team="ops", user="dana", role="admin")
    assert teams(groups=[]) == {"club": "admin", "ops": "admin"}


def test_a_server_can_take_only_invited_people_and_no_passwords(yard, provider):
    yard.configure(password_sign_in=False)
    yard.user("alice", password=PASSWORD)
    browser = yard.serve().http()
    assert browser.post("/login", data={"name": "alice", "password": PASSWORD}).status_code == 403
    assert provider.sign_in(browser, sub="1").status_code == 403
    start = "/login/oidc?invitation=" + yard.shell("create_invitation")["url"].rpartition("/")[2]
    assert [provider.sign_in(browser, start=start, sub=each).status_code for each in "12"] == [303, 404]


DANA = {"sub": "1", "email": "dana@example.org", "email_verified": True}


@pytest.mark.parametrize("settings", [{}, {"oidc_allowed_domains": "example.org", "oidc_create_users": False}])
def test_a_provider_alone_gives_no_one_an_account(yard, provider, settings):
    yard.configure(**settings)
    yard.user("erin", email="erin@example.org")
    browser = yard.serve().http()
    refusal = provider.sign_in(browser, **DANA)
    assert refusal.status_code == 403 and "invitation" in refusal.text
    assert provider.sign_in(browser, **DANA | {"email": "erin@example.org"}).status_code == 303
    assert [user["name"] for user in yard.shell.items("list_users")] == ["erin"]


def test_google_vouches_only_for_the_addresses_that_it_hosts(yard, provider, monkeypatch):
    assert verified_email(DANA | {"iss": "https://accounts.google.com"}) is None
    monkeypatch.setattr("keepyard.access.claims._GOOGLE", [provider.url])
    yard.user("dana", email="dana@example.org")
    assert provider.sign_in(yard.serve().http(), **DANA).status_code == 403
    yard.configure(oidc_allowed_domains="example.org,gmail.com")
    browser = yard.serve().http()
    for outsider in ({}, {"hd": "other.example"}, {"hd": ""}, {"hd": "example.org", "email": "dana@other.example"}):
        assert provider.sign_in(browser, **DANA | outsider).status_code == 403, outsider
    assert provider.sign_in(browser, **DANA, hd="Example.org").status_code == 303 and last_signed_in(yard) == "dana"
    assert provider.sign_in(browser, **DANA | {"sub": "2", "email": "erin@gmail.com"}).status_code == 303


def test_entra_verifies_an_address_by_its_own_claim(yard, provider):
    yard.configure(oidc_allowed_domains="example.org")
    browser, dana = yard.serve().http(), {"sub": "1", "email": "dana@example.org"}
    assert [provider.sign_in(browser, **dana, xms_edov=each).status_code for each in (False, True)] == [403, 303]


def test_groups_too_many_to_list_leave_teams_alone(yard, provider):
    yard.configure(oidc_create_users=True, oidc_teams="staff=crew,ops=ops")
    browser = yard.serve().http()

    def teams(**claims):
        assert provider.sign_in(browser, **DANA, **claims).status_code == 303
        return list(yard.shell.items("list_users")[0]["teams"])

    assert teams(groups=["staff"]) == teams(_claim_names={"groups": "src1"}) == teams(hasgroups=True) == ["crew"]
    assert teams(groups=["ops"], hasgroups=True) == ["ops"]
    # Someone who is in no group has no claim at all.
    assert teams(_claim_names={"address": "src1"}) == []


def test_a_provider_without_keys_or_endpoints_is_named_and_works_once_mended(yard, provider):
    yard.configure(oidc_create_users=True)
    browser = yard.serve().http()
    for described in ({}, [], {"issuer": provider.url, "authorization_endpoint": f"{provider.url}/authorize"}):
        provider.replies = {"/.well-known/openid-configuration": described}
        reply = browser.get("/login/oidc")
        assert reply.status_code == 503 and "oidc_issuer" in reply.text, described
    for keys in ({}, {"keys": []}, {"keys": None}, [], {"keys": [{}]}, {"keys": ["x"]}, {"keys": [{"kty": "RSA"}]}):
        provider.replies = {"/keys": keys}
        reply = provider.sign_in(browser, **DANA)
        assert reply.status_code == 503 and "signing key" in reply.text, keys
    provider.replies = {}
    assert provider.sign_in(browser, **DANA).status_code == 303


def test_a_person_links_sees_and_unlinks_their_account_at_the_provider(db_yard, provider):
    db_yard.configure(oidc_teams="staff=crew")
    server = db_yard.serve()
    alice, elsewhere = signed_in(db_yard, server, email="dana@example.org"), server.http()
    claims = {"sub": "1", "email": "<b>al</b>@example.org", "groups": ["staff"]}
    assert provider.sign_in(elsewhere, **claims).status_code == 403
    assert provider.link(alice, **claims).headers["location"] == "/account"
    assert "&lt;b&gt;al" in alice.get("/account").text and db_yard.human()("whoami")["teams"] == {"crew": "member"}
    assert provider.sign_in(elsewhere, **claims | DANA).status_code == 303 and last_signed_in(db_yard) == "alice"
    (seen,) = server.http(db_yard.human()).get("/api/v1/me/identities").json()["items"]
    assert seen == {"issuer": provider.url, "subject": "1", "label": "dana@example.org"}
    assert db_yard.agent().refused("unlink_identities")["code"] == 403
    assert db_yard.human("bob", label="bob's").refused("unlink_identities", user="alice")["code"] == 403
    assert alice.post("/account/unlink", data={"csrf": csrf_in(alice.get("/account"))}).status_code == 303
    assert is_in(server, alice) and not is_in(server, elsewhere) and db_yard.human()("whoami")["teams"] == {}
    # Nor does her verified address link it again.
    assert provider.sign_in(elsewhere, **DANA).status_code == 403


@pytest.mark.parametrize("keep", [False, True])
def test_a_new_password_unlinks_the_account_that_whoever_knew_the_old_one_could_link(db_yard, provider, keep):
    server = db_yard.serve()
    provider.link(signed_in(db_yard, server), sub="1")
    new = db_yard.human()("change_password", currentPassword=PASSWORD, newPassword=PASSWORD, keepIdentities=keep)
    assert new["unlinked"] != keep and provider.sign_in(server.http(), sub="1").status_code == (303 if keep else 403)


def test_a_group_fills_a_team_that_a_member_formed_only_once_the_shell_adopts_it(db_yard, provider):
    mallory = db_yard.human("mallory")
    mallory("add_team", name="research")
    db_yard.configure(oidc_create_users=True, oidc_teams="staff=research,ops=ops")
    browser = db_yard.serve().http()

    def teams():
        assert provider.sign_in(browser, **DANA, groups=["staff", "ops"]).status_code == 303
        return list(db_yard.shell.items("list_users")[0]["teams"])

    assert teams() == ["ops"] and "research" in next(check_mapped_teams(db_yard.services)).message
    assert mallory.refused("adopt_team", team="research")["code"] == 403
    db_yard.cli("team", "adopt", "research")
    assert teams() == ["ops", "research"] and list(check_mapped_teams(db_yard.services)) == []


def test_a_borrowed_browser_cannot_link_a_way_in(yard, provider):
    alice = signed_in(yard, yard.serve(), "alice")
    yard.clock = lambda: datetime.now(UTC) + timedelta(minutes=11)
    for password, to_provider in (("", False), ("wrong", False), (PASSWORD, True)):
        sent = alice.post("/account/link", data={"csrf": csrf_in(alice.get("/account")), "password": password})
        assert sent.headers.get("location", "").startswith(provider.url) == to_provider


def test_a_link_is_made_only_by_whoever_asked_and_takes_no_one_elses(yard, provider):
    server = yard.serve()
    alice, bob = (signed_in(yard, server, name) for name in ("alice", "bob"))
    assert alice.post("/account/link").status_code == 403
    for next_person in (None, "bob"):
        shared = signed_in(yard, server)
        callback = provider.linking(shared, sub="1")
        shared.post("/logout", data={"csrf": csrf_in(shared.get("/account"))})
        if next_person:
            shared.post("/login", data={"name": next_person, "password": PASSWORD})
        assert shared.get(callback).status_code == 401
    assert yard.shell.items("list_audit", action="link_identity") == []
    assert [provider.link(alice, sub=each).status_code for each in "112"] == [303, 303, 409]
    taken = provider.link(bob, sub="1")
    assert taken.status_code == 409 and "keepyard user unlink alice" in taken.text
    assert yard.human("bob").items("list_identities") == []


def test_only_the_shell_unlinks_someones_last_way_in(yard, provider):
    yard.configure(oidc_create_users=True)
    provider.sign_in(yard.serve().http(), **DANA)
    dana = Client(yard, yard.shell("create_token", user="dana", human=True)["token"])
    assert dana.refused("unlink_identities")["code"] == 409
    assert "dana@example.org" in yard.cli("user", "identities", "dana").stdout
    yard.cli("user", "unlink", "dana")
    assert dana.items("list_identities") == []


def test_linking_works_in_a_browser(yard, provider, browser):
    provider.claims = {"sub": "1", "preferred_username": "alice@example.org"}
    page = browser.person()
    page.goto("/account")
    page.get_by_role("button", name="Link").click()
    page.get_by_text("alice@example.org").wait_for()
    assert_accessible(page)
    page.get_by_role("button", name="Unlink").click()
    page.get_by_role("button", name="Link your").wait_for()
