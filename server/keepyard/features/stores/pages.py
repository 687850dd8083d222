"""A memory store's own page: what it is, its versions, and what only its admins may do."""

from typing import Any

from litestar import Response

from keepyard.db.vaults import Role
from keepyard.features.stores import kind
from keepyard.features.stores.deletion import delete_memory_store
from keepyard.features.stores.reading import get_memory_version, list_memory_versions
from keepyard.features.stores.redaction import redact_memory_version
from keepyard.features.stores.stores import archive_memory_store, create_memory_store, get_memory_store
from keepyard.operations.common.services import Context
from keepyard.vault.handle import Vault
from keepyard.web.html import url
from keepyard.web.page import VAULT, Visit, page

STORE = f"{VAULT}/store"


@page("/new-store")
def new_store(visit: Visit) -> Response[Any]:
    return visit.show("new_store.html")


@page("/new-store", "POST")
def create(visit: Visit) -> Response[Any]:
    store = visit.call(create_memory_store, name=visit.field("name"), description=visit.field("description") or None)
    name = next(access.record.full_name for access in visit.context.reachable() if access.record.id == store.id)
    return visit.go(url("v", name, "store"), "Created.")


@page(STORE)
def store_page(visit: Visit) -> Response[Any]:
    store, chosen = visit.call(get_memory_store, store=visit.vault.record.id), visit.query("version")
    only = {"page": visit.query("page") or None, "memory_id": visit.query("memory") or None}
    return visit.show(
        "store.html",
        store=store,
        versions=visit.call(list_memory_versions, store=store.id, limit=50, **only),
        memory=only["memory_id"],
        chosen=visit.call(get_memory_version, store=store.id, version=chosen) if chosen else None,
        is_admin=visit.vault.access.role is Role.ADMIN,
    )


@page(f"{STORE}/redact", "POST")
def redact(visit: Visit) -> Response[Any]:
    done = visit.call(redact_memory_version, store=visit.vault.record.id, version=visit.field("version"))
    if done.content_kept_by:
        kept = "Redacted, but this other version has the same content, which stays until it is redacted too."
        return visit.go(visit.here("store", version=done.content_kept_by[0]), kept)
    return visit.go(visit.here("store"), "Redacted.")


@page(f"{STORE}/archive", "POST")
def archive(visit: Visit) -> Response[Any]:
    visit.call(archive_memory_store, store=visit.vault.record.id)
    return visit.go(visit.here("store"), "Archived.")


@page(f"{STORE}/delete", "POST")
def delete(visit: Visit) -> Response[Any]:
    visit.call(delete_memory_store, store=visit.vault.record.id)
    return visit.go("/vaults", "The memory store is deleted.")


def is_store(_: Context, vault: Vault | None) -> bool:
    return vault is not None and vault.storage.kind is kind.STORE
