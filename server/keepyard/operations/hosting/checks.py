"""Doctor's checks of vaults, and of the addresses that the operator has configured."""

from collections.abc import Iterator
from urllib.parse import urlsplit

from keepyard.db import vaults
from keepyard.db.vaults import VaultRecord
from keepyard.errors import size_text
from keepyard.git import archiving
from keepyard.operations.common.doctor_checks import Finding, ok, problem, warning
from keepyard.operations.common.services import Services
from keepyard.operations.hosting.quotas import quota_of, used

_LOOPBACK = ("127.0.0.1", "localhost", "::1")
_NEARLY_FULL = 0.9


def _records(services: Services) -> list[VaultRecord]:
    with services.database.read() as connection:
        return vaults.every(connection)


def repositories(services: Services) -> Iterator[Finding]:
    records = _records(services)
    found = [finding for record in records for finding in _repository(services, record)]
    with services.database.read() as connection:
        deleted = vaults.deleted(connection)
    known = {record.id for record in records + deleted}
    for folder in sorted((services.settings.data / "vaults").glob("[!.]*")):
        if folder.name not in known:
            remedy = "Check that this is the right database, or import it: `keepyard vault create NAME --from FOLDER`."
            found.append(warning(f"{folder} belongs to no vault in the database.", remedy))
    yield from found or [ok(f"{len(records)} sound" + (f", and {len(deleted)} deleted" if deleted else ""))]


def _repository(services: Services, record: VaultRecord) -> Iterator[Finding]:
    root, name = services.vaults.root(record.id), record.full_name
    remedy = f"Restore a backup into a new folder, and copy its vaults/{record.id} to {root}."
    if not archiving.opens(root):
        yield problem(f"The repository of {name} is missing or unreadable.", remedy)
        return
    if damage := archiving.damage(root):
        yield problem(f"The repository of {name} is damaged: {damage}.", remedy)
        return
    storage = services.vaults.open_aside(record.id)
    if storage.repository.branch() is None:
        remedy = f"Finish or abort that in {root}, and check out main."
        yield problem(f"{name} takes no writes: it is in a merge or rebase, or on no branch.", remedy)
    quota = quota_of(record, services.settings)
    if quota and (size := used(storage, storage.repository.head())) > _NEARLY_FULL * quota:
        remedy = f"Raise it with `keepyard vault set {name} quota=SIZE`."
        yield warning(f"{name} holds {size_text(size)} of its {size_text(quota)} quota.", remedy)


def indexes(services: Services) -> Iterator[Finding]:
    """Only those that this machine has built. The others are made when first needed."""
    checked, found = 0, []
    for record in _records(services):
        if not archiving.opens(services.vaults.root(record.id)):
            continue
        index = services.vaults.open_aside(record.id).index
        if not index.file.exists():
            continue
        checked += 1
        try:
            verdict = index.ask(lambda connection: connection.execute("PRAGMA quick_check(1)").fetchone()[0])
        except Exception as error:
            verdict = str(error)
        finally:
            index.close()
        if verdict != "ok":
            remedy = f"Delete {index.file}. It is rebuilt from git when next needed."
            found.append(problem(f"The index of {record.full_name} is unusable: {verdict}", remedy))
    yield from found or [ok(f"{checked} on this machine, level with git")]


def public_url(services: Services) -> Iterator[Finding]:
    import httpx2

    settings = services.settings
    if (url := settings.public_url) is None:
        if settings.host in _LOOPBACK:
            yield ok(f"none; only this machine is served, at {settings.base_url}")
        else:
            remedy = "Set KEEPYARD_PUBLIC_URL to the address that people use."
            yield warning("None is set, so links and sign-in point at this machine's own address.", remedy)
        return
    if url.startswith("http:") and urlsplit(url).hostname not in _LOOPBACK:
        yield warning(f"{url} sends tokens and passwords unencrypted.", "Put a TLS proxy in front, and use https.")
    try:
        reply = httpx2.get(f"{url}/healthz", timeout=5, trust_env=False)
    except httpx2.HTTPError as error:
        remedy = "Start the server, and check the name's DNS record, the proxy and its certificate."
        yield warning(f"{url} does not answer from here ({error or type(error).__name__}).", remedy)
        return
    if reply.status_code == 200 and "x-request-id" in reply.headers:
        yield ok(url)
    else:
        remedy = "Start the server, and point the proxy at it, or correct KEEPYARD_PUBLIC_URL."
        yield warning(f"{url} answers {reply.status_code}, but not as Keepyard does.", remedy)


def meilisearch(services: Services) -> Iterator[Finding]:
    import httpx2

    settings = services.settings
    if (url := settings.meili_url) is None:
        yield ok("not configured; the embedded engine answers searches")
        return
    headers = {"authorization": f"Bearer {settings.meili_key.get_secret_value()}"} if settings.meili_key else {}
    try:
        status = httpx2.get(f"{url}/tasks?limit=1", headers=headers, timeout=5, trust_env=False).status_code
    except httpx2.HTTPError:
        yield problem(f"{url} does not answer, so searches fall back.", "Start it, or correct KEEPYARD_MEILI_URL.")
        return
    if status in (401, 403):
        yield problem(f"{url} refuses the key, so searches fall back.", "Set KEEPYARD_MEILI_KEY to its master key.")
    else:
        yield ok(url) if status == 200 else problem(f"{url} answers {status}.", "Correct KEEPYARD_MEILI_URL.")
