"""Clone, fetch and push, with a token as the password."""

import base64
import os
import tempfile
import zlib
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

from litestar import Response, get, post

from keepyard.errors import Invalid, KeepyardError, TooLarge, Unauthenticated, size_text
from keepyard.git import serving
from keepyard.githttp import protocol
from keepyard.http.bodies import body_pieces, spool
from keepyard.http.replies import error_headers
from keepyard.http.requests import AnyRequest, bearer, in_thread, request_id, token_context
from keepyard.http.streaming import Download
from keepyard.http.threads import in_turn
from keepyard.logs import for_caller
from keepyard.operations.common.audit_trail import AuditBuffer, refusals_audited
from keepyard.operations.common.services import Context
from keepyard.vault import pushing
from keepyard.vault.clones import Clones
from keepyard.vault.handle import Vault

_VAULT = "/git/{owner:str}/{name:str}"
_FETCH, _PUSH = "git-upload-pack", "git-receive-pack"
_LARGEST_FETCH_REQUEST = 16 << 20
_PIECE = 1 << 20
_BEHIND = "The vault has newer changes too, and yours are merged with them. Pull to get them."
_UNCACHED = {"cache-control": "no-store"}


def _failure(request: AnyRequest, failure: Exception) -> Response[str]:
    """Git shows the body of an error only if it is plain text."""
    error = for_caller(failure, request_id(request.scope))
    headers = error_headers(error) | ({"www-authenticate": 'Basic realm="Keepyard"'} if error.code == 401 else {})
    return Response(f"{error}\n", status_code=error.code, media_type="text/plain", headers=headers)


_OPTIONS: dict[str, Any] = {"status_code": 200, "exception_handlers": {Exception: _failure}}


@get(f"{_VAULT}/info/refs", **_OPTIONS)
async def advertise(request: AnyRequest) -> Response[bytes]:
    service = request.query_params.get("service")
    context, vault = await in_thread(partial(_open, request, "push" if service == _PUSH else "fetch"))

    def answer() -> bytes:
        if service == _PUSH:
            with _push_audited(context, vault):
                pushing.require_pushable(vault)
            return protocol.service_header(_PUSH) + protocol.push_advertisement(Clones(vault).offer())
        if service != _FETCH:
            raise Invalid("Only git's smart protocol is served here.", "Use `git clone`.")
        if context.settings.audit_reads:
            _audit(context, vault, "fetch")
        if _version(request) == 2:
            return serving.advertisement(vault.storage.repository.root, 2)
        return protocol.service_header(_FETCH) + _listed(Clones(vault), lambda root: serving.advertisement(root, 0))

    listing = await _in_turn(request, context, vault, answer)
    return Response(listing, media_type=f"application/x-{service}-advertisement", headers=_UNCACHED)


@post(f"{_VAULT}/{_FETCH}", **_OPTIONS)
async def fetch(request: AnyRequest) -> Response[Any]:
    context, vault = await in_thread(partial(_open, request, "fetch"))
    with ExitStack() as stack:
        wants = stack.enter_context(await in_thread(partial(spool, context.settings)))
        if not await _receive(request, _FETCH, wants, _LARGEST_FETCH_REQUEST):
            raise TooLarge("This fetch asks for too many things at once.", "Fetch fewer branches.")
        pieces = _upload(Clones(vault), _version(request), wants)
        kind, finish = f"application/x-{_FETCH}-result", stack.pop_all().close
        return Download(request, pieces, costly=True, finish=finish, media_type=kind, headers=_UNCACHED)


@post(f"{_VAULT}/{_PUSH}", **_OPTIONS)
async def push(request: AnyRequest) -> Response[bytes]:
    def begin() -> tuple[Context, Vault, IO[bytes]]:
        context, vault = _open(request, "push")
        with _push_audited(context, vault):
            pushing.require_pushable(vault)
        return context, vault, tempfile.TemporaryFile(dir=vault.storage.scratch())

    context, vault, file = await in_thread(begin)
    with file:
        whole = await _receive(request, _PUSH, file, context.settings.max_push_size)
        report = await _in_turn(request, context, vault, partial(_apply_push, context, vault, file, whole))
    return Response(report, media_type=f"application/x-{_PUSH}-result", headers=_UNCACHED)


async def _in_turn(request: AnyRequest, context: Context, vault: Vault, work: Callable[[], bytes]) -> bytes:
    return await in_turn(
        request, lambda: context, lambda _: vault.access, request.scope["path_template"], lambda _: work()
    )


def _upload(clones: Clones, version: int, request: IO[bytes]) -> Generator[bytes, None, None]:
    size = request.tell()
    request.flush()
    # Git reads from the descriptor, which a buffered file does not rewind once it has been read.
    asked = protocol.read_fetch(os.pread(request.fileno(), size, 0))
    request.seek(0)
    if asked is None:
        yield _listed(clones, lambda root: b"".join(serving.upload(root, version, request)))
    else:
        clones.fetched(asked)
        yield from serving.upload(clones.repository().root, version, request)


def _listed(clones: Clones, list_refs: Callable[[Path], bytes]) -> bytes:
    """The tip is read from the listing itself, since the branch may have moved again by now."""
    repository = clones.caught_up()
    listing = list_refs(repository.root)
    if tip := protocol.listed_tip(listing, pushing.main_branch(repository)):
        clones.listed(tip)
    return listing


def _apply_push(context: Context, vault: Vault, file: IO[bytes], whole: bool) -> bytes:
    size = file.tell()
    file.seek(0)
    commands = protocol.read_commands(file)
    if not commands.updates:
        # Git sends an empty request ahead of a large push, to find out whether its password is good.
        return b""
    try:
        with _push_audited(context, vault), open(file.fileno(), "rb", buffering=0, closefd=False) as pack:
            if not whole:
                limit = size_text(context.settings.max_push_size)
                raise TooLarge(f"The push is larger than {limit} (max_push_size).", "Push a few commits at a time.")
            start = pack.seek(file.tell(), os.SEEK_SET)
            # An upload can take long enough for its sender's role to change.
            clones = Clones(context.vault(vault.record.full_name))
            is_behind = clones.push(commands.updates, pack if start < size else None, commands.isomorphic_git)
    except Exception as failure:
        return protocol.report(commands, str(for_caller(failure, context.caller.request_id)))
    return protocol.report(commands, None, _BEHIND if is_behind else None)


async def _receive(request: AnyRequest, service: str, file: IO[bytes], limit: int) -> bool:
    """Copy the body to `file`, unzipped. False if it passes `limit`: git hears no answer until it has sent it all."""
    if request.content_type[0] != f"application/x-{service}-request":
        raise Invalid("This is not a request in git's protocol.", "Use git.")
    zipped = request.headers.get("content-encoding", "").lower() in ("gzip", "x-gzip")
    inflater = zlib.decompressobj(16 + zlib.MAX_WBITS)

    def write(data: bytes) -> None:
        while data and file.tell() <= limit:
            file.write(inflater.decompress(data, _PIECE) if zipped else data)
            data = inflater.unconsumed_tail

    async for piece in body_pieces(request.scope, request.receive):
        try:
            await in_thread(partial(write, piece))
        except zlib.error:
            raise Invalid("The request says that it is gzipped, and is not.", "Send it again.") from None
    return file.tell() <= limit


def _open(request: AnyRequest, action: str) -> tuple[Context, Vault]:
    secret = bearer(request.scope) or _password(request.headers.get("authorization", ""))
    if not secret:
        raise Unauthenticated("This needs a token.", "Give any user name, and a Keepyard token as the password.")
    context = token_context(request.scope, "git", secret, request.headers.get("user-agent"))
    name = f"{request.path_params['owner']}/{request.path_params['name'].removesuffix('.git')}"
    with refusals_audited(context, action, name):
        return context, context.vault(name)


def _password(authorization: str) -> str | None:
    """Some clients have only one field for a token, and send it as the user's name."""
    scheme, _, encoded = authorization.strip().partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            user, _, password = base64.b64decode(encoded).decode().partition(":")
            return (password or user).strip()
    return None


def _version(request: AnyRequest) -> int:
    return 2 if "version=2" in request.headers.get("git-protocol", "").split(":") else 0


@contextmanager
def _push_audited(context: Context, vault: Vault) -> Iterator[None]:
    try:
        yield
    except KeepyardError as error:
        _audit(context, vault, "push", "refused", code=error.code)
        raise


def _audit(context: Context, vault: Vault, action: str, outcome: str = "ok", **detail: Any) -> None:
    event = context.caller.event(context.now(), action, vault.record.id, outcome=outcome, detail=detail)
    trail = context.services.part(AuditBuffer)
    trail.add(event)
    if outcome != "ok":
        trail.flush()
