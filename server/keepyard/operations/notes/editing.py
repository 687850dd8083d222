"""Changing part of a note. The edit is applied under the vault's lock, so simultaneous ones all land."""

import json
import re
from functools import partial
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from keepyard.errors import Invalid, quoted
from keepyard.formats import edits
from keepyard.formats.frontmatter import read_frontmatter
from keepyard.formats.part_hashes import NOTHING, followed, part_hash, part_of, stays_within
from keepyard.formats.properties import has_value, remove_property, set_property
from keepyard.formats.safe_yaml import YamlLimits, load
from keepyard.formats.standing import standing_of, unread_expiry
from keepyard.formats.text import Decoded, content_hash
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Arguments, BaseHash, Explained
from keepyard.operations.notes.naming import missing
from keepyard.operations.notes.text_files import as_text, text_path
from keepyard.operations.notes.verification import UNVERIFIED, unverified
from keepyard.operations.notes.writing import Written, saved_warning
from keepyard.paths import fold, is_task, is_under
from keepyard.vault import provenance, rules
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.gate import File, Writing
from keepyard.vault.handle import Vault

Op = Literal["append", "prepend", "replace", "replace_section", "set_property", "remove_property"]

_TAKES: dict[Op, tuple[set[str], set[str]]] = {
    "append": ({"text"}, {"heading"}),
    "prepend": ({"text"}, {"heading"}),
    "replace": ({"find", "text"}, set()),
    "replace_section": ({"heading", "text"}, set()),
    "set_property": ({"key", "value"}, set()),
    "remove_property": ({"key"}, set()),
}
"""What each op needs, and what else it accepts."""
_SUMMARIES = {"append": "append to", "prepend": "prepend to"}


class Edit(Arguments):
    nullable = ("value",)

    path: str
    op: Op
    text: str | None = None
    find: str | None = None
    heading: str | None = None
    key: str | None = Field(None, max_length=1000)
    value: str | bool | int | float | list[Any] | dict[str, Any] | None = None
    base_hash: BaseHash = None

    @model_validator(mode="after")
    def _fits_its_op(self) -> Self:
        needs, accepts = _TAKES[self.op]
        # Some clients fill in every field, so an empty one counts only where emptiness means something.
        given = {name for name in ("text", "find", "heading", "key", "value") if getattr(self, name) not in (None, "")}
        given |= {"text"} if self.text == "" and self.op.startswith("replace") else set()
        given |= {"value"} & needs & self.model_fields_set
        if absent := needs - given:
            raise ValueError(f"op {self.op} needs {' and '.join(sorted(absent))}")
        if extra := given - needs - accepts:
            raise ValueError(f"op {self.op} does not take {' or '.join(sorted(extra))}")
        return self


class EditNote(Edit, Explained):
    pass


@operation(
    Effect.CHANGE,
    "Change part of a note. append/prepend: add text, under a heading if given. replace: swap the one exact "
    "occurrence of find for text. replace_section: put text under heading. set_property: set frontmatter key to value. "
    "remove_property: drop key. Only overwriting a section or a property's value needs baseHash.",
    "core",
    grouped=True,
)
def edit_note(context: Context, vault: Vault, arguments: EditNote) -> Written:
    path = text_path(vault, arguments.path)
    vault.access.require_write([path])
    landed, (digest, warning) = vault.write_one(path, partial(_composed, vault, path, arguments))
    return Written(hash=digest, commit=landed.commit, warning=warning)


def _composed(
    vault: Vault, path: str, arguments: EditNote, writing: Writing
) -> tuple[ChangeSet, tuple[str, str | None]]:
    """With the hash and the warning for the reply."""
    current = writing.read(path)
    if current is None:
        raise missing(vault, path)
    part = part_of(current.hash, arguments.base_hash)
    if not part and arguments.base_hash not in (None, current.hash):
        raise writing.wrong_hash(path, current, arguments.base_hash)
    was = (decoded := as_text(vault, current, writing)).text
    text, overwrites = edited(vault, was, arguments)
    if overwrites and arguments.base_hash is None:
        raise writing.conflict(path, current, *NEEDS_HASH)
    if overwrites and part and not stays_within(part, was, text):
        raise writing.wrong_hash(path, current, arguments.base_hash)
    if arguments.base_hash != current.hash:
        refuse_retiring_unread(writing, current, was, text)
    saved = unverified(vault, path, was, text)
    content = current.content if saved == was else decoded.encode(saved)
    summary = f"{_SUMMARIES.get(arguments.op, 'edit')} {path}"
    change = Change(path, current.hash, content)
    warning = saved_warning(vault, path, Decoded(text)) if saved == text else UNVERIFIED
    digest = content_hash(content)
    if arguments.base_hash != current.hash:
        digest = part_hash(digest, followed(followed(part, was, text), text, saved) if part else NOTHING)
    return ChangeSet((change,), "edit_note", summary, {"op": arguments.op}), (digest, warning)


NEEDS_HASH = "this would overwrite text that you did not quote.", "Read the note, and pass its hash as baseHash."
UNREAD = "someone else wrote it, so you cannot change whether it holds without having read it."


def refuse_retiring_unread(writing: Writing, file: File, was: str, text: str) -> None:
    """For an edit that came without the whole note's hash. To supersede or expire a note hides all of it."""
    storage, caller = writing.storage, writing.access.caller
    if not caller.is_agent:
        return
    old, new = (standing_of(read_frontmatter(each, YamlLimits.of(storage.settings))) for each in (was, text))
    is_changed = (old.successor, old.ends) != (new.successor, new.ends)
    if is_changed and not provenance.is_callers_own(storage, caller, file.path, file.blob, "remember"):
        raise writing.conflict(file.path, file, UNREAD, "Read the whole note, and pass its hash as baseHash.")


def not_a_date(expires: str) -> Invalid:
    return Invalid(f"expires is {quoted(expires)}, which is not a date.", "Give its last day, such as 2027-03-31.")


def edited(vault: Vault, note: str, edit: Edit) -> tuple[str, bool]:
    """The note's new text, and whether that loses any which the caller did not quote."""
    settings, text, heading, key = vault.storage.settings, edit.text or "", edit.heading or None, edit.key or ""
    rules.check_size(settings, edit.path, len(text))
    if edit.op == "replace":
        return edits.replace(note, edit.find or "", text), False
    if is_task(edit.path) and not vault.storage.kind.all_text:
        raise Invalid(
            f"{quoted(edit.path)} is a task, which has no lines or properties to edit.", hint="Use write_task."
        )
    if edit.op in ("append", "prepend"):
        return (edits.append if edit.op == "append" else edits.prepend)(note, text, heading), False
    if edit.op == "replace_section":
        result = edits.replace_section(note, heading or "", text)
        return result, result != note
    limits = YamlLimits.of(settings)
    if edit.op == "remove_property":
        result = remove_property(note, key, limits)
        return result, result != note
    _check_value(edit.value, limits)
    result = set_property(note, key, edit.value, limits)
    is_expiry = fold(key) == "expires" and is_under(edit.path, "memory")
    if is_expiry and (expiry := unread_expiry(read_frontmatter(result, limits))):
        raise not_a_date(expiry)
    return result, result != note and has_value(note, key, limits)


def _check_value(value: Any, limits: YamlLimits) -> None:
    """JSON is YAML, so the limits can be applied before the slow writer sees the value."""
    try:
        load(re.sub(r"[^ -~]", "x", json.dumps(value, ensure_ascii=False, allow_nan=False)), limits)
    except (ValueError, RecursionError):
        raise Invalid("The value nests too deeply, or holds a number that is not finite.", "Simplify it.") from None
