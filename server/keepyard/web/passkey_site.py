"""Whether browsers allow passkeys at this server's address: it needs a name, and HTTPS unless that is localhost."""

from dataclasses import dataclass
from ipaddress import ip_address
from urllib.parse import urlsplit

from keepyard.errors import Forbidden
from keepyard.http.requests import AnyRequest, origin_of

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True, slots=True)
class PasskeySite:
    origin: str | None = None
    """Where passkeys are made and used. None if they cannot be."""
    localhost: str | None = None
    """For a browser that came by the loopback's number: the same server under a name."""

    @property
    def host(self) -> str | None:
        return urlsplit(self.origin or "").hostname


def passkey_site(request: AnyRequest) -> PasskeySite:
    origin = origin_of(request.scope)
    server = urlsplit(origin)
    name, port = server.hostname or "", f":{server.port}" if server.port else ""
    if server.scheme == "http" and name in _LOOPBACK:
        asked, localhost = request.headers.get("host", "").lower(), f"http://localhost{port}"
        if name == "localhost" or asked == f"localhost{port}":
            return PasskeySite(localhost)
        return PasskeySite(localhost=localhost if asked == server.netloc else None)
    is_secure = server.scheme == "https" or name.endswith(".localhost")
    return PasskeySite(origin if is_secure and not _is_number(name) else None)


def passkey_origin(request: AnyRequest) -> str:
    if origin := passkey_site(request).origin:
        return origin
    raise Forbidden("Passkeys do not work at this address.", "They need HTTPS and a host name, or localhost.")


def _is_number(host: str) -> bool:
    try:
        ip_address(host)
    except ValueError:
        return False
    return True
