"""Works out what taking back some commits would change, given all that has happened since."""

import sqlite3
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from keepyard.errors import Invalid
from keepyard.formats.merge import merge
from keepyard.formats.text import decode, revised
from keepyard.git.objects import object_id
from keepyard.git.trees import EXECUTABLE
from keepyard.index import history
from keepyard.index.history import Commit
from keepyard.operations.common.commits import history_of, text_of
from keepyard.operations.notes.draft import Draft
from keepyard.operations.notes.relinking import keep_links
from keepyard.paths import is_reachable
from keepyard.vault.handle import Vault
from keepyard.vault.storage import Storage


class Step(NamedTuple):
    """A move of the branch, from `base` to `commit`."""

    base: Commit
    commit: Commit


class _Version(NamedTuple):
    path: str
    blob: str
    mode: int


@dataclass(slots=True)
class _Life:
    """One file through its renames."""

    path: str
    """Where it is now, or was last."""
    exists: bool
    edits: list[tuple[_Version | None, _Version | None]] = field(default_factory=list)
    """What the steps did to it, newest first, as before and after."""


@dataclass(slots=True)
class Reversal:
    conflicts: dict[str, str] = field(default_factory=dict)
    """Files where something cannot be taken back without losing later work, each with the reason."""
    hidden: int = 0
    """How many changes were to dot-files and symbolic links, which only git can take back."""


def reverse(vault: Vault, draft: Draft, steps: list[Step], *, keep_deletions: bool) -> Reversal:
    """Put in `draft` all that can be taken back of `steps`, which come newest first.

    With `keep_deletions`, a file that someone has since deleted stays so, and is no conflict.
    """
    reversal = Reversal()
    outcomes = []
    for life in history_of(vault.storage).ask(_lives, vault.storage, steps, reversal):
        current = draft.get(life.path) if life.exists else None
        path, content = life.path, current
        for before, after in life.edits:
            if content is None and before and after and keep_deletions:
                continue
            undone = _undone(vault.storage, path, content, before, after)
            if isinstance(undone, str):
                reversal.conflicts[life.path] = undone
            else:
                path, content = undone
                draft.executable |= {path} if before and before.mode == EXECUTABLE else set()
        if (path, content) != (life.path, current):
            outcomes.append((life.path if current is not None else None, path, content))
    while blocked := _blocked(draft, outcomes):
        reversal.conflicts |= {outcome[1]: "another file has that path now" for outcome in blocked}
        outcomes = [outcome for outcome in outcomes if outcome not in blocked]
    for source in filter(None, (outcome[0] for outcome in outcomes)):
        draft.set(source, None)
    for was, path, content in outcomes:
        if content is not None:
            draft.set(path, content)
            draft.origins |= {path: was} if was and was != path else {}
    if steps:
        keep_links(vault, draft, back_to=steps[-1].base.id)
    return reversal


_Outcome = tuple[str | None, str, bytes | None]
"""Where a file is, if it exists; where it would be; and what it would hold."""


def _blocked(draft: Draft, outcomes: list[_Outcome]) -> list[_Outcome]:
    vacated = {source for source, _, _ in outcomes}
    arriving = [outcome for outcome in outcomes if outcome[2] is not None and outcome[0] != outcome[1]]
    claims = Counter(path for _, path, content in outcomes if content is not None)
    return [each for each in arriving if claims[each[1]] > 1 or (each[1] not in vacated and draft.original(each[1]))]


def _undone(
    storage: Storage, path: str, content: bytes | None, before: _Version | None, after: _Version | None
) -> tuple[str, bytes | None] | str:
    """The file's path and content without one edit, or why that cannot be."""
    read = storage.repository.read
    blob = None if content is None else object_id(b"blob", content)
    if before is None:
        return (path, None) if blob in (None, after and after.blob) else "it has been edited since it was created"
    if after is None:
        if blob is None:
            return before.path, read(before.blob)
        return (path, content) if blob == before.blob else "it has been created again since it was deleted"
    if content is None:
        return "it has been deleted since"
    if before.path != after.path:
        if path not in (before.path, after.path):
            return "it has been moved again since"
        path = before.path
    if before.blob in (blob, after.blob):
        return path, content
    if blob == after.blob:
        return path, read(before.blob)
    merged = _merged(storage, read(after.blob), content, read(before.blob))
    return merged if isinstance(merged, str) else (path, merged)


def _merged(storage: Storage, *versions: bytes) -> bytes | str:
    """The merge of a base, ours and theirs, or why there is none."""
    base, ours, theirs = (text_of(storage, data) for data in versions)
    if base is None or ours is None or theirs is None:
        return "it has been replaced since, and is not text that can be merged"
    # Each version's encoding may be guessed differently. Latin-1 gives every byte a character, so bytes are merged.
    bytewise = all(b"\0" not in data and (data.isascii() or decode(data).guessed) for data in versions)
    if bytewise:
        base, ours, theirs = (data.decode("latin-1") for data in versions)
    merged = merge(base, ours, theirs)
    if merged.conflicts:
        return "the same lines have been edited since"
    try:
        return merged.text.encode("latin-1") if bytewise else revised(versions[1], merged.text)
    except Invalid:
        return "it has been edited since, and is not UTF-8, so merging would change its other bytes"


def _lives(connection: sqlite3.Connection, storage: Storage, steps: list[Step], reversal: Reversal) -> list[_Life]:
    lives: dict[int, _Life] = {}
    reversal.hidden = 0
    for step in steps:
        sides: defaultdict[int, list[_Version | None]] = defaultdict(lambda: [None, None])
        for path, *entries in storage.repository.diff(step.base.id, step.commit.id):
            if not (is_reachable(path) or storage.kind.any_names) or any(each and not each.is_file for each in entries):
                reversal.hidden += 1
                continue
            for side, (entry, commit) in enumerate(zip(entries, step, strict=True)):
                if entry and (line := history.line_of(connection, path, commit.seq)):
                    sides[line][side] = _Version(path, entry.id, entry.mode)
        for line, (before, after) in sides.items():
            if line not in lives and (last := history.last_change(connection, line)):
                lives[line] = _Life(last.path, last.after is not None)
            edits = lives[line].edits
            # Edits with no one else's between them are taken back as one, which cannot conflict with itself.
            if edits and edits[-1][0] == after:
                after = edits.pop()[1]
            if before != after:
                edits.append((before, after))
    return list(lives.values())
