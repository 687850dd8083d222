"""A passkey in software, for tests that need no browser, or an answer that no browser would give."""

import json
import secrets
from hashlib import sha256

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from webauthn.helpers import bytes_to_base64url as encoded
from webauthn.helpers import encode_cbor

from support.oauth import csrf_in

PUBLIC_URL = "http://localhost"
PRESENT, VERIFIED, _NEW_KEY = 0x01, 0x04, 0x40


class Authenticator:
    """It never counts its signatures, as a passkey that syncs does not."""

    def __init__(self, origin=PUBLIC_URL):
        self.origin, self.id, self.key = origin, secrets.token_bytes(16), Ed25519PrivateKey.generate()
        self.user = None

    def saved(self):
        return {"id": self.id.hex(), "key": self.key.private_bytes_raw().hex(), "user": self.user}

    @classmethod
    def restored(cls, saved):
        passkey = cls()
        passkey.id, passkey.user = bytes.fromhex(saved["id"]), saved["user"]
        passkey.key = Ed25519PrivateKey.from_private_bytes(bytes.fromhex(saved["key"]))
        return passkey

    def made(self, options, flags=PRESENT | VERIFIED):
        self.user = options["user"]["id"]
        public = encode_cbor({1: 1, 3: -8, -1: 6, -2: self.key.public_key().public_bytes_raw()})
        data = _header(options["rp"]["id"], flags | _NEW_KEY) + bytes(16) + len(self.id).to_bytes(2) + self.id + public
        attestation = encode_cbor({"fmt": "none", "attStmt": {}, "authData": data})
        return self._answer(self._client_data("create", options), attestationObject=encoded(attestation))

    def proof(self, options, flags=PRESENT | VERIFIED):
        client, data = self._client_data("get", options), _header(options["rpId"], flags)
        signature = encoded(self.key.sign(data + sha256(client).digest()))
        return self._answer(client, authenticatorData=encoded(data), signature=signature, userHandle=self.user)

    def add(self, person, name="Phone", password=""):
        """Go through the account's page. Returns the last reply."""
        form = {"csrf": csrf_in(person.get("/account")), "password": password, "name": name}
        options = person.post("/account/passkeys/options", data=form)
        if options.is_error:
            return options
        return person.post("/account/passkeys", data=form | {"answer": self.made(options.json())})

    def sign_in(self, http, **more):
        return http.post("/login/passkey", data={"answer": self.proof(challenge(http), **more)})

    def _client_data(self, kind, options):
        said = {"type": f"webauthn.{kind}", "challenge": options["challenge"], "origin": self.origin}
        return json.dumps(said).encode()

    def _answer(self, client_data, **response):
        named = {"id": encoded(self.id), "rawId": encoded(self.id), "type": "public-key"}
        return json.dumps(named | {"response": {"clientDataJSON": encoded(client_data), **response}})


def challenge(http):
    return http.post("/login/passkey/options").json()


def _header(host, flags):
    return sha256(host.encode()).digest() + bytes([flags]) + bytes(4)
