"""Lands a plan as one commit, reading each file from the spool only while the gate needs it."""

import os
from collections.abc import Callable, Iterator
from datetime import datetime

from keepyard.features.importing.db import items
from keepyard.features.importing.db.items import ImportedItem
from keepyard.features.importing.destination import ACTION
from keepyard.features.importing.plan import Planned, digest
from keepyard.features.importing.shapes import Preview, Remark, Status
from keepyard.features.importing.staging import Progress, Staged
from keepyard.git.objects import SLICE_BYTES
from keepyard.operations.common.services import Context
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.gate import Writing
from keepyard.vault.handle import Vault


class SpooledChange(Change):
    __slots__ = ("_file", "_progress", "_spool")
    _file: Planned
    _progress: Callable[[int], object]
    _spool: int
    is_parsed = True

    def __init__(self, file: Planned, expected: str | None, spool: int, progress: Callable[[int], object]) -> None:
        public = {"path": file.path, "expected": expected, "executable": False}
        for name, value in (public | {"_file": file, "_spool": spool, "_progress": progress}).items():
            object.__setattr__(self, name, value)

    @property
    def content(self) -> bytes:
        return self.start(self.size)

    @property
    def size(self) -> int:
        return self._file.size

    @property
    def blob(self) -> str:
        return self._file.blob

    @property
    def hash(self) -> str:
        return self._file.hash

    def start(self, size: int) -> bytes:
        return os.pread(self._spool, min(size, self.size), self._file.offset)

    def pieces(self) -> Iterator[bytes]:
        for start in range(0, self.size, SLICE_BYTES):
            yield (piece := os.pread(self._spool, min(SLICE_BYTES, self.size - start), self._file.offset + start))
            self._progress(len(piece))


def commit(context: Context, vault: Vault, staged: Staged, preview: Preview) -> None:
    """The import's lock must be held."""
    import_id, vault_id = staged.folder.name, vault.record.id
    progress = Progress(staged, Status(state="committing", total=preview.size, preview=preview))
    progress(0)
    with staged.spool.open("rb") as spool, vault.writing() as writing:
        with context.database.read() as connection:
            # An approval, or recovery from a crash, may have landed it.
            landed = items.landed(connection, vault_id, ACTION).get(import_id)
        files = [] if landed else _still_fitting(writing, staged.planned(), preview)
        if files:
            # The rows count only once the commit has landed, and that is what approvals ask about.
            with context.without_approval().database.write() as connection:
                items.record(connection, vault_id, import_id, (_row(vault_id, import_id, file) for file, _ in files))
            changes = tuple(SpooledChange(file, expected, spool.fileno(), progress) for file, expected in files)
            summary = f"import {len(files):,} file{'s' * (len(files) != 1)} ({preview.kind})"
            landed = writing.commit(ChangeSet(changes, ACTION, summary, {"import": import_id})).commit
        # Leaving this block waits for the index, which the caller need not do to learn that it has landed.
        staged.finish(Status(state="done", preview=preview, commit=landed))


def _still_fitting(writing: Writing, planned: list[Planned], preview: Preview) -> list[tuple[Planned, str | None]]:
    """Each file with the hash that it replaces. One whose place has changed since the preview leaves the preview."""
    fitting, dropped, head = [], set(), writing.head
    for file in planned:
        is_there = file.replaces or writing.storage.repository.entry(head, file.path)
        current = writing.read(file.path) if is_there else None
        blob = current.blob if current else None
        if blob == file.replaces:
            fitting.append((file, current.hash if current else None))
            continue
        dropped.add(file.path)
        preview.size -= file.size
        preview.updated -= bool(file.replaces)
        preview.added -= not file.replaces
        if blob == file.blob:
            preview.unchanged += 1
        else:
            preview.left_out_count += 1
            reason = "The vault's file at this path changed after the preview, and stays. Repeat the import."
            preview.left_out.append(Remark(name=file.path, reason=reason))
    preview.files = [each for each in preview.files if each.path not in dropped]
    return fitting


def _row(vault_id: str, import_id: str, file: Planned) -> ImportedItem:
    dated = datetime.fromisoformat(file.dated) if file.dated else None
    return ImportedItem(vault_id, import_id, file.key, file.source, file.version, digest(file.path), file.blob, dated)
