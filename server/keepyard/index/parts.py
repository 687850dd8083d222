"""Where a feature makes a kind of file searchable, by supplying its text in named parts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache

from keepyard.discovery import modules_of
from keepyard.settings import Settings


@dataclass(frozen=True, slots=True)
class Blob:
    path: str
    id: str
    vault_id: str
    settings: Settings
    read: Callable[[], bytes]


Reader = Callable[[Blob], Iterable[tuple[str, str]]]

_READERS: dict[str, tuple[Reader, int]] = {}


def reader(*suffixes: str, version: int) -> Callable[[Reader], Reader]:
    """Register, from a module of `index/readers/`, what gives the (heading, text) parts of files with these suffixes.

    It runs while the index catches up, so questions about the vault wait for it. If it raises a KeepyardError, the file
    is found by its name and the parts given so far. A new `version` rebuilds every index.
    """

    def register(function: Reader) -> Reader:
        _READERS.update(dict.fromkeys(suffixes, (function, version)))
        return function

    return register


@cache
def _readers() -> dict[str, tuple[Reader, int]]:
    modules_of("keepyard.index.readers")
    return _READERS


def reader_for(path: str) -> Reader | None:
    found = _readers().get(f".{path.rpartition('.')[2].lower()}")
    return found[0] if found else None


def versions() -> list[tuple[str, int]]:
    return sorted((suffix, version) for suffix, (_, version) in _readers().items())
