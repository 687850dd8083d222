"""Lists folders that a server may be changing. `Path.rglob` fails if one disappears, as git's do in a repack."""

import os
from contextlib import suppress
from pathlib import Path


def paths_below(root, *, with_git=True):
    found = []
    for parent, folders, files in os.walk(root):
        folders[:] = [name for name in folders if with_git or name != ".git"]
        found += [Path(parent, name) for name in folders + files]
    return found


def checked_out(root):
    """The content of each file in a checkout, by its path there."""
    files = filter(Path.is_file, paths_below(root, with_git=False))
    return {file.relative_to(root).as_posix(): file.read_bytes() for file in files}


def notes_checked_out(root):
    return {path: content.decode() for path, content in checked_out(root).items() if path.endswith(".md")}


def open_files():
    """Those of this process."""
    found = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            found.append(descriptor.readlink())
    return found
