"""A real SMTP server on loopback, and what it has received."""

import re
import socket
import ssl
import subprocess
import threading
from email import message_from_bytes, policy

from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from keepyard.features.mail.approvals import announce_approvals
from keepyard.features.mail.sending import send_mail
from support.programs import need


class Mailbox:
    """Becomes the mail server of `yard`. `tls` is None, "starttls" or "implicit"."""

    def __init__(self, yard, tls=None, login="", **options):
        self.yard, self.messages, self.logins, self.refusals = yard, [], [], []
        if tls:
            options["tls_context" if tls == "starttls" else "ssl_context"] = self._certificate()
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        # It cannot tell that implicit TLS is TLS. Offering AUTH in the clear also shows that no client takes it up.
        options |= {"authenticator": self._authenticate, "auth_require_tls": False, "server_hostname": "mail.test"}
        controller = Controller(self, "127.0.0.1", self.port, ready_timeout=60, **options)
        controller.start()
        yard.cleanup.callback(controller.stop)
        yard.configure(smtp_url=f"{'smtps' if tls == 'implicit' else 'smtp'}://{login}127.0.0.1:{self.port}")

    def _certificate(self):
        key, self.certificate = self.yard.folder / "key.pem", self.yard.folder / "certificate.pem"
        options = "req -x509 -newkey ed25519 -nodes -subj /CN=mail -addext subjectAltName=IP:127.0.0.1"
        command = [need("openssl"), *options.split(), "-keyout", key, "-out", self.certificate]
        subprocess.run(command, check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.certificate, key)
        return context

    def _authenticate(self, server, session, envelope, mechanism, given):
        self.logins.append((given.login.decode(), given.password.decode()))
        return AuthResult(success=given.password != b"wrong-one", handled=False)

    async def handle_DATA(self, server, session, envelope):
        if self.refusals:
            return self.refusals.pop(0)
        message = message_from_bytes(envelope.content, policy=policy.SMTPUTF8)
        message.recipients = envelope.rcpt_tos
        self.messages.append(message)
        return "250 OK"

    def deliver(self):
        """Run the background jobs once, and take what has arrived."""
        for job in (announce_approvals, send_mail):
            job(self.yard.services, threading.Event())
        taken, self.messages = self.messages, []
        return taken


def link_in(message):
    """The path of its first link."""
    return re.search(r"https?://[^/\s]+(/\S+)", message.get_content())[1]
