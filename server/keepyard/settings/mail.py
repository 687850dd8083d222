"""Settings of outgoing mail."""

from dataclasses import dataclass, field
from email.utils import parseaddr
from ipaddress import ip_address
from typing import Annotated, Literal
from urllib.parse import unquote, urlsplit

from pydantic import AfterValidator, Field, SecretStr

from keepyard.settings.core import Section

_FORM = "must look like smtp://user:password@mail.example.org:587 or smtps://…, with / ? # @ in a password %-encoded"


@dataclass(frozen=True, slots=True)
class MailServer:
    host: str
    port: int
    tls: Literal["implicit", "starttls", "if offered", "off"]
    user: str = field(repr=False)
    password: str = field(repr=False)

    @classmethod
    def at(cls, url: str) -> "MailServer":
        """No error repeats any part of the URL, which may hold a password."""
        try:
            parts = urlsplit(url.strip())
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            raise ValueError(_FORM) from None
        known = (parts.scheme, parts.query) in (("smtp", ""), ("smtps", ""), ("smtp", "tls=off"))
        if not known or not host or parts.path.strip("/") or parts.fragment:
            raise ValueError(_FORM)
        user, password = unquote(parts.username or ""), unquote(parts.password or "")
        if bool(user) != bool(password):
            raise ValueError("needs both a user and a password, or neither")
        if parts.scheme == "smtps":
            return cls(host, port or 465, "implicit", user, password)
        if parts.query and user:
            raise ValueError("cannot have a password with tls=off, since it would be sent in the clear")
        if parts.query:
            return cls(host, port or 25, "off", "", "")
        return cls(host, port or 587, "if offered" if _is_loopback(host) and not user else "starttls", user, password)


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _server(url: SecretStr) -> SecretStr:
    MailServer.at(url.get_secret_value())
    return url


def _sender(text: str) -> str:
    local, _, domain = parseaddr(text)[1].rpartition("@")
    if not (text.isprintable() and local and domain):
        raise ValueError("must look like notes@example.org, or Keepyard <notes@example.org>")
    return text


class MailSettings(Section):
    smtp_url: Annotated[SecretStr, AfterValidator(_server)] | None = None
    """The mail server, as `smtp://user:password@host:587` for STARTTLS or `smtps://…`. Without it, no mail is sent."""
    mail_from: Annotated[str, AfterValidator(_sender)] | None = None
    """The sender, such as `Keepyard <notes@example.org>`. Default: `keepyard@` and the public URL's host."""
    mail_per_member: int = Field(100, ge=0)
    """How many invitations and confirmations one person may have mailed in a day."""
