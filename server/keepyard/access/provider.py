"""The OpenID Connect provider, spoken to through Authlib. Import this only where it is used."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.base_client import BaseApp, FrameworkIntegration, OAuth2Mixin, OpenIDMixin
from authlib.integrations.httpx_client import OAuth2Client

from keepyard.access.caller import one_line
from keepyard.errors import Unauthenticated, Unavailable
from keepyard.logs import log
from keepyard.settings import Settings

_DISCOVERY = "/.well-known/openid-configuration"


class _App(OAuth2Mixin[httpx2.Response], OpenIDMixin, BaseApp[httpx2.Response]):
    client_cls = OAuth2Client


class Provider:
    """It keeps the provider's metadata and keys for as long as it lasts. Its methods block."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._app = _App(
            FrameworkIntegration("oidc"),
            client_id=settings.oidc_client_id,
            client_secret=settings.oidc_client_secret and settings.oidc_client_secret.get_secret_value(),
            server_metadata_url=(settings.oidc_issuer or "").removesuffix(_DISCOVERY).rstrip("/") + _DISCOVERY,
            client_kwargs={
                "scope": " ".join(dict.fromkeys(("openid", *settings.oidc_scopes))),
                "code_challenge_method": "S256",
                "timeout": 10,
            },
        )

    def begin(self, redirect_uri: str) -> dict[str, str]:
        """The `url` to send the browser to, and the `state`, `nonce` and `code_verifier` that `finish` needs."""
        with self._explained():
            return self._app.create_authorization_url(redirect_uri)

    def finish(self, redirect_uri: str, begun: Mapping[str, str], answer: Mapping[str, str]) -> dict[str, Any]:
        """The verified claims of whoever signed in. The caller has compared the state."""
        with self._explained():
            metadata = self._app.load_server_metadata()
            if "code" not in answer or answer.get("iss", metadata["issuer"]) != metadata["issuer"]:
                raise AuthlibBaseError(answer.get("error", "invalid_response"))
            offered = metadata.get("token_endpoint_auth_methods_supported") or ["client_secret_basic"]
            if self._app.client_secret and "client_secret_basic" not in offered:
                self._app.client_kwargs["token_endpoint_auth_method"] = "client_secret_post"
            tokens = self._app.fetch_access_token(
                redirect_uri, code=answer["code"], code_verifier=begun["code_verifier"]
            )
            claims = dict(self._app.parse_id_token(tokens, begun["nonce"]) or {})
            if not claims:
                raise AuthlibBaseError("missing_id_token")
            wanted = ["email", *([self._settings.oidc_groups_claim] if self._settings.oidc_teams else [])]
            if metadata.get("userinfo_endpoint") and not all(name in claims for name in wanted):
                more = dict(self._app.userinfo(token=tokens))
                if more.get("sub") != claims["sub"]:
                    raise AuthlibBaseError("mismatching_subject")
                # Whether an address is verified must come from the same place as the address.
                source = claims if "email" in claims else more
                claims = more | claims | {name: source.get(name) for name in ("email", "email_verified")}
            return claims

    @contextmanager
    def _explained(self) -> Iterator[None]:
        name = self._settings.oidc_name
        try:
            yield
        except AuthlibBaseError as error:
            log.warning("the provider's sign-in failed", error=error.error, cause=one_line(error.description or ""))
            message = f"Signing in with {name} did not work ({one_line(error.error or 'no reason given', 40)})."
            raise Unauthenticated(message, "Try again, or tell the server's operator.") from None
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            log.warning("the provider is not answering", error=type(error).__name__)
            remedy = "Try again later. If this lasts, the operator should check oidc_issuer."
            raise Unavailable(f"The provider of {name} is not answering properly.", remedy) from None
