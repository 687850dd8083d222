"""WebAuthn's two ceremonies: making a passkey, and proving that one holds it. The library loads on first use."""

import hmac
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from keepyard.db.accounts import Account
from keepyard.db.passkeys import Passkey

CHALLENGE_LIFE = timedelta(minutes=5)
_TIMEOUT_MILLISECONDS = CHALLENGE_LIFE.seconds * 1000
_LONGEST_ID, _LONGEST_KEY = 1023, 4096


class BadAnswer(Exception):
    """What a browser sent proves nothing. The argument is a word for the audit trail."""


class Made(NamedTuple):
    credential_id: str
    public_key: str
    sign_count: int
    challenge: str


class Proof(NamedTuple):
    sign_count: int
    challenge: str


@dataclass(frozen=True, slots=True)
class Ceremony:
    """A challenge carries its own expiry and a signature, so issuing one stores nothing and any worker can check it.

    The caller must still spend the challenge of an answer that it accepts, so that it is accepted only once.
    """

    origin: str
    key: bytes
    browser: str
    """A secret of one browser. No other can answer its challenges."""
    now: datetime

    @property
    def host(self) -> str:
        return urlsplit(self.origin).hostname or ""

    def creation_options(self, user: Account, held: list[Passkey]) -> dict[str, Any]:
        from webauthn import generate_registration_options
        from webauthn.helpers import base64url_to_bytes, options_to_json_dict, structs

        options = generate_registration_options(
            rp_id=self.host,
            rp_name="Keepyard",
            user_id=user.id.encode(),
            user_name=user.name,
            challenge=self._challenge("create"),
            timeout=_TIMEOUT_MILLISECONDS,
            authenticator_selection=structs.AuthenticatorSelectionCriteria(
                resident_key=structs.ResidentKeyRequirement.REQUIRED,
                user_verification=structs.UserVerificationRequirement.REQUIRED,
            ),
            exclude_credentials=[
                structs.PublicKeyCredentialDescriptor(base64url_to_bytes(each.credential_id)) for each in held
            ],
        )
        return options_to_json_dict(options)

    def made(self, answer: str) -> Made:
        from webauthn import verify_registration_response
        from webauthn.helpers import bytes_to_base64url, parse_registration_credential_json

        with _checking():
            credential = parse_registration_credential_json(answer)
            challenge = self._answered("create", credential.response.client_data_json)
            verified = verify_registration_response(
                credential=credential,
                expected_challenge=challenge,
                expected_rp_id=self.host,
                expected_origin=self.origin,
                require_user_verification=True,
            )
        identifier, key = verified.credential_id, verified.credential_public_key
        if len(identifier) > _LONGEST_ID or len(key) > _LONGEST_KEY:
            raise BadAnswer("invalid")
        return Made(bytes_to_base64url(identifier), bytes_to_base64url(key), verified.sign_count, challenge[-32:].hex())

    def request_options(self) -> dict[str, Any]:
        from webauthn import generate_authentication_options
        from webauthn.helpers import options_to_json_dict, structs

        options = generate_authentication_options(
            rp_id=self.host,
            challenge=self._challenge("get"),
            timeout=_TIMEOUT_MILLISECONDS,
            user_verification=structs.UserVerificationRequirement.REQUIRED,
        )
        return options_to_json_dict(options)

    def proof(self, answer: str, passkey: Passkey) -> Proof:
        """The counter is left to the caller, who compares and stores it in one transaction."""
        from webauthn import verify_authentication_response
        from webauthn.helpers import base64url_to_bytes, parse_authentication_credential_json

        with _checking():
            credential = parse_authentication_credential_json(answer)
            challenge = self._answered("get", credential.response.client_data_json)
            verified = verify_authentication_response(
                credential=credential,
                expected_challenge=challenge,
                expected_rp_id=self.host,
                expected_origin=self.origin,
                credential_public_key=base64url_to_bytes(passkey.public_key),
                credential_current_sign_count=0,
                require_user_verification=True,
            )
        if credential.response.user_handle != passkey.user_id.encode():
            raise BadAnswer("invalid")
        return Proof(verified.new_sign_count, challenge[-32:].hex())

    def _challenge(self, purpose: str) -> bytes:
        until = int((self.now + CHALLENGE_LIFE).timestamp())
        return self._signed(purpose, until.to_bytes(8) + secrets.token_bytes(24))

    def _answered(self, purpose: str, client_data: bytes) -> bytes:
        """The challenge that an answer is to, if it is this browser's and is still good."""
        from webauthn.helpers import parse_client_data_json

        challenge = parse_client_data_json(client_data).challenge
        is_ours = self.browser and hmac.compare_digest(challenge, self._signed(purpose, challenge[:32]))
        if not is_ours or int.from_bytes(challenge[:8]) <= self.now.timestamp():
            raise BadAnswer("challenge")
        return challenge

    def _signed(self, purpose: str, body: bytes) -> bytes:
        return body + hmac.digest(self.key, body + f"{purpose}:{self.browser}".encode(errors="replace"), "sha256")


def credential_id_in(answer: str) -> str:
    """Which passkey an answer claims to come from."""
    from webauthn.helpers import bytes_to_base64url, parse_authentication_credential_json

    with _checking():
        return bytes_to_base64url(parse_authentication_credential_json(answer).raw_id)


@contextmanager
def _checking() -> Iterator[None]:
    """On malformed JSON, CBOR or keys, the library lets its parsers' own exceptions through."""
    try:
        yield
    except BadAnswer:
        raise
    except Exception as error:
        raise BadAnswer("invalid") from error
