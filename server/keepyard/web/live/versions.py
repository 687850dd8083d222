"""What a page can follow, and the version of each such topic.

A page carries the versions from just before it was made. Every worker computes the same ones, so whichever it then
connects to, however much later, can tell what it has missed.
"""

import hashlib
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from functools import partial
from typing import Literal

from keepyard.access.permissions import Access
from keepyard.db import approvals
from keepyard.db.vaults import Role
from keepyard.git.heads import head_at
from keepyard.index.surroundings import surroundings
from keepyard.operations.common.services import Context, Services
from keepyard.vault.handle import Vault
from keepyard.vault.storage import Storage

Topic = Literal["vault", "files", "note", "vaults", "approvals", "presence"]
"""Any commit to the page's vault; one that adds or removes a file; one that may show on a note's page; a commit to any
of the person's vaults; the requests that wait for them; and who else has a note open."""
Versions = dict[Topic, str]

_UNSETTLED = "unsettled"


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:16]


def of_page(context: Context, vault: Vault | None) -> Versions:
    """The topics that any page may follow."""
    waiting = waiting_requests(context.services)
    found: Versions = {"approvals": of_approvals(waiting, context.reachable() if waiting else [])}
    if vault:
        head = vault.head() or ""
        found |= {"files": head, "vault": settled(vault, head)}
    return found


def settled(vault: Vault, version: str) -> str:
    """A commit's author is recorded just after it lands. A page that is made in between must be made again."""
    return _UNSETTLED if Storage.has_unfinished_write(vault.storage.repository.root) else version


def of_note(vault: Vault, path: str) -> str:
    return digest(vault.index.ask(surroundings, path))


def head_of(services: Services, vault_id: str) -> str:
    """It does not open the vault. A broken one counts as empty, so that it holds up no other vault's pages."""
    with suppress(Exception):
        return head_at(services.vaults.root(vault_id)) or ""
    return ""


def of_vaults(reached: Iterable[Access], head: Callable[[str], str]) -> str:
    return digest([(access.record.full_name, head(access.record.id)) for access in reached])


def of_home(services: Services, reached: Collection[Access]) -> str:
    version = of_vaults(reached, partial(head_of, services))
    is_unsettled = any(Storage.has_unfinished_write(services.vaults.root(each.record.id)) for each in reached)
    return _UNSETTLED if is_unsettled else version


def waiting_requests(services: Services) -> dict[str, list[str]]:
    with services.database.read() as connection:
        return approvals.waiting_ids(connection, services.clock())


def of_approvals(waiting: Mapping[str, list[str]], reached: Iterable[Access]) -> str:
    answerable = (access.record.id for access in reached if access.role >= Role.WRITER)
    return digest([waiting[vault_id] for vault_id in answerable if vault_id in waiting])


def files_differ(vault: Vault, old: str, new: str) -> bool:
    """Whether two commits have other paths. `old` comes from a browser, and a purge may have erased it."""
    try:
        return any(not (each.before and each.after) for each in vault.storage.repository.diff(old or None, new or None))
    except (KeyError, ValueError):
        return True
