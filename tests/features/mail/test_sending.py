import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from keepyard.errors import Invalid
from keepyard.features.mail.sending import check_mail, send_mail
from keepyard.settings import load_settings
from keepyard.settings.mail import MailServer
from support.backups import records
from support.mail import Mailbox, link_in
from support.oauth import PASSWORD
from support.programs import eventually


def invite(yard, email="carol@example.org"):
    return yard.shell("create_invitation", email=email)


def troubles(yard):
    return " ".join(each.message for each in check_mail(yard.services) if each.level != "ok")


@pytest.mark.parametrize(
    ("tls", "typed", "meant"), [("starttls", "p%40ss%2F", "p@ss/"), ("implicit", "p%C3%A4ss", "päss")]
)
def test_a_password_goes_only_to_a_server_with_a_trusted_certificate(yard, later, monkeypatch, tls, typed, meant):
    yard.configure(public_url="https://notes.example.org", mail_from="Équipe <notes@example.org>")
    mailbox = Mailbox(yard, tls, f"yard:{typed}@")
    invite(yard)
    assert mailbox.deliver() == mailbox.logins == [] and "certificate is not trusted" in troubles(yard)
    monkeypatch.setenv("SSL_CERT_FILE", str(mailbox.certificate))
    later(minutes=2)
    [message] = mailbox.deliver()
    assert mailbox.logins == [("yard", meant)] and troubles(yard) == ""
    assert (message["From"], message.recipients) == ("Équipe <notes@example.org>", ["carol@example.org"])
    assert "\nhttps://notes.example.org/invite/kyi_" in message.get_content()


def test_nothing_crosses_a_network_in_the_clear_unless_the_url_says_so(yard):
    mailbox = Mailbox(yard, login="yard:secret@")
    invite(yard)
    assert mailbox.deliver() == mailbox.logins == [] and "STARTTLS" in troubles(yard)
    assert [MailServer.at(f"smtp://relay.example{end}").tls for end in ("", "?tls=off")] == ["starttls", "off"]


def test_a_wrong_password_is_reported_and_never_shown(yard, monkeypatch):
    mailbox = Mailbox(yard, "starttls", "yard:wrong-one@")
    monkeypatch.setenv("SSL_CERT_FILE", str(mailbox.certificate))
    file = yard.folder / "smtp-url"
    file.write_text(yard.variables.pop("KEEPYARD_SMTP_URL") + "\n")
    yard.configure(smtp_url_file=file)
    invite(yard)
    assert mailbox.deliver() == []
    done = yard.cli("doctor", check=False)
    assert done.returncode and "refused the user and password" in " ".join(done.stdout.split())
    assert "wrong-one" not in done.stdout + done.stderr + str(records(yard)) + repr(yard.settings)


@pytest.mark.parametrize("url", ["smtp://u:hunter2/x@host", "http://u:hunter2@host", "smtp://u:hunter2@host?tls=off"])
def test_a_wrong_url_is_refused_without_repeating_its_password(yard, url):
    with pytest.raises(Invalid) as refusal:
        load_settings(environ=yard.variables | {"KEEPYARD_SMTP_URL": url})
    assert "KEEPYARD_SMTP_URL" in str(refusal.value) and "hunter2" not in str(refusal.value)


def test_a_silent_mail_server_holds_up_no_request(yard):
    yard.user("root", admin=True)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        yard.configure(smtp_url=f"smtp://127.0.0.1:{silent.getsockname()[1]}")
        http = yard.serve().http(yard.human("root"))
        assert http.post("/api/v1/invitations", json={"email": "a@example.org"}).json()["mailed"]
        with silent.accept()[0]:
            assert http.post("/api/v1/invitations", json={"email": "b@example.org"}).json()["mailed"]
            assert yard.sql("SELECT count(*) FROM outbox WHERE error IS NULL") == [(2,)]
    eventually(lambda: yard.sql("SELECT count(*) FROM outbox WHERE error IS NULL") == [(0,)])


def test_mail_is_retried_sent_once_and_leaves_no_link_in_the_records(db_yard, later):
    mailbox = Mailbox(db_yard)
    mailbox.refusals = ["451 Later", "550 Never"]
    created, _, withdrawn = (invite(db_yard, f"{name}@example.org") for name in "abc")
    db_yard.shell("revoke_invitation", id=withdrawn["id"])
    assert mailbox.deliver() == mailbox.deliver() == []
    later(minutes=2)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send_mail, [db_yard.services] * 4, [threading.Event()] * 4))
    later(hours=2)
    [message] = mailbox.deliver()
    assert message.recipients == ["a@example.org"] and "refused the message (550)" in troubles(db_yard)
    stored = str(records(db_yard))
    assert "a@example.org" in stored and "kyi_" not in stored
    http = db_yard.serve().http()
    assert http.post(link_in(message), data={"name": "ann", "password": PASSWORD}).status_code == 303
    assert http.get(created["url"][created["url"].index("/invite") :]).status_code == 404


def test_two_workers_send_each_message_once_and_log_no_link(yard):
    mailbox, addresses = Mailbox(yard), [f"person{number}@example.org" for number in range(8)]
    yard.configure(log_level="debug")
    server = yard.serve_process("--workers", 2)
    for address in addresses:
        invite(yard, address)
    eventually(lambda: yard.sql("SELECT id FROM outbox WHERE due_at IS NOT NULL") == [])
    assert sorted(message.recipients[0] for message in mailbox.messages) == addresses
    assert server.http().get(link_in(mailbox.messages[0])).status_code == 200 and "kyi_" not in server.output


def test_an_address_is_mailed_as_written_or_not_at_all(yard):
    mailbox = Mailbox(yard)
    odd = ["a(b)@example.org", "x:b@example.org;", '"a"@example.org', "=?utf-8?q?b?=@example.org", "a@keepyard.invalid"]
    plain = ["o'neil+x@example.org", "zoë@example.org"]
    assert [invite(yard, each)["mailed"] for each in odd + plain] == [False] * len(odd) + [True] * len(plain)
    assert yard.shell.refused("create_invitation", email="a@example.org\nBcc:b@example.org")["code"] == 400
    assert [message.recipients for message in mailbox.deliver()] == [[each] for each in plain]


def test_one_member_causes_only_so_much_mail(yard, later):
    mailbox, alice = Mailbox(yard), yard.human()
    yard.configure(mail_per_member=7)
    alice("add_team", name="crew")

    def mailed(names):
        return [alice("create_invitation", team="crew", email=f"{each}@example.org")["mailed"] for each in names]

    assert mailed("aaaaaAbcd") == [True] * 5 + [False, True, True, False] and len(mailbox.deliver()) == 7
    later(hours=25)
    assert mailed("a") == [True]


def test_a_mailed_invitation_shows_whose_address_it_is_and_a_colleague_hears_once(yard):
    mailbox, alice = Mailbox(yard), yard.human()
    yard.user("bob", email="bob@example.org")
    alice("add_team", name="crew")
    alice("create_invitation", team="crew", email="carol@example.org")
    for _ in range(2):
        alice("join_team", team="crew", user="bob")
    to_carol, to_bob = mailbox.deliver()
    assert (to_bob["Subject"], link_in(to_bob)) == (
        "alice has invited you to the team crew on Keepyard",
        "/admin/teams",
    )
    yard.serve().http().post(link_in(to_carol), data={"name": "carol", "password": PASSWORD})
    assert alice("grant", to="carol@example.org", role="reader")["to"] == "carol"
