"""Creating, listing, changing, archiving and deleting memory stores."""

import json
import secrets
import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any

from pydantic import AfterValidator, Field, JsonValue

from keepyard.access.permissions import Access
from keepyard.db import approvals, vaults
from keepyard.db.engine import Connection, Duplicate
from keepyard.db.vaults import Role, VaultRecord
from keepyard.errors import Forbidden, Invalid, quoted
from keepyard.features.stores.db import memory_stores
from keepyard.features.stores.db.memory_stores import Attributes
from keepyard.features.stores.formats.memory_paths import slug
from keepyard.features.stores.kind import STORE
from keepyard.features.stores.opening import no_store, reach_store, require_toolset, require_whole_store
from keepyard.features.stores.rules import check_attributes, require_unarchived
from keepyard.features.stores.shapes import Instant, InStore, Listing, Paged, Request, StoreObject, Text
from keepyard.formats.text import content_hash
from keepyard.operations.admin.authority import require_owner
from keepyard.operations.admin.vault_creation import new_vault
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import make_cursor, read_cursor
from keepyard.operations.guardrails import lifecycle
from keepyard.vault import transaction

MAX_PAIRS, MAX_KEY, MAX_VALUE = 16, 64, 512


def _without_controls(name: str) -> str:
    if any(unicodedata.category(character) == "Cc" for character in name):
        raise ValueError("must not hold control characters")
    return name


Name = Annotated[str, Field(min_length=1, max_length=255), AfterValidator(_without_controls)]
Description = Annotated[Text, Field(max_length=1024)]


class CreateStore(Request):
    name: Name
    description: Description | None = None
    metadata: dict[str, JsonValue] | None = None
    initializing: bool = False
    idempotency_key: str | None = Field(None, max_length=255)


class ListStores(Paged):
    include_archived: bool = False
    created_at_gte: Instant | None = None
    created_at_lte: Instant | None = None
    after_id: Text | None = None


class UpdateStore(InStore):
    name: Name | None = None
    description: Description | None = None
    metadata: dict[str, JsonValue] | None = None
    replace_metadata: bool = False
    initialized: bool = False


@operation(Effect.ADD, "Create a memory store. Repeating an idempotency key returns the store that it made.")
def create_memory_store(context: Context, arguments: CreateStore) -> StoreObject:
    require_toolset(context)
    if context.caller.narrowed:
        raise Forbidden("A token that is limited to some vaults or folders cannot create a store.", "Use a full one.")
    check_attributes(context.caller, {}, [arguments.name, arguments.description, arguments.metadata])
    owner, metadata = context.user, merged_metadata({}, arguments.metadata or {})
    key = content_hash(f"{owner.id}:{arguments.idempotency_key}".encode()) if arguments.idempotency_key else None

    def made_earlier() -> str | None:
        with context.database.read() as connection:
            return memory_stores.created_with(connection, key) if key else None

    def require_room(connection: Connection) -> None:
        if memory_stores.count_owned(connection, owner.id) >= (limit := context.settings.max_stores_per_user):
            remedy = "Delete one first. One that can still be restored counts until it is erased."
            raise Forbidden(f"You own {limit} memory stores, the limit (max_stores_per_user).", remedy)

    def add(connection: Connection, record: VaultRecord) -> None:
        described = arguments.name, arguments.description or "", metadata
        attributes = Attributes(record.id, *described, record.created_at, arguments.initializing, key, None)
        if key:
            memory_stores.free_key(connection, key)
        memory_stores.add(connection, attributes)

    if (store_id := made_earlier()) is None:
        # Stores may share a name and vaults may not.
        name = f"{slug(arguments.name)[:48].rstrip('-')}-{secrets.token_hex(3)}"
        try:
            store_id = new_vault(context, owner, name, kind=STORE, before=require_room, after=add)[0].id
        except Duplicate:
            if (store_id := made_earlier()) is None:
                raise
    return _described(context, store_id)


@operation(Effect.READ, "List the memory stores that you can read, newest first.")
def list_memory_stores(context: Context, arguments: ListStores) -> Listing[StoreObject]:
    require_toolset(context)
    since, until = arguments.created_at_gte, arguments.created_at_lte
    before = read_cursor(arguments.page)
    if arguments.after_id:
        before = _position(reach_store(context, arguments.after_id).record)
    records = [
        record
        for record in (access.record for access in context.reachable())
        if record.kind == STORE.name
        and (arguments.include_archived or not record.archived_at)
        and (since or record.created_at) <= record.created_at <= (until or record.created_at)
        and (not before or _position(record) < before)
    ]
    shown = sorted(records, key=_position, reverse=True)[: arguments.limit]
    with context.database.read() as connection:
        attributes = memory_stores.with_ids(connection, [record.id for record in shown])
    return Listing(
        data=[_object(record, attributes[record.id]) for record in shown if record.id in attributes],
        next_page=make_cursor(_position(shown[-1])) if len(records) > len(shown) else None,
    )


@operation(Effect.READ, "Describe a memory store.")
def get_memory_store(context: Context, arguments: InStore) -> StoreObject:
    return _described(context, arguments.store)


@operation(Effect.CHANGE, "Change a store's name, description or metadata. Metadata merges; null removes a key.")
def update_memory_store(context: Context, arguments: UpdateStore) -> StoreObject:
    access = context.open(reach_store(context, arguments.store)).access
    require_whole_store(context, access, Role.WRITER)
    with context.database.write() as connection:
        was = _attributes(connection, access, lock=True)
        require_unarchived(connection, was.id)
        given = [arguments.name, arguments.description, arguments.metadata]
        check_attributes(context.caller, access.record.settings, given, [was.name, was.description, was.metadata])
        kept = {} if arguments.replace_metadata and arguments.metadata is not None else was.metadata
        wanted = {
            "name": arguments.name,
            "description": arguments.description,
            "metadata": merged_metadata(kept, arguments.metadata or {}),
            "initializing": was.initializing and not arguments.initialized,
        }
        changed: dict[str, Any] = {
            key: value for key, value in wanted.items() if value is not None and value != getattr(was, key)
        }
        if changed:
            context.audit(connection, "update_memory_store", was.id, changed=sorted(changed))
            changed["updated_at"] = context.now()
            memory_stores.change(connection, was.id, **changed)
    return _object(access.record, replace(was, **changed))


@operation(Effect.CHANGE, "Archive a memory store, for good.", human_only=True, idempotent=True)
def archive_memory_store(context: Context, arguments: InStore) -> StoreObject:
    access = reach_store(context, arguments.store)
    require_whole_store(context, access, Role.ADMIN)
    store = context.open(access).storage
    with transaction.locked(store) as fence:
        with context.database.write(fence) as connection:
            record = vaults.with_id(connection, store.id)
            require_owner(context, connection, record or access.record, "archive it, which is permanent")
            if record and not record.archived_at:
                memory_stores.archive(connection, store.id, context.now())
                context.audit(connection, "archive_memory_store", store.id)
            waiting = approvals.in_vaults(connection, [store.id], [approvals.PENDING])
        # In an archived store, only a deletion could still be applied.
        for approval in waiting:
            lifecycle.end(store, approval, "failed", "The store was archived.", context.caller)
    return _described(context, arguments.store)


def merged_metadata(current: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = {key: value for key, value in {**current, **changes}.items() if value is not None}
    if len(merged) > MAX_PAIRS:
        raise Invalid(f"Metadata would have {len(merged)} keys, past the limit of {MAX_PAIRS}.", "Remove some.")
    for key, value in merged.items():
        if not 1 <= len(key) <= MAX_KEY or len(metadata_text(value)) > MAX_VALUE:
            raise Invalid(
                f"The metadata key {quoted(key, 80)} or its value has a length that is not allowed.",
                f"Keep keys to 1 to {MAX_KEY} characters, and values to {MAX_VALUE}.",
            )
    return merged


def metadata_text(value: Any) -> str:
    """A value for clients that take only text. One that is not text is written as JSON."""
    if isinstance(value, str):
        return value
    try:
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=True, allow_nan=False)
    except ValueError:
        raise Invalid("Metadata holds a number that is not finite.", "Write it as text.") from None


def _position(record: VaultRecord) -> str:
    return f"{record.created_at.isoformat(timespec='microseconds')} {record.id}"


def _attributes(connection: Connection, access: Access, *, lock: bool = False) -> Attributes:
    if attributes := memory_stores.with_id(connection, access.record.id, lock=lock):
        return attributes
    raise no_store(access.record.id)


def _described(context: Context, store_id: str) -> StoreObject:
    access = reach_store(context, store_id)
    with context.database.read() as connection:
        return _object(access.record, _attributes(connection, access))


def _object(record: VaultRecord, attributes: Attributes) -> StoreObject:
    return StoreObject(
        id=record.id,
        name=attributes.name,
        description=attributes.description,
        metadata=attributes.metadata,
        created_at=record.created_at,
        updated_at=attributes.updated_at,
        archived_at=record.archived_at,
        vault=record.full_name,
        initializing=attributes.initializing,
    )
