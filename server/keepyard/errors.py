"""The failures that a caller is meant to see. Any other exception is shown as a request id and nothing more."""

import errno
from typing import Any, Literal, Self

# Programs switch on these, so none is ever renamed. The error reference is made from each one's status and meaning.
Reason = Literal[
    "invalid",  # 400 The request is malformed: an argument, path or name is not acceptable.
    "ambiguous_text",  # 400 The text to find is in the note more than once.
    "credential_refused",  # 400 The text holds what looks like a password or key, so it was not stored.
    "purged_text",  # 400 The change holds text that an admin purged from the vault.
    "unauthenticated",  # 401 The token or sign-in is missing, unknown, expired or revoked.
    "forbidden",  # 403 The caller is known, but may not do this.
    "missing_role",  # 403 The caller's role in the vault is too low.
    "missing_toolset",  # 403 The token lacks the toolset that this belongs to.
    "read_only_token",  # 403 The token may not write.
    "outside_folders",  # 403 The path is outside the folders in which the token may write.
    "human_only",  # 403 An agent's token cannot do this; a person must.
    "archived",  # 403 The vault is archived, so it can only be read.
    "blocked_by_hook",  # 403 One of the vault's hooks, named in `hook`, blocked the call.
    "needs_approval",  # 403 A person must approve this, and it came by a route on which it cannot wait.
    "denied_by_person",  # 403 A person has denied the token this kind of change, for a while.
    "not_found",  # 404 There is no such thing.
    "unknown_vault",  # 404 There is no such vault, or the caller may not read it. The two look the same.
    "unknown_note",  # 404 There is no note or file at that path. If it was moved, `movedTo` says where.
    "unknown_section",  # 404 The note has no such heading or block.
    "wrong_method",  # 405 The route does not take that method.
    "stalled",  # 408 The client stopped sending its request.
    "conflict",  # 409 The request does not fit the way things are now.
    "stale_hash",  # 409 The file has changed since its hash was read. If short, it comes as `content` and `hash`.
    "hash_required",  # 409 This would replace text that the caller has not shown, by its hash, to have read.
    "already_exists",  # 409 The path or name is taken. To replace a file, read it and pass its hash.
    "file_gone",  # 409 The file to be changed has been moved or deleted.
    "forgotten",  # 409 A person deleted this memory; see `lastWriter` and `why`. To go on anyway, pass its `hash`.
    "text_not_found",  # 409 The text to find is not in the note.
    "too_large",  # 413 A size limit was passed. The message names the limit.
    "wrong_host",  # 421 The `Host` header names some other server.
    "rate_limited",  # 429 The caller should slow down. `retryAfter` is in seconds.
    "loop_detected",  # 429 The agent keeps repeating a call, and should try another way.
    "unexpected",  # 500 A fault in Keepyard. The server's log has the details under `requestId`.
    "unavailable",  # 503 Something that the request needs is busy or down. Trying again later is safe.
    "disk_full",  # 507 The server's disk is full.
    "quota_exceeded",  # 507 The vault, or the caller's attachments, would pass a quota.
]


class KeepyardError(Exception):
    """A refusal with a status, a reason, its cause and its remedy. No text may hold a server path or a secret.

    A remedy that names a tool, an argument or a flag is given as `hint`, which the web app keeps from people.
    """

    code = 500
    default_reason: Reason = "unexpected"
    path = ""  # Set in a conflict of hashes.
    argument = ""

    def __init__(
        self, message: str, remedy: str = "", reason: Reason | None = None, *, hint: str = "", **details: Any
    ) -> None:
        self.message, self.remedy, self.hint, self.details = message, remedy or hint, hint, details
        self.reason: Reason = reason or self.default_reason
        super().__init__(f"{message} {self.remedy}".strip())

    def about(self, argument: str) -> Self:
        """Name the argument at fault, so that a form can show the error by that field."""
        self.argument = argument
        return self

    def body(self) -> dict[str, Any]:
        return {"error": str(self), "code": self.code, "reason": self.reason, **self.details}


class Invalid(KeepyardError):
    code, default_reason = 400, "invalid"


class Unauthenticated(KeepyardError):
    code, default_reason = 401, "unauthenticated"


class Forbidden(KeepyardError):
    code, default_reason = 403, "forbidden"


class NotFound(KeepyardError):
    code, default_reason = 404, "not_found"


class Conflict(KeepyardError):
    code, default_reason = 409, "conflict"


class TooLarge(KeepyardError):
    code, default_reason = 413, "too_large"


class TooMany(KeepyardError):
    code, default_reason = 429, "rate_limited"


class Unexpected(KeepyardError):
    code, default_reason = 500, "unexpected"


class Unavailable(KeepyardError):
    code, default_reason = 503, "unavailable"


class OutOfSpace(KeepyardError):
    code, default_reason = 507, "disk_full"


def disk_full() -> OutOfSpace:
    return OutOfSpace("The server's disk is full, so nothing was written.", "Ask its operator to free some space.")


def expected(error: BaseException) -> KeepyardError | None:
    """The caller-facing form of `error`, or None when it is a fault of ours."""
    if isinstance(error, KeepyardError):
        return error
    # libgit2 reports system errors as text, without their number.
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "No space left on device" in str(error):
        return disk_full()
    return None


def quoted(text: str, limit: int = 200) -> str:
    """The caller's own text, made short and printable enough to repeat in a message."""
    shown = "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text[:limit])
    return f'"{shown}{"…" if len(text) > limit else ""}"'


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def size_text(size: int) -> str:
    for unit, step in (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if size >= step:
            return f"{size / step:.4g} {unit}"
    return f"{size} bytes"
