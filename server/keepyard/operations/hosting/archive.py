"""The backup's container: a gzipped tar file whose last member lists the SHA-256 of all the others."""

import gzip
import hashlib
import io
import json
import os
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from keepyard.durable import private_folder
from keepyard.errors import Invalid

FORMAT = 1
MANIFEST = "keepyard-backup.json"
_CHUNK = 1 << 20


class Damaged(Invalid):
    def __init__(self, why: str) -> None:
        super().__init__(f"This is not a whole Keepyard backup: {why}. Nothing was restored.", "Use another copy.")


class Writer:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar
        self._sums: dict[str, str] = {}

    def add(self, name: str, file: IO[bytes]) -> None:
        """Add all of a file that nothing else is writing to."""
        file.seek(0)
        digest = hashlib.sha256()
        while chunk := file.read(_CHUNK):
            digest.update(chunk)
        self._sums[name] = digest.hexdigest()
        self._append(name, file, 0o600 | os.fstat(file.fileno()).st_mode & 0o100)

    def finish(self, manifest: dict[str, Any]) -> None:
        content = json.dumps({"format": FORMAT, **manifest, "files": self._sums}, indent=1).encode()
        self._append(MANIFEST, io.BytesIO(content), 0o600)

    def _append(self, name: str, file: IO[bytes], mode: int) -> None:
        member = tarfile.TarInfo(name)
        member.size, member.mode = file.seek(0, os.SEEK_END), mode
        file.seek(0)
        self._tar.addfile(member, file)


@contextmanager
def writing(out: IO[bytes]) -> Iterator[Writer]:
    # Most of the bytes are git's packs, which are compressed already.
    with gzip.GzipFile("", "wb", 1, out) as zipped, tarfile.open(fileobj=zipped, mode="w|") as tar:
        yield Writer(tar)


def unpack(source: IO[bytes], folder: Path) -> dict[str, Any]:
    """Extract into an empty private folder, and return the manifest once every byte is known to be right."""
    sums = {}
    try:
        with gzip.GzipFile(fileobj=source, mode="rb") as zipped:
            with tarfile.open(fileobj=zipped, mode="r|") as tar:
                for member in tar:
                    sums[member.name] = _extract(tar, member, folder)
            # Gzip's own length and checksum come after the tar file's end.
            while zipped.read(_CHUNK):
                pass
    except (EOFError, gzip.BadGzipFile, zlib.error, tarfile.TarError):
        raise Damaged("it is cut short, damaged, or some other kind of file") from None
    if sums.pop(MANIFEST, None) is None:
        raise Damaged("its list of contents is missing")
    try:
        manifest: dict[str, Any] = json.loads((folder / MANIFEST).read_bytes())
        newer, listed = manifest["format"] > FORMAT, manifest["files"]
    except (ValueError, KeyError, TypeError):
        raise Damaged("its list of contents is unreadable") from None
    if newer:
        raise Invalid("This backup is in a newer format than this program reads.", "Upgrade Keepyard first.")
    if listed != sums:
        raise Damaged("its files do not match their checksums")
    return manifest


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> str:
    name = PurePosixPath(member.name)
    source = tar.extractfile(member) if member.isreg() else None
    if source is None or name.is_absolute() or ".." in name.parts:
        raise Damaged("it holds something that Keepyard never writes")
    digest, mode = hashlib.sha256(), 0o600 | member.mode & 0o100
    try:
        private_folder((folder / name).parent)
        with open(folder / name, "xb", opener=lambda path, flags: os.open(path, flags, mode)) as file:
            while chunk := source.read(_CHUNK):
                digest.update(chunk)
                file.write(chunk)
    except FileExistsError:
        raise Damaged("it holds one name twice") from None
    return digest.hexdigest()
