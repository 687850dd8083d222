"""A copy of a vault's branches and tags on an outside remote, kept up to date."""

import base64
import hashlib
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Literal
from urllib.parse import unquote, urlsplit

from pydantic import Field, SecretStr

from keepyard.access import outbound
from keepyard.access.caller import Caller, one_line
from keepyard.access.permissions import why_suspended
from keepyard.db import audit, mirrors, vaults
from keepyard.db.engine import Database
from keepyard.db.mirrors import Mirror
from keepyard.db.schema import new_id
from keepyard.db.vaults import Role
from keepyard.errors import Forbidden, Invalid, KeepyardError, NotFound, Unavailable
from keepyard.git import mirroring, refs
from keepyard.git.repository import Repository
from keepyard.logs import log
from keepyard.operations.common.doctor_checks import Finding, ok, warning
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context, Services
from keepyard.operations.common.shapes import InVault, Result, Timestamp
from keepyard.vault.handle import Vault

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

_SSH = re.compile(r"ssh://([\w.-]+@)?\w[\w.-]*(:\d+)?/|(\w[\w.-]*@)\w[\w.-]*:")
_FIRST_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 15, 3600
_TURN_SECONDS = 20


class SetMirror(InVault):
    url: str = Field(max_length=2000, description="The https:// address of a repository that is kept for this.")
    username: str | None = Field(None, max_length=200)
    password: SecretStr | None = Field(None, max_length=4000, description="A password or token that may push there.")


class MirrorStatus(Result):
    url: str
    state: Literal["current", "pending", "failing"]
    problem: str | None
    failures: int = Field(description="How many attempts in a row have failed.")
    tried_at: Timestamp | None
    succeeded_at: Timestamp | None


class MirrorRemoved(Result):
    ok: bool


@operation(Effect.MANAGE, "Mirror a vault's branches and tags to an outside repository from now on.", idempotent=True)
def set_mirror(context: Context, vault: Vault, arguments: SetMirror) -> MirrorStatus:
    url, credentials = _without_credentials(arguments)
    by_operator = context.caller.is_shell
    if not by_operator:
        _target(context.services, url)
    elif not (url.startswith(("https://", "http://", "file://", "/")) or _SSH.match(url)) or not url.isprintable():
        raise Invalid("That is not a git remote.", "Give an https:// or SSH address, or a repository's absolute path.")
    sealed = credentials and _cipher(context.services).encrypt(credentials.encode()).decode()
    mirror = Mirror(new_id("mir"), vault.record.id, url, sealed, by_operator, set_by=context.caller.user_id)
    with context.database.write() as connection:
        if (before := mirrors.of(connection, vault.record.id)) and before.url == url:
            mirror = replace(mirror, sent=before.sent, succeeded_at=before.succeeded_at)
        mirrors.remove(connection, vault.record.id)
        mirrors.add(connection, mirror)
        context.audit(connection, "set_mirror", vault.record.id, url=url)
    return _status(vault, mirror)


@operation(Effect.READ, "Show a vault's mirror, and why it is failing if it is.", role=Role.ADMIN, human_only=True)
def get_mirror(context: Context, vault: Vault, arguments: InVault) -> MirrorStatus:
    return _status(vault, _mirror_of(context, vault))


@operation(Effect.MANAGE, "Push to a vault's mirror now, and show how that went.", idempotent=True)
def sync_mirror(context: Context, vault: Vault, arguments: InVault) -> MirrorStatus:
    _mirror_of(context, vault)
    try:
        synchronise(context.services, vault.storage.repository, vault.record.id, _TURN_SECONDS)
    except TimeoutError:
        raise Unavailable("A push to this mirror is under way.", "Look at its status in a while.") from None
    return _status(vault, _mirror_of(context, vault))


@operation(Effect.MANAGE, "Stop mirroring a vault. The outside repository keeps what it has.")
def remove_mirror(context: Context, vault: Vault, arguments: InVault) -> MirrorRemoved:
    mirror = _mirror_of(context, vault)
    with context.database.write() as connection:
        mirrors.remove(connection, vault.record.id)
        context.audit(connection, "remove_mirror", vault.record.id, url=mirror.url)
    return MirrorRemoved(ok=True)


def is_due(services: Services, mirror: Mirror, repository: Repository) -> bool:
    if mirror.failures and mirror.tried_at:
        pause = min(_FIRST_RETRY_SECONDS * 2 ** min(mirror.failures - 1, 10), _LONGEST_RETRY_SECONDS)
        return services.clock() - mirror.tried_at >= timedelta(seconds=pause)
    return refs.listing(repository) != mirror.sent


def synchronise(services: Services, repository: Repository, vault_id: str, patience: float) -> None:
    """Push once, and record how it went. Raises TimeoutError if another push outlasts `patience` seconds."""
    lock = Path(repository.git_dir, "keepyard", "mirror.flock")
    with services.locks.fenced(f"mirror {vault_id}", lock, patience) as fence:
        with services.database.read() as connection:
            mirror = mirrors.of(connection, vault_id)
        if mirror is None:
            return
        try:
            outcome = mirroring.send(repository, _remote(services, mirror), refs.listing(repository), mirror.sent)
        except KeepyardError as error:
            outcome = mirroring.PushResult(mirror.sent, str(error))
        now, problem = services.clock(), outcome.problem and one_line(outcome.problem, 500)
        tried = replace(mirror, sent=outcome.refs, tried_at=now, problem=problem, failures=mirror.failures + 1)
        with services.database.write(fence) as connection:
            mirrors.save(connection, tried if problem else replace(tried, failures=0, succeeded_at=now))
            if problem and not mirror.failures:
                event = Caller.shell().event(
                    now, "mirror_failed", vault_id, outcome="failed", detail={"url": mirror.url}
                )
                audit.add(connection, event)
    if problem:
        log.warning("a mirror is failing", vault=vault_id, failures=tried.failures)


def check_mirrors(services: Services) -> Iterator[Finding]:
    with services.database.read() as connection:
        found = [(mirror, vaults.with_id(connection, mirror.vault_id)) for mirror in mirrors.every(connection)]
    failing = [(mirror, record) for mirror, record in found if mirror.problem and record]
    for mirror, record in failing:
        remedy = f"Put that right, then run `keepyard vault mirror {record.full_name} --now`."
        yield warning(f"The mirror of {record.full_name} is failing. {mirror.problem}", remedy)
    if found and not failing:
        yield ok(f"None of the {len(found)} mirrors is failing.")


def _without_credentials(arguments: SetMirror) -> tuple[str, str | None]:
    """People paste URLs that hold a token. It is moved to where it is never shown."""
    url, user = arguments.url.strip(), arguments.username
    password = arguments.password and arguments.password.get_secret_value()
    if not url.lower().startswith(("https://", "http://")):
        if password:
            raise Invalid("A password works only with an https:// address.", "Leave it out, or change the address.")
        return url, None
    try:
        parts = urlsplit(url)
    except ValueError:
        raise Invalid("That URL is malformed.", "Give the address that you would clone.") from None
    if parts.query or parts.fragment:
        raise Invalid("A mirror's URL has no query or fragment.", "Give the address that you would clone.")
    user, password = user or unquote(parts.username or ""), password or unquote(parts.password or "")
    plain = f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
    return plain, f"{user or 'git'}:{password}" if user or password else None


def _target(services: Services, url: str) -> outbound.Target:
    # Git must spell the host exactly as it is pinned, or it would look the name up again.
    if not re.fullmatch(r"https?://([\w.-]*\w|\[[0-9a-fA-F:.]+\])(:[1-9]\d*)?(/[!-~]*)?", url, re.A):
        raise Invalid("That is not an address that a vault can be mirrored to.", "Give an https:// URL, in ASCII.")
    private = services.settings.mirror_private_hosts
    schemes = ("https", "http") if private else ("https",)
    return outbound.checked_target(url, schemes=schemes, allow_private=private, use_proxy=True)


def _suspension(database: Database, mirror: Mirror) -> Forbidden | None:
    with database.read() as connection:
        why = why_suspended(connection, mirror.vault_id, mirror.set_by)
    return Forbidden(why, "If you trust the address, set the mirror again.") if why else None


def _remote(services: Services, mirror: Mirror) -> mirroring.Remote:
    from cryptography.fernet import InvalidToken

    if suspension := _suspension(services.database, mirror):
        raise suspension
    try:
        credentials = mirror.credentials and _cipher(services).decrypt(mirror.credentials).decode()
    except InvalidToken:
        raise Invalid("The server's key for the mirror's password has been lost.", "Set the mirror again.") from None
    if mirror.by_operator:
        return mirroring.Remote(mirror.url, credentials, None)
    target = _target(services, mirror.url)
    route = {"http.proxy": target.proxy.geturl()} if target.proxy else {"http.curloptResolve": target.curl_resolve}
    return mirroring.Remote(mirror.url, credentials, route)


def _cipher(services: Services) -> "Fernet":
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(hashlib.sha256(services.secret("mirrors")).digest()))


def _mirror_of(context: Context, vault: Vault) -> Mirror:
    with context.database.read() as connection:
        if mirror := mirrors.of(connection, vault.record.id):
            return mirror
    raise NotFound(f"The vault {vault.record.full_name} has no mirror.", "Set one first.")


def _status(vault: Vault, mirror: Mirror) -> MirrorStatus:
    current = refs.listing(vault.storage.repository) == mirror.sent
    problem = str(_suspension(vault.storage.database, mirror) or "") or mirror.problem
    return MirrorStatus(
        url=mirror.url,
        state="failing" if problem else "current" if current else "pending",
        problem=problem,
        failures=mirror.failures,
        tried_at=mirror.tried_at,
        succeeded_at=mirror.succeeded_at,
    )
