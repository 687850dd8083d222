"""Several changes that land together or not at all."""

import base64
import binascii
from typing import Annotated, Literal

from pydantic import Field

from keepyard.errors import Invalid, KeepyardError
from keepyard.formats.text import content_hash, revised
from keepyard.operations.notes.draft import Draft
from keepyard.operations.notes.editing import NEEDS_HASH, Edit, edited
from keepyard.operations.notes.moving import destination, move, require_hash
from keepyard.operations.notes.relinking import keep_links
from keepyard.operations.notes.text_files import as_text, missing, text_path
from keepyard.operations.registry import Effect, operation
from keepyard.operations.services import Context
from keepyard.operations.shapes import Arguments, BaseHash, InVault, Result
from keepyard.paths import vault_path
from keepyard.vault.gate import File, Writing
from keepyard.vault.handle import Vault


class BatchWrite(Arguments):
    op: Literal["write"]
    path: str
    content: str
    encoding: Literal["text", "base64"] = "text"
    base_hash: BaseHash = None


class BatchDelete(Arguments):
    op: Literal["delete"]
    path: str
    base_hash: BaseHash = None


class BatchMove(Arguments):
    op: Literal["move"]
    path: str
    to: str
    base_hash: BaseHash = None


Step = BatchWrite | BatchDelete | BatchMove | Edit


class Batch(InVault):
    changes: list[Annotated[Step, Field(discriminator="op")]] = Field(min_length=1, max_length=1000)
    message: str | None = Field(None, max_length=200, description="The commit's subject.")


class Applied(Result):
    commit: str
    hashes: dict[str, str | None] = Field(description="Each path that was touched, with its hash now, or null if gone.")


@operation(
    Effect.CHANGE,
    "Apply writes, edits, moves and deletions in order, as one commit. If one fails, none lands. "
    "Each needs baseHash when it would alone; the hash from before the batch serves throughout.",
)
def apply_batch(context: Context, vault: Vault, arguments: Batch) -> Applied:
    vault.index.refresh()
    with vault.writing() as writing:
        draft = Draft(writing)
        for number, step in enumerate(arguments.changes):
            try:
                _apply(vault, writing, draft, step)
            except KeepyardError as error:
                error.details["index"] = number
                raise
        keep_links(vault, draft)
        count = len(draft.changes())
        summary = (arguments.message or "").strip() or f"change {count} file{'s' * (count != 1)}"
        landed = writing.commit(draft.changeset("apply_batch", summary))
    hashes = {path: None if data is None else content_hash(data) for path, data in sorted(draft.contents.items())}
    return Applied(commit=landed.commit, hashes=hashes)


def _apply(vault: Vault, writing: Writing, draft: Draft, step: Step) -> None:
    path = text_path(vault, step.path) if isinstance(step, Edit) else vault_path(step.path)
    vault.access.require_write([path])
    current = draft.get(path)
    if isinstance(step, BatchWrite):
        require_hash(writing, draft, path, step.base_hash)
        draft.set(path, _decoded(step.content) if step.encoding == "base64" else revised(current or b"", step.content))
        return
    if current is None:
        raise missing(vault, path)
    require_hash(writing, draft, path, step.base_hash, needed=not isinstance(step, Edit))
    if isinstance(step, BatchDelete):
        draft.set(path, None)
    elif isinstance(step, BatchMove):
        move(draft, path, destination(path, step.to))
    else:
        text, overwrites = edited(vault, as_text(vault, File(path, "", current, content_hash(current))).text, step)
        if overwrites and step.base_hash is None and (file := draft.original(draft.origins.get(path, path))):
            raise writing.conflict(path, file, *NEEDS_HASH)
        draft.set(path, revised(current, text))


def _decoded(content: str) -> bytes:
    try:
        return base64.b64decode("".join(content.split()), validate=True)
    except (binascii.Error, ValueError):
        raise Invalid("The content is not base64.", 'Encode it, or use the encoding "text".') from None
