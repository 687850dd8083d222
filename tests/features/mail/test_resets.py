from functools import partial
from urllib.parse import urlsplit

import pytest

from keepyard.db import accounts, sign_in
from support.mail import Mailbox, link_in
from support.oauth import PASSWORD, signed_in
from support.programs import eventually

NEW = "battery staple"


class Site:
    def __init__(self, yard):
        self.yard, self.mailbox, self.server = yard, Mailbox(yard), yard.serve()
        yard.user("alice", email="alice@example.org", password=PASSWORD)

    def mail(self):
        """What the running server has sent since the last call."""
        eventually(lambda: self.yard.sql("SELECT id FROM outbox WHERE due_at IS NOT NULL") == [])
        return self.mailbox.deliver()

    def forgot(self, name="alice"):
        reply = self.server.http().post("/forgot", data={"name": name})
        assert (reply.status_code, reply.headers["location"], reply.text) == (303, "/forgot?asked=1", "")
        return self.mail()

    def reset(self, link, password=NEW):
        return self.server.http().post(link, data={"password": password}).status_code

    def signs_in(self, name, password):
        return self.server.http().post("/login", data={"name": name, "password": password}).status_code == 303

    def confirm(self, name, email):
        person = self.yard.human(name)
        assert person("change_email", email=email, currentPassword=PASSWORD)["pending"]
        person("confirm_email", link=link_in(self.mail()[0]))


def test_a_link_resets_a_password_once_and_opening_it_changes_nothing(db_yard):
    site = Site(db_yard)
    elsewhere, agent = signed_in(db_yard, site.server), db_yard.agent(label="nightly")
    [message] = site.forgot("ALICE@example.org")
    link, http = link_in(message), site.server.http()
    assert message.recipients == ["alice@example.org"]
    assert [http.get(link).status_code for _ in range(2)] == [200, 200] and site.reset(link, "short") == 400
    assert elsewhere.get("/account").status_code == 200
    assert "nightly" in http.post(link, data={"password": NEW, "keep_tokens": "1"}, follow_redirects=True).text
    assert elsewhere.get("/account").is_redirect and agent("whoami") and site.reset(link, "a third one") == 404
    assert site.signs_in("alice", NEW) and not site.signs_in("alice", PASSWORD)


def test_a_link_does_not_follow_the_host_header(yard):
    yard.configure(public_url="https://notes.example.org")
    site = Site(yard)
    site.server.http().post("/forgot", data={"name": "alice"}, headers={"X-Forwarded-Host": "evil.example"})
    [message] = site.mail()
    assert "\nhttps://notes.example.org/reset/" in message.get_content()


@pytest.mark.parametrize("change", ["time", "password", "address", "own address", "disabled", "another link"])
def test_a_link_dies(yard, later, change):
    site = Site(yard)
    link = link_in(site.forgot()[0])
    {
        "time": lambda: later(minutes=61),
        "password": lambda: yard.human()("change_password", currentPassword=PASSWORD, newPassword=PASSWORD),
        "address": lambda: [yard.shell("update_user", name="alice", email=f"{n}@example.org") for n in ("b", "alice")],
        "own address": lambda: site.confirm("alice", "new@example.org"),
        "disabled": lambda: [yard.shell("update_user", name="alice", disabled=each) for each in (True, False)],
        "another link": lambda: site.reset(link_in(site.forgot()[0]), PASSWORD),
    }[change]()
    assert site.reset(link) == 404 and site.signs_in("alice", PASSWORD)


def test_the_answer_is_the_same_for_accounts_that_get_no_link(yard):
    site = Site(yard)
    yard.user("federated", email="federated@example.org")
    yard.user("off", email="off@example.org", password=PASSWORD)
    yard.user("bare", password=PASSWORD)
    yard.shell("update_user", name="off", disabled=True)
    yard.shell("add_team", name="crew")
    with yard.services.database.write() as connection:
        sign_in.link(connection, "https://id.example.org", "1", accounts.named(connection, "federated").id)
    for name in ("nobody", "nobody@example.org", "federated", "off", "bare", "crew", "", "\0@"):
        assert site.forgot(name) == []
    assert [yard.shell.refused("create_reset_link", name=name)["code"] for name in ("federated", "off")] == [409, 409]


def test_asking_is_throttled_without_locking_the_owner_out(yard):
    site = Site(yard)
    sent = [message for _ in range(20) for message in site.forgot()]
    refusal = site.server.http().post("/forgot", data={"name": "nobody"})
    assert len(sent) == 3 and refusal.status_code == 429 and "retry-after" in refusal.headers
    assert site.reset(link_in(sent[0])) == 303


def test_an_admin_who_types_their_own_mailbox_cannot_reset_the_password(yard):
    site = Site(yard)
    yard.user("root", admin=True)
    root = yard.human("root")
    root("create_invitation", email="root@example.org")
    forwarded = link_in(site.mail()[0])
    assert site.server.http().post(forwarded, data={"name": "bob", "password": PASSWORD}).status_code == 303
    root("add_user", name="carol", email="root@example.org", password=PASSWORD)
    assert site.forgot("bob") == site.forgot("carol") == site.forgot("root@example.org") == []
    assert root.refused("create_reset_link", name="bob")["code"] == 403
    yard._users.add("bob")
    site.confirm("bob", "bob@example.org")
    assert [message.recipients for message in site.forgot("bob")] == [["bob@example.org"]]


@pytest.mark.parametrize("way", ["change", "shell", "printed link", "change and keep", "mailed link"])
def test_a_mailbox_that_was_confirmed_with_the_old_password_cannot_reset_the_new(yard, way):
    site = Site(yard)
    site.confirm("alice", "whoever@example.org")
    change = partial(yard.human(), "change_password", currentPassword=PASSWORD, newPassword=NEW)
    {
        "change": change,
        "shell": lambda: yard.shell("reset_password", name="alice", password=NEW),
        "printed link": lambda: site.reset(urlsplit(yard.shell("create_reset_link", name="alice")["url"]).path),
        "change and keep": lambda: change(keepEmail=True),
        "mailed link": lambda: site.reset(link_in(site.forgot()[-1])),
    }[way]()
    site.mail()
    assert site.signs_in("alice", NEW) and len(site.forgot()) == (way in ("change and keep", "mailed link"))


def test_an_address_changes_only_with_the_password_the_mailbox_and_the_account(db_yard):
    site = Site(db_yard)
    db_yard.user("bob", password=PASSWORD)
    alice, bob = db_yard.human(), db_yard.human("bob")
    assert alice.refused("change_email", email="new@example.org", currentPassword="a guess")["code"] == 403
    alice("change_email", email="new@example.org", currentPassword=PASSWORD)
    link = link_in(site.mail()[0])
    assert bob.refused("confirm_email", link=link)["code"] == 404 and site.reset("/reset/" + link.split("/")[-1]) == 404
    assert (
        signed_in(db_yard, site.server).get(link).status_code == 200 and alice("whoami")["email"] == "alice@example.org"
    )
    alice("confirm_email", link=link)
    assert [message.recipients for message in site.mail()] == [["alice@example.org"]]
    assert alice("whoami")["emailConfirmed"] and alice.refused("confirm_email", link=link)["code"] == 404
    with db_yard.services.database.read() as connection:
        assert accounts.with_verified_email(connection, "new@example.org") == [], "a provider's sign-in would find it"
    bob("change_email", email="New@example.org", currentPassword=PASSWORD)
    assert bob.refused("confirm_email", link=link_in(site.mail()[0]))["code"] == 409


def test_without_mail_the_shell_prints_a_link_and_an_address_is_only_a_claim(yard):
    yard.user("alice")
    link, http = yard.cli("user", "reset-link", "alice").stdout.strip(), yard.serve().http()
    assert "/forgot" not in http.get("/login").text and http.get("/forgot").status_code == 404
    assert http.post(link[link.index("/reset/") :], data={"password": NEW}).status_code == 303
    assert not yard.human()("change_email", email="boss@example.org", currentPassword=NEW)["pending"]
    assert yard.human("bob").refused("grant", to="boss@example.org", role="reader")["code"] == 404
