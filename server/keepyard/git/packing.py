"""Packs a repository's objects.

`git repack` and `git prune` would go on deleting after their caller had lost its lock. So git only writes the new pack,
and whatever that replaces is deleted here, behind a fence.
"""

import os
import subprocess
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from keepyard.durable import sync_path
from keepyard.fencing import Fence
from keepyard.git.command import GitFailed, as_lines, git_command, git_environment, needing_git

_SLACK_BYTES = 256 << 10
_MOST_LOOSE, _MOST_PACKS = 2000, 24
_WHOLE_REPACK_BYTES = 128 << 20
_LEFTOVER_SECONDS = 24 * 3600
_REACHABLE = ("--all", "--reflog", "--indexed-objects", "--keep-true-parents")
_DRAFTS = ("tmp_obj_*", "??/tmp_obj_*", "pack/tmp_*", "pack/.tmp-*")
_LOOSE = "[0-9a-f][0-9a-f]/" + "[0-9a-f]" * 38


@dataclass(frozen=True, slots=True)
class Usage:
    loose: int
    loose_bytes: int
    """On disk, where the smallest object takes a whole block."""
    packs: int
    packed_bytes: int

    def is_wasteful(self, patience: int = 1) -> bool:
        """Whether repacking is worth its cost. A vault that is being written to is given more `patience`."""
        return (
            self.loose_bytes > patience * max(_SLACK_BYTES, self.packed_bytes // 2)
            or self.loose > patience * _MOST_LOOSE
            or self.packs > min(patience, 3) * _MOST_PACKS
        )


def usage(git_dir: Path) -> Usage:
    loose = loose_bytes = packs = packed_bytes = 0
    for folder in list(os.scandir(git_dir / "objects")):
        # Another process may be repacking.
        with suppress(FileNotFoundError, NotADirectoryError):
            if folder.name == "pack":
                # A crash can leave a pack without its index, and no repack would take that away.
                sizes = [pack.stat().st_size for pack in _packs(git_dir / "objects")]
                packs, packed_bytes = len(sizes), sum(sizes)
            elif len(folder.name) == 2:
                blocks = [file.stat().st_blocks for file in os.scandir(folder)]
                loose += len(blocks)
                loose_bytes += 512 * (sum(blocks) + folder.stat().st_blocks)
    return Usage(loose, loose_bytes, packs, packed_bytes)


def repack(root: Path, git_dir: Path, fence: Fence, stop: threading.Event, *, busy: bool = False) -> None:
    """Pack everything, or in a large or `busy` repository only the newest part, at the lowest priority.

    It drops no object, since an unreachable one may be part of a write that is about to land. So writers can go on.
    """
    objects = git_dir / "objects"
    every = _packs(objects)
    packs = [pack for pack in every if not any(pack.with_suffix(mark).exists() for mark in (".keep", ".promisor"))]
    if not busy and usage(git_dir).packed_bytes < _WHOLE_REPACK_BYTES:
        scope, listing = [*_REACHABLE, "--honor-pack-keep", "--keep-unreachable", "--pack-loose-unreachable"], b""
    else:
        packs = _small(packs)
        scope = ["--stdin-packs", "--unpacked"]
        listing = as_lines(pack.name if pack in packs else f"^{pack.name}" for pack in every)
    replaced = [*(file for pack in packs for file in objects.glob(f"pack/{pack.stem}.*")), *objects.glob(_LOOSE)]
    frugal = ("-c", "core.deltaBaseCacheLimit=32m", "-c", "pack.deltaCacheSize=32m", "-c", "pack.windowMemory=32m")
    command = git_command("-C", str(root), *frugal, "pack-objects", "--threads=1", "--local", *scope)
    if _pack(root, objects, fence, ["nice", "-n", "19", *command], listing, stop):
        _replace(objects, fence, replaced)
        for file in _matching(objects, _DRAFTS):
            with suppress(FileNotFoundError):
                if time.time() - file.stat().st_mtime > _LEFTOVER_SECONDS:
                    file.unlink()


def drop_unreachable(root: Path, git_dir: Path, fence: Fence) -> None:
    """Leave on disk only the objects that a ref reaches. No one may write or repack meanwhile."""
    objects = git_dir / "objects"
    for file in _matching(objects, ("pack/*.keep", "info/commit-graph", "info/commit-graphs")):
        fence.remove_tree(file)
    replaced = _matching(objects, (*_DRAFTS, "pack/*", _LOOSE))
    _pack(root, objects, fence, git_command("-C", str(root), "pack-objects", *_REACHABLE), b"", threading.Event())
    _replace(objects, fence, replaced)


def _packs(objects: Path) -> list[Path]:
    return [pack for index in objects.glob("pack/*.idx") if (pack := index.with_suffix(".pack")).exists()]


def _small(packs: list[Path]) -> list[Path]:
    """Those to merge, so that each pack that stays is at least twice as large as all the smaller ones together."""
    ordered = sorted((pack.stat().st_size, pack) for pack in packs)
    count = total = 0
    for position, (size, _) in enumerate(ordered, 1):
        if size < 2 * total:
            count = position
        total += size
    return [pack for _, pack in ordered[:count]]


def _pack(root: Path, objects: Path, fence: Fence, command: list[str], listing: bytes, stop: threading.Event) -> bool:
    """Have git write a pack, durably, in the fence's folder. False if it was stopped."""
    fence.remove_tree(folder := _output(fence, objects))
    folder.mkdir()
    with needing_git():
        git = subprocess.Popen(
            [*command, "--quiet", "--non-empty", "--delta-base-offset", str(folder.absolute() / "pack")],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            env=git_environment(root),
        )
    with git:
        unsent: bytes | None = listing
        while True:
            try:
                complaint = git.communicate(unsent, timeout=0.2)[1]
                break
            except subprocess.TimeoutExpired:
                unsent = None
                if stop.is_set():
                    git.terminate()
    if not folder.exists():
        # The lock is lost, and git's draft may hold what a purge has erased since. Any other repack starts again.
        for file in objects.glob("pack/tmp_*"):
            file.unlink(missing_ok=True)
    if git.returncode and not stop.is_set():
        raise GitFailed(complaint.decode(errors="replace").strip())
    return not git.returncode


def _replace(objects: Path, fence: Fence, replaced: list[Path]) -> None:
    """A pack counts while its index is there, so that comes last and goes first."""
    (packs := objects / "pack").mkdir(exist_ok=True)
    new = sorted(_output(fence, objects).iterdir(), key=lambda file: file.suffix == ".idx")
    for file in new:
        file.rename(packs / file.name)
    sync_path(packs)
    old = {*replaced} - {packs / file.name for file in new}
    for file in (*packs.glob("multi-pack-index*"), *sorted(old, key=lambda file: file.suffix != ".idx")):
        fence.remove(file)
    for folder in {file.parent for file in old} - {objects, packs}:
        with suppress(OSError):
            folder.rmdir()
    fence.remove_tree(_output(fence, objects))


def _output(fence: Fence, objects: Path) -> Path:
    """Named for the repository, since the fences of several may have one folder."""
    return fence.folder / f"{objects.parent.name.lstrip('.')}.packing"


def _matching(objects: Path, patterns: Iterable[str]) -> list[Path]:
    return [file for pattern in patterns for file in objects.glob(pattern)]
