"""Changing a note from its reading view: a checkbox, or one property."""

from functools import partial
from typing import Any

from litestar import Response

from keepyard.db.vaults import Role
from keepyard.errors import Conflict, Invalid, quoted
from keepyard.formats.line_ends import for_editing
from keepyard.formats.note import parse_note
from keepyard.formats.properties import has_value
from keepyard.formats.property_types import LISTS
from keepyard.formats.safe_yaml import YamlLimits
from keepyard.http.replies import json_response
from keepyard.operations.common.call import call
from keepyard.operations.notes.editing import edit_note
from keepyard.operations.notes.naming import path_now
from keepyard.operations.notes.reading import read_note
from keepyard.operations.notes.ticking import tick_box
from keepyard.paths import fold, vault_path
from keepyard.web.page import VAULT, Visit, page
from keepyard.web.property_fields import KINDS, PropertyField, property_fields, value_of
from keepyard.web.unchanged import retried


@page(f"{VAULT}/tick", "POST")
def tick(visit: Visit) -> Response[Any]:
    sent = {name: visit.json.get(name) for name in ("path", "commit", "offset", "checked")}
    return json_response(visit.call(tick_box, base_hash=visit.json.get("hash"), **sent).wire())


@page(f"{VAULT}/property", "POST")
def save_property(visit: Visit) -> Response[Any]:
    """`key` names a property that the note has, and `name` a new one."""
    visit.require(Role.WRITER)
    path, key = visit.field("path"), visit.field("key") or visit.field("name").strip()
    if not key:
        raise Invalid("The property needs a name.", "Give it one.").about("name")
    if commit := visit.field("commit_hash"):
        path = path_now(visit.vault, vault_path(path), commit)
    message = retried(partial(_save, visit, path, key))
    return visit.go(visit.here("notes", path, changed=key), message)


def _save(visit: Visit, path: str, key: str) -> str:
    limits, typed = YamlLimits.of(visit.context.settings), visit.field("value")
    read = visit.call(read_note, path=path)
    fields = property_fields(parse_note(path, read.content, limits))
    edit = partial(visit.call, edit_note, path=path, key=key, base_hash=read.hash)
    was = fields.get(key)
    if not visit.field("key"):
        if fold(key) in map(fold, fields) or has_value(read.content, key, limits):
            raise Conflict(f"The note already has {quoted(key)}.", "Change it there, or use another name.").about(
                "name"
            )
    elif was is None or was.hash != visit.field("value_hash"):
        raise _changed_meanwhile(key, was)
    if visit.field("remove"):
        edit(op="remove_property")
        return f"Removed {key}."
    kind = was.kind if was and was.kind != "empty" else "list" if fold(key) in LISTS else visit.field("kind")
    if kind not in KINDS:
        raise Invalid(f"{quoted(key)} cannot be changed here.", "Edit the note instead.")
    if was and for_editing(typed) == was.text:
        return ""
    # `Visit.call` would take a value of None for one that is not given.
    arguments = {"vault": visit.vault.record.full_name, "path": path, "key": key, "base_hash": read.hash}
    call(visit.context, edit_note, arguments | {"op": "set_property", "value": value_of(key, kind, typed, was)})
    now = property_fields(parse_note(path, visit.call(read_note, path=path).content, limits)).get(key)
    is_retyped = now and now.kind in KINDS and now.kind != kind
    return f"Saved. {key} is now a {KINDS[now.kind].lower()}." if now and is_retyped else "Saved."


def _changed_meanwhile(key: str, now: PropertyField | None) -> Conflict:
    if now is None:
        return Conflict(f"Someone removed {quoted(key)} meanwhile, so nothing was saved.", "Add it again to keep it.")
    theirs = quoted(now.text.replace("\n", ", "))
    message = f"Someone changed {quoted(key)} to {theirs} meanwhile, so nothing was saved."
    return Conflict(message, "Try again to replace that.").about("value")
