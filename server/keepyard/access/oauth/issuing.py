"""Codes, access tokens and refresh tokens, from their making to their use."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from keepyard.access.caller import Caller, Channel
from keepyard.access.credentials import ACCESS_PREFIX, new_secret, secret_hash
from keepyard.db import audit, oauth, tokens
from keepyard.db.engine import Connection, Database
from keepyard.db.oauth import Issued, Secret, SecretKind
from keepyard.settings import Settings

CODE_LIFE = timedelta(minutes=5)
# An expired secret is kept for a while, so that its holder is told that it expired.
_KEPT_AFTER_EXPIRY = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class Issuer:
    """Acts for one request."""

    database: Database
    settings: Settings
    now: datetime
    request_id: str

    def find(self, secret: str) -> Issued | None:
        with self.database.read() as connection:
            return oauth.issued(connection, secret_hash(secret))

    def usable(self, secret: str, kind: SecretKind, client_id: str) -> Issued | None:
        """A code or refresh token that this client may exchange. One that is replayed ends its app's access."""
        found = self.find(secret)
        if found is None or found.secret.kind != kind or found.app.client_id != client_id:
            return None
        with self.database.read() as connection:
            replayed = self._is_replay(connection, found, found.secret.used_at)
        if replayed:
            self._end_for_reuse(found)
            return None
        lapsed = found.secret.expires_at <= self.now or found.token.revoked_at or found.user.disabled_at
        return None if lapsed else found

    def exchange(self, old: Issued, read_only: bool) -> dict[str, Any] | None:
        """Spend `old` on a new pair of tokens. None if another request has just spent it and it has no grace."""
        access, refresh = new_secret(ACCESS_PREFIX), new_secret("kyr")
        life, idle = timedelta(minutes=self.settings.oauth_access_minutes), self.settings.oauth_refresh_days
        token_id, until = old.token.id, self.now + timedelta(days=idle)
        with self.database.write() as connection:
            first_use = oauth.spend(connection, old.secret.secret_hash, self.now)
            if not (replayed := self._is_replay(connection, old, first_use)):
                if first_use and self._is_late(old, first_use):
                    # If the lost reply was in fact stolen, its holder's next refresh now counts as a replay.
                    oauth.spend_refresh_tokens(connection, token_id, first_use - timedelta(seconds=1))
                rights = {"read_only": read_only}
                oauth.add_secret(
                    connection, Secret(secret_hash(access), token_id, "access", self.now + life, None, rights)
                )
                oauth.add_secret(connection, Secret(secret_hash(refresh), token_id, "refresh", until))
                tokens.extend(connection, token_id, until)
                oauth.forget_secrets(connection, self.now - _KEPT_AFTER_EXPIRY)
                self._audit(connection, old, _action(old), **({"reason": "grace"} if first_use else {}))
        if replayed:
            self._end_for_reuse(old)
            return None
        return {
            "token_type": "Bearer",
            "access_token": access,
            "expires_in": int(life.total_seconds()),
            "refresh_token": refresh,
            "scope": "read" if read_only or old.token.read_only else "read write",
        }

    def revoke(self, found: Issued, reason: str) -> None:
        """Any one secret stands for the whole app."""
        if not found.token.revoked_at:
            with self.database.write() as connection:
                made = tokens.revoke(connection, found.token.id, self.now)
                self._audit(connection, found, "revoke_token", token=found.token.id, reason=reason)
                for each in made:
                    self._audit(connection, found, "revoke_token", token=each, parent=found.token.id)

    def revoke_personal(self, secret: str) -> None:
        """Whoever holds a personal token may end it, however narrow it is."""
        with self.database.write() as connection:
            found = tokens.with_hash(connection, secret_hash(secret))
            if found and not found[0].revoked_at:
                token, user = found
                made = tokens.revoke(connection, token.id, self.now)
                caller = Caller(user, token, "rest", request_id=self.request_id)
                given_up = {"token": token.id, "reason": "Its holder gave it up."}
                for detail in (given_up, *({"token": each, "parent": token.id} for each in made)):
                    audit.add(connection, caller.event(self.now, "revoke_token", detail=detail))

    def record_refusal(self, found: Issued, reason: str) -> None:
        """A revoked app's retries are left out: they would never end."""
        if not found.token.revoked_at:
            with self.database.write() as connection:
                self._audit(connection, found, _action(found), "refused", reason=reason)

    def _is_replay(self, connection: Connection, found: Issued, first_use: datetime | None) -> bool:
        if first_use is None or not self._is_late(found, first_use):
            return False
        # `keepyard context` hangs up on its refresh when it runs out of time. So the command may repeat its latest,
        # however late, unless the login has been used since: then someone did get that reply.
        repeatable = found.app.client_id == oauth.COMMAND_ID and found.secret.kind == "refresh"
        was_received = (found.token.last_used_at or first_use) > first_use
        return was_received or not (repeatable and first_use == oauth.last_spent(connection, found.token.id))

    def _is_late(self, found: Issued, first_use: datetime) -> bool:
        """A client's processes share one refresh token and renew it together. Each gets a pair of its own."""
        grace = self.settings.oauth_refresh_grace_seconds if found.secret.kind == "refresh" else 0
        return not grace or self.now - first_use > timedelta(seconds=grace)

    def _end_for_reuse(self, found: Issued) -> None:
        self.record_refusal(found, "reused")
        self.revoke(found, f"Its {'refresh token' if found.secret.kind == 'refresh' else 'code'} was used twice.")

    def _audit(self, connection: Connection, found: Issued, action: str, outcome: str = "ok", **detail: str) -> None:
        channel: Channel = "rest" if found.app.client_id == oauth.COMMAND_ID else "mcp"
        caller = Caller(found.user, found.token, channel, request_id=self.request_id)
        # An app renews its token every hour for as long as it is connected.
        add = audit.add_routine if (action, outcome) == ("refresh_token", "ok") else audit.add
        add(connection, caller.event(self.now, action, outcome=outcome, detail=detail))


def _action(found: Issued) -> str:
    return "refresh_token" if found.secret.kind == "refresh" else "issue_token"
