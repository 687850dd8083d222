"""Redacting a version, and keeping a store's records true when its history is purged."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any

from keepyard.db.engine import Connection
from keepyard.db.purges import GONE
from keepyard.db.vaults import Role
from keepyard.errors import Conflict
from keepyard.features.stores.db import memories, memory_stores
from keepyard.features.stores.kind import STORE
from keepyard.features.stores.opening import catch_up, open_store, require_whole_store
from keepyard.features.stores.reading import version_with_id
from keepyard.features.stores.recording import reconcile
from keepyard.features.stores.shapes import InStore, Text, VersionObject, version_object
from keepyard.formats.text import content_hash
from keepyard.git.objects import object_id
from keepyard.operations.common.holders import Copy, Holder, PurgeSearch
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.purging.sweep import erase, finish
from keepyard.vault import transaction
from keepyard.vault.handle import Vault
from keepyard.vault.lock import VaultBusy
from keepyard.vault.purge_target import TOMBSTONE, Purged, Target
from keepyard.vault.storage import Storage

_ACTION = "redact_memory_version"
_ATTEMPTS = 5
_TOMBSTONE = object_id(b"blob", TOMBSTONE)


class RedactVersion(InStore):
    version: Text


class RedactedVersion(VersionObject):
    content_kept_by: list[str]
    """Other versions with exactly this content. It stays in git until they are redacted too."""


class _PlanOutdated(Exception):
    """A write changed what the redaction may erase, between planning it and starting it."""


@operation(
    Effect.CHANGE,
    "Erase a version's content from the store's history and from every copy on the server, for good.",
    human_only=True,
    idempotent=True,
)
def redact_memory_version(context: Context, arguments: RedactVersion) -> RedactedVersion:
    vault = open_store(context, arguments.store)
    require_whole_store(context, vault.access, Role.ADMIN)
    blob = version_with_id(vault, arguments.version).blob
    for _ in range(_ATTEMPTS):
        with suppress(_PlanOutdated):
            _redact(context, vault, arguments.version)
            break
    else:
        raise VaultBusy
    with context.database.read() as connection:
        twins = [each.id for each in memories.versions(connection, vault.record.id, blob=blob)] if blob else []
    redacted = version_object(vault, version_with_id(vault, arguments.version), "basic")
    return RedactedVersion(**dict(redacted), content_kept_by=twins)


def _redact(context: Context, vault: Vault, version_id: str) -> None:
    with transaction.locked(vault.storage) as fence:
        target, token = _target(vault, version_id), context.caller.token
        if target is None and version_with_id(vault, version_id).redacted_at is None:
            with context.database.write(fence) as connection:
                _blank(connection, version_id, context.now(), context.caller.user_id, token.id if token else None)
                context.audit(connection, _ACTION, vault.record.id, version=version_id)
    if target is None:
        # An earlier attempt may have been cut short after its records were written.
        return finish(context.services, vault.record.id)

    def unchanged() -> None:
        if _target(vault, version_id) != target:
            raise _PlanOutdated

    erase(context, vault, target, action=_ACTION, detail={"version": version_id}, check=unchanged)


def _target(vault: Vault, version_id: str) -> Target | None:
    """What git holds for this version alone: its content and its path, each unless another version needs it."""
    catch_up(vault.storage)
    version, store_id = version_with_id(vault, version_id), vault.record.id
    if version.redacted_at or version.path is None:
        return None
    with vault.storage.database.read() as connection:
        memory = memories.with_id(connection, store_id, version.memory_id)
        shared = version.blob and len(memories.versions(connection, store_id, blob=version.blob, limit=2)) > 1
        path_in_use = memories.others_within(connection, version)
    if memory and memory.version_id == version.id:
        raise Conflict(
            "That is the current version of a live memory, so it cannot be redacted.",
            "Update or delete the memory first.",
        )
    blobs = frozenset([version.blob] if version.blob and not shared and version.blob != _TOMBSTONE else [])
    return Target(blobs, None if path_in_use else version.path) if blobs or not path_in_use else None


def _find(sought: PurgeSearch, _: frozenset[str]) -> Iterator[Copy]:
    """A store's paths and content are in its history, so the preview has them already."""
    store, scrub = sought.storage, partial(_scrubbed, sought.target.scrub)
    with store.database.read() as connection:
        attributes = memory_stores.with_id(connection, store.id) if sought.target.text else None
        current = memories.under(connection, store.id, "") if attributes else []
    if attributes and scrub(said := [attributes.name, attributes.description, attributes.metadata]) != said:
        yield Copy(kind="store's name, description or metadata", name=store.id, effect="edited")
    for memory in current:
        if scrub(memory.metadata) != memory.metadata:
            yield Copy(kind="memory's metadata", name=memory.path, effect="edited")


def follow_purge(connection: Connection, storage: Storage, done: Purged) -> None:
    """An erased version or path is marked redacted. Where only a text was erased, the version keeps the rest."""
    if storage.kind is not STORE:
        return
    event, target, head = done.event, done.target, storage.repository.head()
    if target.text:
        _scrub_current(connection, storage, done)
    reconcile(connection, storage, head)
    for version in memories.versions(connection, storage.id):
        if version.path is None:
            continue
        named = event.action == _ACTION and event.detail["version"] == version.id
        gone = done.blobs.get(version.blob or "") == GONE
        if named or gone or version.blob in target.blobs or target.covers(version.path):
            _blank(connection, version.id, event.at, event.user_id, event.token_id)
        elif changes := _rewritten(storage, done, version.path, version.blob):
            memories.change_version(connection, version.id, **changes)


def _scrub_current(connection: Connection, storage: Storage, done: Purged) -> None:
    """Memories keep their ids and versions, unless two paths have become one."""
    scrub, current = partial(_scrubbed, done.target.scrub), memories.under(connection, storage.id, "")
    taken = {memory.path for memory in current}
    for memory in current:
        mended = replace(memory, metadata=scrub(memory.metadata), **_rewritten(storage, done, memory.path, memory.blob))
        if mended != memory and (mended.path == memory.path or mended.path not in taken):
            taken.add(mended.path)
            memories.replace(connection, [memory.id], [mended])
    if attributes := memory_stores.with_id(connection, storage.id):
        texts = {name: scrub(getattr(attributes, name)) for name in ("name", "description", "metadata")}
        memory_stores.change(connection, storage.id, **texts)


def _rewritten(storage: Storage, done: Purged, path: str, blob: str | None) -> dict[str, Any]:
    """The columns that the purge of a text changes, for a memory or a version."""
    changes: dict[str, Any] = {}
    if done.target.text and (scrubbed := _scrubbed(done.target.scrub, path)) != path:
        changes["path"] = scrubbed
    if done.target.text and blob and blob in done.blobs:
        content = storage.repository.read(done.blobs[blob])
        changes |= {"blob": done.blobs[blob], "sha256": content_hash(content), "size": len(content)}
    return changes


def _scrubbed(scrub: Callable[[bytes], bytes], value: Any) -> Any:
    if isinstance(value, dict):
        return {_scrubbed(scrub, key): _scrubbed(scrub, inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_scrubbed(scrub, inner) for inner in value]
    return os.fsdecode(scrub(value.encode())) if isinstance(value, str) else value


def _blank(connection: Connection, version_id: str, at: datetime, user_id: str | None, token_id: str | None) -> None:
    erased = dict.fromkeys(("path", "blob", "sha256", "size"))
    by = {"redacted_at": at, "redactor_id": user_id, "redactor_token_id": token_id}
    memories.change_version(connection, version_id, **erased, **by)


HOLDER = Holder(find=_find, mend=follow_purge)
