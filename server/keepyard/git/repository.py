"""One vault's git objects and branch. Ids are hexadecimal text, and paths are always literal.

pygit2 only reads. It holds the interpreter's lock while it flushes, so one slow disk would stop every thread.
"""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import IO

import pygit2
from pygit2.enums import ObjectType, RepositoryOpenFlag, RepositoryState
from pygit2.references import References

from keepyard.fencing import Fence
from keepyard.git import ignoring, trees
from keepyard.git.command import run_git
from keepyard.git.objects import Batch
from keepyard.git.trees import FOLDER, Delta, Entry

# A folder of a few thousand notes is one large tree, which libgit2 would otherwise inflate again for every lookup.
pygit2.settings.cache_object_limit(ObjectType.TREE, 4 << 20)
pygit2.settings.cache_max_size(4 << 20)
# Mapped parts of packs count as this process's memory, and the defaults are a gibibyte and more.
pygit2.settings.mwindow_size = 4 << 20
pygit2.settings.mwindow_mapped_limit = 64 << 20
pygit2.settings.enable_strict_hash_verification(False)

_UNSAFE_IN_SIGNATURE = re.compile(r"[<>\x00-\x1f]")
_IN_PROCESS_BYTES = 1 << 20


@dataclass(frozen=True, slots=True)
class Authorship:
    author: str
    committer: str
    email: str
    at: datetime


def blob_id(file: IO[bytes]) -> str:
    """The id that git gives this open file's content."""
    size = os.fstat(file.fileno()).st_size
    digest = hashlib.sha1(b"blob %d\0" % size, usedforsecurity=False)
    while chunk := file.read(min(size + 1, 1 << 18)):
        digest.update(chunk)
    return digest.hexdigest()


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.reopen()
        self.git_dir = Path(self.raw.path)

    @cached_property
    def common_dir(self) -> Path:
        """Where the refs are, which for a linked worktree is in the main one."""
        pointer = self.git_dir / "commondir"
        return self.git_dir / pointer.read_text().strip() if pointer.exists() else self.git_dir

    def reopen(self) -> None:
        """Forget cached objects and packs. The old packs are closed when the last thread that reads them has done."""
        raw = pygit2.Repository(str(self.root), RepositoryOpenFlag.NO_SEARCH)
        # These refer back to it, which would keep its packs open until the next full garbage collection. Its `free`
        # is no remedy: that crashes the process if another thread is still inside libgit2.
        del raw.branches, raw.references, raw.remotes, raw.submodules
        self.raw = raw
        """For other modules of the git layer only. `reopen` replaces it, so they do not keep it."""
        self._latest: tuple[str | None, str | None, list[Delta]] = (None, None, [])

    @property
    def references(self) -> References:
        """For the git layer, like `raw`."""
        return References(self.raw)

    def head(self) -> str | None:
        """The branch's commit, read from disk each time. None before the first commit."""
        try:
            return str(self.raw.head.target)
        except pygit2.GitError:
            if self.raw.head_is_unborn:
                return None
            raise

    def branch(self) -> str | None:
        """The checked-out branch's full name, or None while someone's merge, rebase or detached HEAD is under way."""
        target = self.references["HEAD"].target
        return target if isinstance(target, str) and self.raw.state() == RepositoryState.NONE else None

    def has(self, identifier: str) -> bool:
        return identifier in self.raw

    def reaches(self, commit: str | None, ancestor: str) -> bool:
        """Whether `ancestor` is `commit` or in its history."""
        return commit == ancestor or bool(commit and self.has(ancestor) and self.raw.descendant_of(commit, ancestor))

    def entry(self, commit: str | None, path: str) -> Entry | None:
        found = self._find(commit, path)
        return None if found is None else Entry(int(found.filemode or FOLDER), str(found.id))

    def names(self, commit: str | None, folder: str) -> list[str]:
        found = self._find(commit, folder)
        return [os.fsdecode(item.raw_name or b"") for item in found] if isinstance(found, pygit2.Tree) else []

    def read(self, blob: str) -> bytes:
        return self.raw.odb.read(blob)[1]

    def size(self, blob: str) -> int:
        return self.raw.odb.read_header(blob)[1]

    def ignores(self, path: str) -> bool:
        """A secret file counts whatever the vault's own rules say, so only a person's `git add` commits one."""
        return ignoring.has_secret_name(path) or self.raw.path_is_ignored(path)

    def is_filtered(self, path: str) -> bool:
        """Whether a program such as git-lfs or git-crypt stands between this file and its blob."""
        return isinstance(self.raw.get_attr(path, "filter"), str)

    def tracks_modes(self) -> bool:
        """False on a file system that has no executable bit."""
        return "core.filemode" not in self.raw.config or self.raw.config.get_bool("core.filemode")

    def diff(self, old: str | None, new: str | None) -> list[Delta]:
        """What differs between two commits, at a cost that follows the change. None is the empty tree."""
        latest = self._latest
        if latest[:2] == (old, new):
            return list(latest[2])
        return list(trees.differences(self.read, self.tree_id(old), self.tree_id(new)))

    def note_diff(self, old: str | None, new: str, deltas: list[Delta]) -> None:
        """Whoever has just made a commit knows its diff, which saves the next asker from comparing wide trees."""
        self._latest = (old, new, sorted(deltas, key=lambda delta: delta.path))

    def batch(self, fence: Fence | None = None) -> Batch:
        return Batch(self.git_dir / "objects", fence)

    def copy(self, blob: str, file: IO[bytes]) -> None:
        """Write a blob to an empty file. A large one does not pass through this process."""
        if self.size(blob) > _IN_PROCESS_BYTES:
            run_git(self.root, "cat-file", "blob", blob, stdout=file)
        else:
            file.write(self.read(blob))

    def store_file(self, source: bytes | IO[bytes]) -> str:
        return run_git(self.root, "hash-object", "-w", "--stdin", "--no-filters", stdin=source).decode().strip()

    def commit(
        self,
        parent: str | None,
        entries: Mapping[str, Entry | None],
        by: Authorship,
        message: str,
        *also: str,
        batch: Batch | None = None,
    ) -> str:
        """Store a `draft_commit`, along with whatever else `batch` holds. No branch moves."""
        batch = batch or self.batch()
        commit = self.draft_commit(batch, parent, entries, by, message, *also)
        batch.flush()
        return commit

    def draft_commit(
        self,
        batch: Batch,
        parent: str | None,
        entries: Mapping[str, Entry | None],
        by: Authorship,
        message: str,
        *also: str,
    ) -> str:
        """Add to `batch` a commit that is `parent` with these paths set or removed, and `also` as further parents.

        Only the trees along the paths are made. `parent` may itself still be in the batch.
        """

        def read(identifier: str) -> bytes:
            pending = batch.pending(identifier)
            return self.read(identifier) if pending is None else pending

        before = read(parent).split(None, 2)[1].decode() if parent else None
        top = trees.edited(read, batch, before, entries) or batch.add(b"tree", b"")
        signed = f"<{_in_signature(by.email)}> {int(by.at.timestamp())} +0000"
        lines = [
            f"tree {top}",
            *(f"parent {commit}" for commit in (parent, *also) if commit),
            f"author {_in_signature(by.author)} {signed}",
            f"committer {_in_signature(by.committer)} {signed}",
            "",
            message.replace("\0", ""),
        ]
        return batch.add(b"commit", "\n".join(lines).encode(errors="replace"))

    def tree_id(self, commit: str | None) -> str | None:
        return str(self.raw[commit].peel(pygit2.Commit).tree_id) if commit else None

    def _find(self, commit: str | None, path: str) -> pygit2.Object | None:
        if commit is None:
            return None
        tree = self.raw[commit].peel(pygit2.Tree)
        try:
            return tree[path] if path else tree
        except KeyError:
            return None


def _in_signature(text: str) -> str:
    """Git refuses angle brackets and line ends, and a name that is empty."""
    return _UNSAFE_IN_SIGNATURE.sub("", text).strip() or "unknown"
