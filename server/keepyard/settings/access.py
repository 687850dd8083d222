"""Settings of sign-in, OAuth, audit and rate limits."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, SecretStr, model_validator

from keepyard.settings.core import Section, Words

_NEVER_A_REDIRECT = {"javascript", "data", "vbscript", "file", "blob", "about", "filesystem", "http", "https"}
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([a-z0-9._-]+|\[[0-9a-f:]+\])(:[0-9]{1,5})?")


def _native_schemes(schemes: tuple[str, ...]) -> tuple[str, ...]:
    names = tuple(scheme.lower().rstrip(":/") for scheme in schemes)
    if unsafe := _NEVER_A_REDIRECT.intersection(names):
        raise ValueError(f"{min(unsafe)} is not a native app's scheme")
    return names


def _origins(origins: tuple[str, ...]) -> tuple[str, ...]:
    """As a browser spells them. Desktop apps and extensions have schemes of their own, such as `app://obsidian.md`."""
    plain = tuple(origin.lower().removesuffix("/") for origin in origins)
    if not all(map(_ORIGIN.fullmatch, plain)):
        raise ValueError("each must look like https://chat.example.org, in ASCII, with no path or wildcard")
    return tuple(re.sub(r"^(https:.*):443$|^(http:.*):80$", r"\1\2", origin) for origin in plain)


def _pairs(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    pairs = [item.rpartition("=") for item in value.split(",") if item.strip()]
    if not all(group.strip() and team.strip() for group, _, team in pairs):
        raise ValueError("must look like group=team,other-group=other-team")
    return {group.strip(): team.strip() for group, _, team in pairs}


class AccessSettings(Section):
    rate_limit: int = Field(12_000, ge=0)
    """Requests a minute that one token may make, over all workers, and may spend at once. 0 turns the limit off."""
    allowed_origins: Annotated[Words, AfterValidator(_origins)] = ()
    """Other sites whose pages may use MCP and REST with a token, such as `https://chat.example.org`."""
    session_days: float = Field(14, gt=0, le=365)
    """How long a browser stays signed in."""
    password_sign_in: bool = True
    """Whether people may sign in with a password. Turn it off to allow only the OpenID Connect provider."""
    member_teams: Literal["open", "existing", "off"] = "open"
    """Whether members may form teams. With `open`, a team's admins may also invite people who have no account; with
    `existing` or `off`, only those who have one."""
    audit_reads: bool = True
    """Whether the audit trail records reads. It always records writes, sign-ins and refusals."""
    audit_retention_days: int = Field(90, ge=0, le=36_500)
    """How long the audit trail keeps routine rows, such as reads and refused sign-ins. 0 keeps them for good."""
    oauth_access_minutes: float = Field(60, gt=0, le=1440)
    """How long an OAuth access token lasts."""
    oauth_refresh_days: float = Field(90, gt=0, le=3650)
    """How long an authorised app may go unused before its user must authorise it again."""
    oauth_refresh_grace_seconds: float = Field(300, ge=0, le=86400)
    """How long a refresh token still works after its first use, for processes that share it. Later use revokes."""
    oauth_redirect_schemes: Annotated[Words, AfterValidator(_native_schemes)] = (
        "cursor",
        "vscode",
        "vscode-insiders",
        "windsurf",
    )
    """The schemes of native apps that may receive an authorization code, besides https and loopback http."""
    oauth_private_clients: bool = False
    """Whether a client's metadata document may be fetched from a private address, and from loopback without TLS."""
    oidc_issuer: str | None = None
    """The issuer URL of an OpenID Connect provider. Its redirect URI is the public URL plus `/login/oidc/callback`."""
    oidc_client_id: str | None = None
    """Keepyard's client id at that provider."""
    oidc_client_secret: SecretStr | None = None
    """Keepyard's client secret at that provider."""
    oidc_name: str = "single sign-on"
    """What the sign-in button calls the provider."""
    oidc_scopes: Words = ("openid", "email", "profile")
    """The scopes to ask the provider for. Some providers send groups only if `groups` is among them."""
    oidc_allowed_domains: Words = ()
    """If set, only people with a verified email address at one of these domains may sign in through the provider."""
    oidc_create_users: bool | None = None
    """Whether a first sign-in through the provider makes an account, uninvited. Default: only with allowed domains."""
    oidc_groups_claim: str = "groups"
    """The claim that lists a person's groups."""
    oidc_teams: Annotated[dict[str, str], BeforeValidator(_pairs)] = {}
    """Groups whose members belong to teams, as `group=team,other-group=other-team`. Applied at each sign-in."""

    @property
    def oidc_creates_users(self) -> bool:
        """A public provider vouches for anyone at all."""
        return bool(self.oidc_allowed_domains) if self.oidc_create_users is None else self.oidc_create_users

    @model_validator(mode="after")
    def _someone_can_sign_in(self) -> Self:
        if bool(self.oidc_issuer) != bool(self.oidc_client_id):
            raise ValueError("oidc_issuer and oidc_client_id are needed together")
        if not self.password_sign_in and not self.oidc_issuer:
            raise ValueError("with password_sign_in off, no one can sign in unless oidc_issuer is set")
        return self
