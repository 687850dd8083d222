"""Gives isomorphic-git 1.40, which Obsidian's plugin uses on phones, a history that it can work with.

That version has two faults. It sorts a tree's names by UTF-16 where git sorts by bytes, and `git fsck` rejects such a
tree. So the vault gets copies of those commits with sorted trees, which have other ids. The client cannot be made to
adopt the copies, and if its own commits were missing from what it pulls, its next edit to the same lines would
conflict with its last. And it takes the first common commit that it meets for the base of a merge. After someone
else's merge that can be too old a one, and then its merge brings back what was deleted since.

A client that has met either fault fetches from a small repository of its own, which borrows the vault's objects and
keeps its original commits. The branch there is a *stand-in*: a commit with the vault's tip as its tree and first
parent, and the client's last commit as another parent. When a stand-in comes back in a push, it is replaced by the tip
that it stood for.
"""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from keepyard.durable import sync_path
from keepyard.errors import Invalid, TooLarge
from keepyard.fencing import Fence
from keepyard.git import packing, refs, trees
from keepyard.git.command import as_lines
from keepyard.git.objects import Batch, object_id
from keepyard.git.repository import Repository
from keepyard.git.rewriting import still_stored, unsigned
from keepyard.git.setup import MAIN

_FOLDER = "originals"
_STAND_IN = b"Bring in the vault's changes\n\nKeepyard made this commit for this device. It is not in the vault.\n"
_ALIAS = re.compile(r"^(\w{40}) (\w{40})$", re.M)
_UNUSED_SECONDS = 90 * 24 * 3600


class SortedCopies:
    """Writes to `batch` what the vault is to get in place of some pushed commits, which `view` shows."""

    def __init__(
        self, vault: Repository, view: Repository, batch: Batch, aliases: Mapping[str, str], limit: int
    ) -> None:
        self._vault, self._view, self._batch, self._earlier, self._bytes_left = vault, view, batch, aliases, limit
        self._trees: dict[str, str] = {}
        self.commits: dict[str, str] = {}
        """The vault's id for each of these commits that has another there."""

    def copy(self, commits: Mapping[str, Sequence[str]]) -> None:
        """`commits` come oldest first, with their parents. The same commit always gives the same copy."""
        try:
            for commit, parents in commits.items():
                if (copy := self._commit(commit, parents)) != commit:
                    self.commits[commit] = copy
        except RecursionError:
            raise Invalid("Folders are nested too deeply.", "Shorten their paths.") from None
        self._batch.flush()

    def of(self, commit: str | None) -> str | None:
        return commit and self._alias(commit)

    def originals(self) -> Iterator[tuple[bytes, bytes]]:
        """The kind and content of each pushed object that the vault does not get."""
        yield from ((b"tree", self._view.read(tree)) for tree, copy in self._trees.items() if copy != tree)
        yield from ((b"commit", self._view.read(commit)) for commit in self.commits)

    def _alias(self, commit: str) -> str:
        return self.commits.get(commit) or self._earlier.get(commit, commit)

    def _commit(self, commit: str, parents: Sequence[str]) -> str:
        data, copies = self._view.read(commit), list(dict.fromkeys(map(self._alias, parents)))
        if (
            data.endswith(_STAND_IN)
            and len(parents) > 1
            and self._vault.has(parents[0])
            and data == _stand_in(self._vault, parents)
            and all(self._vault.reaches(parents[0], other) for other in copies)
        ):
            return parents[0]
        tree, *_, rest = data.split(b"\n", len(parents) + 1)
        links = as_lines([f"tree {self._tree(tree[5:].decode())}", *(f"parent {each}" for each in copies)])
        return commit if links + rest == data else self._batch.add(b"commit", unsigned(links + rest))

    def _tree(self, tree: str) -> str:
        if self._vault.has(tree):
            return tree
        if tree not in self._trees:
            self._bytes_left -= self._view.size(tree)
            if self._bytes_left < 0:
                raise TooLarge("The pushed folders are past the limit max_push_size.", "Push a few commits at a time.")
            data = trees.in_order(self._view.read(tree), self._tree)
            self._trees[tree] = tree if object_id(b"tree", data) == tree else self._batch.add(b"tree", data)
        return self._trees[tree]


class Originals:
    """One client's own repository. If it is lost, that client's next push makes it again, but its pull may conflict."""

    def __init__(
        self, vault: Repository, state: Path, client: str, lock: Callable[[], AbstractContextManager[Fence]]
    ) -> None:
        self._vault, self._root = vault, state / _FOLDER / client
        self._lock = lock

    def open(self, *, catch_up: bool = False) -> Repository | None:
        """With the vault's other branches and tags as they are now, and with `catch_up` its main branch too."""
        if not (self._root / MAIN).exists() or self._vault.branch() != MAIN:
            return None
        with self._lock() as fence:
            aliases, tip, head = self.aliases(), self._tip(), self._vault.head()
            if not (tip and head and self._vault.reaches(head, stood_for := aliases.get(tip, tip))):
                # A purge has rewritten the history.
                fence.remove_tree(self._root)
                return None
            if catch_up and stood_for != head:
                self._stand_in(fence, head, tip)
            own = Repository(self._root)
            self._copy_refs(fence, own, aliases)
            return own

    def aliases(self) -> dict[str, str]:
        """The vault's id for each commit that is only here."""
        with suppress(FileNotFoundError):
            return dict(_ALIAS.findall((self._root / "aliases").read_text(errors="replace")))
        return {}

    def lead_back_to(self, commit: str) -> None:
        """Add a stand-in that has this commit of the client's as a parent."""
        with self._lock() as fence:
            head, copy = self._vault.head(), self.aliases().get(commit, commit)
            if head and head != copy and self._vault.reaches(head, copy):
                self._create(fence)
                self._stand_in(fence, head, *filter(None, [commit, self._tip()]))

    def keep(self, copies: SortedCopies, pushed: str | None) -> None:
        """Call this once the copies have landed. `pushed` is the client's main branch, if it pushed that."""
        with self._lock() as fence:
            # A purge that has overtaken the push may have looked for this folder already.
            landed = list(set(copies.commits.values()))
            if len(still_stored(self._vault, landed)) < len(landed):
                return
            self._create(fence)
            batch = Batch(self._root / "objects")
            for kind, data in copies.originals():
                batch.add(kind, data)
            batch.flush()
            self._add_aliases(copies.commits)
            tip, head = self._tip(), self._vault.head()
            assert head
            if pushed and tip and not refs.within(Repository(self._root), pushed, [tip]):
                self._stand_in(fence, head, pushed, tip)
            else:
                self._write(fence, MAIN, as_lines([pushed or tip or head]))
            if packing.usage(self._root).is_wasteful(patience=4):
                packing.repack(self._root, self._root, fence, threading.Event())

    def _tip(self) -> str | None:
        with suppress(FileNotFoundError):
            return (self._root / MAIN).read_text(errors="replace").strip() or None
        return None

    def _create(self, fence: Fence) -> None:
        if (self._root / MAIN).exists():
            return
        for other in self._root.parent.glob("*"):
            if time.time() - other.stat().st_mtime > _UNUSED_SECONDS:
                fence.remove_tree(other)
        for folder in ("objects/info", "objects/pack", "refs/heads"):
            (self._root / folder).mkdir(parents=True, exist_ok=True)
        # Relative, since machines may mount the data folder in different places.
        borrowed = os.path.relpath(self._vault.git_dir / "objects", self._root / "objects")
        self._write(fence, "objects/info/alternates", as_lines([borrowed]))
        self._write(fence, "HEAD", as_lines([f"ref: {MAIN}"]))

    def _stand_in(self, fence: Fence, head: str, *own: str) -> None:
        batch = Batch(self._root / "objects")
        commit = batch.add(b"commit", _stand_in(self._vault, list(dict.fromkeys([head, *own]))))
        batch.flush()
        self._add_aliases({commit: head})
        self._write(fence, MAIN, as_lines([commit]))

    def _copy_refs(self, fence: Fence, own: Repository, aliases: Mapping[str, str]) -> None:
        """A branch that the client pushed is shown at its own commit, so that it can push to it again."""
        others = {ref: target for ref, target in refs.listing(self._vault).items() if ref != MAIN}
        wanted = {target for ref, target in others.items() if ref.startswith(refs.BRANCHES)}
        mine = {
            copy: each for each, copy in aliases.items() if copy in wanted and not own.read(each).endswith(_STAND_IN)
        }
        lines = (f"{mine.get(target, target)} {ref}" for ref, target in others.items())
        self._write(fence, "packed-refs", as_lines(lines), durable=False)

    def _add_aliases(self, aliases: Mapping[str, str]) -> None:
        with open(self._root / "aliases", "ab") as file:
            # The empty line ends whatever a crash left half written.
            file.write(as_lines(["", *(f"{commit} {copy}" for commit, copy in aliases.items())]))
        sync_path(self._root / "aliases")

    def _write(self, fence: Fence, name: str, content: bytes, *, durable: bool = True) -> None:
        (draft := fence.folder / "originals.new").write_bytes(content)
        if durable:
            sync_path(draft)
        os.replace(draft, self._root / name)


def forget_originals(state: Path, fence: Fence) -> None:
    """For a purge, once it has deleted the old objects from the vault."""
    fence.remove_tree(state / _FOLDER)


def _stand_in(vault: Repository, parents: Sequence[str]) -> bytes:
    """It depends on nothing but its parents, by which it is known again."""
    at = refs.tip(vault, parents[0])[1]
    who = f"Keepyard <keepyard@keepyard.invalid> {max(int(at.timestamp()), 0) if at else 0} +0000"
    links = [f"tree {vault.tree_id(parents[0])}", *(f"parent {each}" for each in parents)]
    return as_lines([*links, f"author {who}", f"committer {who}", ""]) + _STAND_IN
