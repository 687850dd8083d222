"""Speaks to the mail server."""

import base64
import re
import smtplib
import ssl
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import parseaddr
from typing import NamedTuple
from urllib.parse import urlsplit

from keepyard.access.names import NO_MAIL
from keepyard.settings import Settings
from keepyard.settings.mail import MailServer

_TIMEOUT_SECONDS = 20
# No quotes, brackets, colons or encoded words: with them, a mail program may read another address than we do.
_ATOM = r"(?:[\w!#$&'*+/?^`{|}~-]|=(?!\?))+"
_PLAIN_ADDRESS = re.compile(rf"{_ATOM}(\.{_ATOM})*@[\w-]+(\.[\w-]+)*")


class Letter(NamedTuple):
    subject: str
    text: str


class NotSent(Exception):
    """Its text is fit for the log. It never quotes the server, whose reply may repeat a password or a link."""

    def __init__(self, reason: str, *, final: bool = False) -> None:
        super().__init__(reason)
        self.final = final


def is_deliverable(address: str) -> bool:
    return bool(_PLAIN_ADDRESS.fullmatch(address)) and not address.lower().endswith(NO_MAIL)


def sender(settings: Settings) -> Address:
    name, address = parseaddr(settings.mail_from or f"keepyard@{_own_host(settings)}")
    local, _, domain = address.rpartition("@")
    return Address(name or "Keepyard", local, domain)


def send(settings: Settings, mail_id: str, recipient: str, letter: Letter, now: datetime) -> None:
    origin, (local, _, domain) = sender(settings), recipient.rpartition("@")
    # With the usual limit on a line, a link would be broken by quoted-printable.
    message = EmailMessage(SMTP.clone(max_line_length=998))
    message["From"], message["To"] = origin, Address(username=local, domain=domain)
    message["Subject"], message["Date"] = letter.subject, now
    message["Message-ID"] = f"<{mail_id}@{_own_host(settings)}>"
    message["Auto-Submitted"] = "auto-generated"
    message.set_content(letter.text, cte="7bit" if letter.text.isascii() else "quoted-printable")
    with connected(settings) as server:
        try:
            server.send_message(message, origin.addr_spec, [recipient])
        except smtplib.SMTPRecipientsRefused as error:
            [(code, _)] = error.recipients.values()
            raise NotSent(f"it refused the recipient ({code})", final=code >= 500) from None
        except smtplib.SMTPDataError as error:
            raise NotSent(f"it refused the message ({error.smtp_code})", final=error.smtp_code >= 500) from None
        except smtplib.SMTPNotSupportedError:
            raise NotSent("it takes only addresses in ASCII", final=True) from None


@contextmanager
def connected(settings: Settings) -> Iterator[smtplib.SMTP]:
    """A session that is encrypted and signed in, as far as the URL asks."""
    assert settings.smtp_url
    target, trust = MailServer.at(settings.smtp_url.get_secret_value()), ssl.create_default_context()
    place = target.host, target.port, _own_host(settings)
    try:
        if target.tls == "implicit":
            server: smtplib.SMTP = smtplib.SMTP_SSL(*place, timeout=_TIMEOUT_SECONDS, context=trust)
        else:
            server = smtplib.SMTP(*place, timeout=_TIMEOUT_SECONDS)
        with closing(server):
            server.ehlo_or_helo_if_needed()
            if target.tls in ("starttls", "if offered") and server.has_extn("starttls"):
                server.starttls(context=trust)
                server.ehlo_or_helo_if_needed()
            elif target.tls == "starttls":
                raise NotSent("it does not offer STARTTLS")
            if target.user:
                _sign_in(server, target)
            yield server
            # The server has the message by now, so a failure here must not send it again.
            with suppress(OSError):
                server.quit()
    except OSError as error:
        raise NotSent(_reason(error)) from None


def _sign_in(server: smtplib.SMTP, target: MailServer) -> None:
    if (target.user + target.password).isascii():
        server.login(target.user, target.password)
        return
    # `login` sends only ASCII, though the PLAIN mechanism is defined in UTF-8.
    code, reply = server.docmd(
        "AUTH", "PLAIN " + base64.b64encode(f"\0{target.user}\0{target.password}".encode()).decode()
    )
    if code != 235:
        raise smtplib.SMTPAuthenticationError(code, reply)


def _reason(error: OSError) -> str:
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message})"
    if isinstance(error, smtplib.SMTPAuthenticationError):
        return f"it refused the user and password ({error.smtp_code})"
    if isinstance(error, smtplib.SMTPSenderRefused):
        return f"it refused the sender ({error.smtp_code})"
    if isinstance(error, smtplib.SMTPResponseException):
        return f"it answered {error.smtp_code}"
    return f"the connection failed ({error.strerror or error})"


def _own_host(settings: Settings) -> str:
    host = urlsplit(settings.base_url).hostname or ""
    return "localhost" if ":" in host or host.replace(".", "").isdecimal() else host.encode("idna").decode()
