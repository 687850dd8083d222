"""Decides whether one HTTP request to an MCP URL may be served, and tells a client that may not how to get a token."""

import base64

from litestar.types import Receive, Scope, Send

from keepyard.access.resources import RESOURCE_METADATA, SCOPES, mcp_path
from keepyard.errors import Forbidden, KeepyardError, NotFound, Unauthenticated
from keepyard.http.replies import send_error
from keepyard.http.requests import bearer, header, origin_of, request_id, token_holder
from keepyard.logs import for_caller
from keepyard.mcp import tools
from keepyard.operations.admin.rates import count_request
from keepyard.operations.common.audit_trail import AuditBuffer
from keepyard.operations.common.operation import Effect
from keepyard.operations.common.services import Context

SESSION = b"mcp-session-id"


class Admission:
    """The check is made once, when first asked for. Nothing runs unchecked, since only this gives a `Context`."""

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self.tool: str | None = None
        """The tool that the request calls."""
        self.scope, self.receive = scope, receive
        self._holder: Context | None = None
        self._verdict: Context | KeepyardError | None = None

    def holder(self) -> Context:
        """Who sent the request, which does not depend on its body. It blocks."""
        self._holder = self._holder or _authenticate(self.scope)
        return self._holder

    def context(self) -> Context:
        """The same, once the request has been counted against the token's rate limit. It blocks."""
        if self._verdict is None:
            try:
                context = self.holder()
                count_request(context, spared=lambda: _records_evidence(context, self.tool))
                self._verdict = context
            except Exception as error:
                self._verdict = for_caller(error, request_id(self.scope))
        if isinstance(self._verdict, KeepyardError):
            raise self._verdict
        return self._verdict


async def refuse(scope: Scope, send: Send, error: Exception) -> None:
    challenge = {"www-authenticate": _challenge(scope)} if isinstance(error, Unauthenticated) else None
    await send_error(scope, send, error, challenge)


def _path(scope: Scope) -> str:
    # Any path that merely starts with /mcp comes here, so it is checked, as it was sent.
    path = mcp_path(scope["raw_path"].decode("latin-1"))
    if path is None:
        raise NotFound("There is no such route.", "The MCP URL is /mcp/<user>, or /mcp.")
    return path


def _authenticate(scope: Scope) -> Context:
    origin, path = origin_of(scope), _path(scope)
    client = _client_name(header(scope, SESSION))
    context = token_holder(scope, "mcp", bearer(scope), client, audiences=(origin + path, origin))
    own = f"/mcp/{context.user.name}"
    if path not in ("/mcp", own):
        context.services.part(AuditBuffer).add_repeating(
            context.caller, "authenticate", reason="Another user's MCP URL."
        )
        raise Forbidden("This token belongs to another user than the URL names.", f"Use {own}.")
    return context


def _challenge(scope: Scope) -> str:
    """Where a client that has only the URL learns how to get a token."""
    error = 'error="invalid_token", ' if bearer(scope) else ""
    metadata = f"{origin_of(scope)}{RESOURCE_METADATA}{_path(scope)}"
    return f'Bearer {error}resource_metadata="{metadata}", scope="{" ".join(SCOPES)}"'


def _records_evidence(context: Context, tool: str | None) -> bool:
    try:
        return tool is not None and tools.find(context, tool).effect is Effect.OBSERVE
    except NotFound:
        return False


def _client_name(session: str | None) -> str | None:
    try:
        return base64.urlsafe_b64decode(session or "").decode()
    except ValueError:
        return None
