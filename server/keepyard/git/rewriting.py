"""Rewrites every commit, tree and tag that reaches some content, and makes git forget the originals."""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO

from keepyard.fencing import Fence
from keepyard.git import pack_writing, ref_writing
from keepyard.git.command import as_lines, git_list, run_git
from keepyard.git.objects import object_id
from keepyard.git.repository import Repository

_ENTRY = re.compile(rb"([0-7]+) ([^\0]+)\0(.{20})", re.S)
_CHANGE = re.compile(rb":\d{6} (\d{6}) \w{40} (\w{40}) \w\0([^\0]+)\0")
_FOLDER, _SUBMODULE = b"40000", b"160000"
_SIGNATURE = re.compile(rb"^(?:gpgsig|gpgsig-sha256|mergetag) .*\n(?: .*\n)*", re.M)
_FEW, _WIDE, _DEPTH, _NAME_BYTES = 32, 4096, 50, 270
_LEFTOVERS = ("logs", "index", "ORIG_HEAD", "FETCH_HEAD", "AUTO_MERGE", "COMMIT_EDITMSG", "MERGE_MSG", "rr-cache")


@dataclass(frozen=True, slots=True)
class Edits:
    blobs: Mapping[str, bytes] = field(default_factory=dict)
    """New content for these blobs, at whatever path."""
    drop: str | None = None
    """A file or folder to leave out."""
    scrub: Callable[[bytes], bytes] | None = None
    """Applied to every blob, name and message."""


class Rewrite:
    """The history that `edits` would give. Nothing is in the repository until `store`, and no ref ever moves.

    Every commit is kept, even one that now changes nothing, so that each old id has exactly one new one.
    """

    def __init__(self, repository: Repository, edits: Edits, scratch: IO[bytes] | None = None) -> None:
        self.commits: dict[str, str] = {}
        """Those that changed, from old id to new. The same goes for `blobs` and `refs`."""
        self.blobs: dict[str, str] = {}
        self.refs: dict[str, tuple[str, str]] = {}
        self.dropped: set[str] = set()
        """The blobs that were under the dropped path. Other paths may hold them too."""
        self.paths: set[str] = set()
        """The files that are affected, by their new names."""
        self._repository, self._edits, self._scratch = repository, edits, scratch
        self._written: set[str] = set()
        self._trees: dict[tuple[str, bytes], str | None] = {}
        self._surroundings: set[tuple[bytes, bytes]] = set()
        self._latest: dict[bytes, tuple[str, bytes, int]] = {}
        self._names: dict[bytes, bytes] = {}
        self._drop = None if edits.drop is None else os.fsencode(edits.drop)
        for blob in reachable_blobs(repository) if edits.scrub else filter(repository.has, edits.blobs):
            data = repository.read(blob)
            new = edits.blobs.get(blob, data)
            if (new := edits.scrub(new) if edits.scrub else new) != data:
                self.blobs[blob] = self._add(b"blob", new)
        self._raw = {bytes.fromhex(old): bytes.fromhex(new) for old, new in self.blobs.items()}
        for commit in _lines(repository, "rev-list", "--all", "--topo-order", "--reverse"):
            self._commit(commit)
        for name, old in refs(repository).items():
            if (moved := self._object(old)) != old:
                self.refs[name] = old, moved

    def store(self) -> None:
        """Put the new objects in the repository, durably, as one pack."""
        assert self._scratch
        if not self._written:
            return
        pack_writing.store(self._repository.root, self._repository.git_dir, self._scratch, len(self._written))

    def _object(self, old: str) -> str:
        kind, data = self._repository.raw.odb.read(old)
        if kind == pack_writing.TYPES[b"tree"]:
            return self._tree(old, b"") or self._add(b"tree", b"")
        if kind != pack_writing.TYPES[b"tag"]:
            return self.commits.get(old) or self.blobs.get(old, old)
        first, _, rest = data.partition(b"\n")
        new = b"object %s\n%s" % (self._object(first[7:].decode()).encode(), self._scrub(rest))
        return old if new == data else self._add(b"tag", new)

    def _commit(self, old: str) -> None:
        data = self._repository.read(old)
        lines = data.split(b"\n")
        count = next(index for index, line in enumerate(lines) if not line.startswith((b"tree ", b"parent ")))
        tree = self._tree(lines[0][5:].decode(), b"") or self._add(b"tree", b"")
        parents = [line[7:].decode() for line in lines[1:count]]
        links = "".join([f"tree {tree}\n", *(f"parent {self.commits.get(each, each)}\n" for each in parents)])
        new = links.encode() + self._scrub(b"\n".join(lines[count:]))
        if new != data:
            self.commits[old] = self._add(b"commit", unsigned(new))

    def _tree(self, old: str, prefix: bytes) -> str | None:
        if (old, prefix) not in self._trees:
            self._trees[old, prefix] = self._edited(old, prefix)
        return self._trees[old, prefix]

    def _edited(self, old: str, prefix: bytes) -> str | None:
        on_the_way = self._drop is not None and (self._drop.startswith(prefix) or prefix.startswith(self._drop + b"/"))
        if not (on_the_way or self._raw or self._edits.scrub):
            return old
        data = self._repository.read(old)
        if not on_the_way and (patched := self._patched(data, prefix)) is not None:
            return old if patched == data else self._add(b"tree", patched, prefix)
        entries = _ENTRY.findall(data)
        kept: dict[bytes, tuple[bytes, bytes]] = {}
        for mode, name, raw in entries:
            new_name = self._name(name)
            while new_name in kept:
                new_name = b"_" + new_name
            path, new = prefix + new_name, raw
            if mode == _FOLDER:
                inner = self._tree(raw.hex(), path + b"/")
                new = inner and bytes.fromhex(inner)
            elif on_the_way and (path + b"/").startswith((self._drop or b"") + b"/"):
                self.dropped.update([] if mode == _SUBMODULE else [raw.hex()])
                new = None
            else:
                new = self._raw.get(raw, raw)
            if new_name != name or (new != raw and mode != _FOLDER):
                self.paths.add(path.decode(errors="replace"))
            if new:
                kept[new_name] = mode, new
        if [(mode, name, raw) for name, (mode, raw) in kept.items()] == entries:
            return old
        names = sorted(kept, key=lambda name: name + b"/" if kept[name][0] == _FOLDER else name)
        listing = b"".join(b"%s %s\0%s" % (kept[name][0], name, kept[name][1]) for name in names)
        return self._add(b"tree", listing, prefix) if listing else None

    def _patched(self, tree: bytes, prefix: bytes) -> bytes | None:
        """The edited tree, if that needs no parsing, as with most states of a wide folder."""
        if len(self._raw) > _FEW or _FOLDER + b" " in tree or self._scrub(tree) != tree:
            return None
        found = {
            (prefix, tree[max(place.start() - _NAME_BYTES, 0) : place.end()])
            for raw in self._raw
            if raw in tree
            for place in re.finditer(re.escape(raw), tree)
        }
        # An entry in new surroundings may have a new name, which only parsing would add to `paths`.
        if not found <= self._surroundings:
            self._surroundings |= found
            return None
        for raw in {around[-20:] for _, around in found}:
            tree = tree.replace(raw, self._raw[raw])
        return tree

    def _name(self, name: bytes) -> bytes:
        if name not in self._names:
            self._names[name] = self._scrub(name)
        return self._names[name]

    def _scrub(self, data: bytes) -> bytes:
        return self._edits.scrub(data) if self._edits.scrub else data

    def _add(self, kind: bytes, data: bytes, folder: bytes | None = None) -> str:
        identifier = object_id(kind, data)
        if not self._scratch or identifier in self._written:
            return identifier
        self._written.add(identifier)
        entry = None
        # Whole, the states of one wide folder could fill the disk, so each is stored as a change to the last.
        if folder is not None and _WIDE < len(data) < pack_writing.DELTA_LIMIT:
            base, earlier, depth = self._latest.get(folder, ("", b"", _DEPTH))
            entry = pack_writing.delta_entry(base, earlier, data) if depth < _DEPTH else None
            self._latest[folder] = identifier, data, depth + 1 if entry else 0
        self._scratch.write(entry or pack_writing.whole_entry(kind, data))
        return identifier


def unsigned(commit: bytes) -> bytes:
    """A commit that has been changed, without the signatures that no longer hold."""
    header, _, message = commit.partition(b"\n\n")
    return _SIGNATURE.sub(b"", header + b"\n") + b"\n" + message


def refs(repository: Repository) -> dict[str, str]:
    """Every ref but the symbolic ones, with the object that it names."""
    listed = (
        line.split(" ") for line in _lines(repository, "for-each-ref", "--format=%(refname) %(objectname) %(symref)")
    )
    return {name: target for name, target, symbolic in listed if not symbolic}


def commit_named(repository: Repository, prefix: str) -> str | None:
    """The one commit, on any ref, whose id starts with these digits."""
    found = [commit for commit in _lines(repository, "rev-list", "--all") if commit.startswith(prefix)]
    return found[0] if len(found) == 1 else None


def reachable_blobs(repository: Repository) -> list[str]:
    only_blobs = ("--filter=object:type=blob", "--filter-provided-objects")
    return _lines(repository, "rev-list", "--all", "--objects", "--no-object-names", *only_blobs)


def versions(repository: Repository) -> set[tuple[str, str]]:
    """Every path that any commit has had, with each blob that it has held."""
    command = ("log", "--all", "--root", "-m", "--raw", "-z", "--no-abbrev", "--no-renames", "--format=")
    changes = _CHANGE.findall(run_git(repository.root, *command))
    return {(os.fsdecode(path), blob.decode()) for mode, blob, path in changes if mode.startswith(b"100")}


def move_refs(repository: Repository, fence: Fence, moves: Mapping[str, tuple[str, str]]) -> None:
    """Point each ref at its new object. The caller holds the vault's lock, so git's own locks are stale."""
    fence.remove(repository.git_dir / "HEAD.lock")
    for name, (_, new) in moves.items():
        ref_writing.force(repository, fence, name, new)


def untracked(repository: Repository) -> list[str]:
    """Files in the checkout that git's index lacks, the ignored ones too."""
    return [path for path in git_list(repository.root, "ls-files", "--others") if not path.endswith("/")]


def forget_traces(repository: Repository, fence: Fence) -> None:
    """Delete the reflogs, the index and git's notes to itself, which keep old objects alive or quote old messages."""
    for name in _LEFTOVERS:
        fence.remove_tree(repository.git_dir / name)


def still_stored(repository: Repository, identifiers: list[str]) -> list[str]:
    """Asks a fresh process, since this one may hold a deleted pack open."""
    answers = run_git(repository.root, "cat-file", "--batch-check", stdin=as_lines(identifiers)).decode().splitlines()
    return [line[:40] for line in answers if not line.endswith(" missing")]


def arriving(repository: Repository, tips: list[str], env: Mapping[str, str] | None) -> list[str]:
    """The objects that `tips` reach and no ref does."""
    command = ("rev-list", "--objects", "--no-object-names", "--stdin", "--not", "--all")
    return run_git(repository.root, *command, stdin=as_lines(tips), env=env).decode().split()


def contents(repository: Repository, identifiers: list[str], env: Mapping[str, str] | None) -> Iterator[bytes]:
    """The bytes of these objects, several to a piece, with git's headers between them."""
    listing = as_lines(identifiers)
    sizes = run_git(repository.root, "cat-file", "--batch-check=%(objectsize)", stdin=listing, env=env).split()
    group, total = [], 0
    for position, (identifier, size) in enumerate(zip(identifiers, sizes, strict=True), 1):
        group.append(identifier)
        total += int(size)
        if total > 16 << 20 or position == len(identifiers):
            yield run_git(repository.root, "cat-file", "--batch", stdin=as_lines(group), env=env)
            group, total = [], 0


def _lines(repository: Repository, *arguments: str) -> list[str]:
    return [os.fsdecode(line) for line in run_git(repository.root, *arguments).splitlines()]
