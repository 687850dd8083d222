"""The lines of git's protocol that Keepyard reads and writes itself: those of a push, and a few of a fetch."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO

from keepyard import __version__
from keepyard.errors import Invalid, TooLarge
from keepyard.vault.clones import Fetch, Offer, Version
from keepyard.vault.pushing import Update

FLUSH = b"0000"
_NOTHING = "0" * 40
_CAPABILITIES = f"report-status delete-refs side-band-64k quiet atomic ofs-delta agent=keepyard/{__version__}"
_COMMAND = re.compile(rb"([0-9a-f]{40}) ([0-9a-f]{40}) ([^\0\n]{1,1024})(?:\0(.*?))?\n?", re.S)
_MOST_LINES = 2000
_BAND_BYTES = 65515


@dataclass(frozen=True, slots=True)
class Commands:
    updates: list[Update]
    capabilities: set[bytes]

    @property
    def isomorphic_git(self) -> Version | None:
        return _isomorphic_git(b" ".join(self.capabilities))


def _isomorphic_git(capabilities: bytes) -> Version | None:
    found = re.search(rb"agent=git/isomorphic-git@(\d{1,6})\.(\d{1,6})\.(\d{1,6})", capabilities)
    return tuple(map(int, found.groups())) if found else None


def read_fetch(request: bytes) -> Fetch | None:
    """None if it asks only for the refs. Both versions of the protocol use these words, and git checks the rest."""
    if b"command=ls-refs" in request:
        return None
    wants, haves = (
        {found.decode() for found in re.findall(word + rb" ([0-9a-f]{40})", request)} for word in (b"want", b"have")
    )
    is_last = bool(re.search(rb"000[89]done", request))
    is_shallow = bool(re.search(rb"[0-9a-f]{4}deepen(?:-since|-not)? ", request))
    return Fetch(wants, haves, is_last, is_shallow, _isomorphic_git(request))


def listed_tip(listing: bytes, ref: str) -> str | None:
    found = re.search(rb"([0-9a-f]{40}) %s[\0 \n]" % re.escape(os.fsencode(ref)), listing)
    return found[1].decode() if found else None


def line(data: bytes) -> bytes:
    return b"%04x%s" % (len(data) + 4, data)


def service_header(service: str) -> bytes:
    return line(f"# service={service}\n".encode()) + FLUSH


def push_advertisement(offer: Offer) -> bytes:
    named = list((offer.refs or {"capabilities^{}": _NOTHING}).items())
    # Git reads `.have` and skips the numbered names. isomorphic-git keeps one commit for each name, and after a merge
    # sends the vault's whole history unless it is told of every commit that its own were built on.
    named += [(name, commit) for n, commit in enumerate(offer.shared) for name in (".have", f".have-{n}")]
    texts = [os.fsencode(f"{target} {name}") for name, target in named]
    texts[0] += b"\0" + _CAPABILITIES.encode()
    return b"".join(line(text + b"\n") for text in texts) + FLUSH


def read_commands(file: IO[bytes]) -> Commands:
    """Read up to where the pack starts."""
    commands = Commands([], set())
    for _ in range(_MOST_LINES):
        if (size := file.read(4)) == FLUSH:
            return commands
        text = file.read(max(int(size, 16) - 4, 0)) if re.fullmatch(rb"[0-9a-f]{4}", size) else b""
        # Where a shallow clone's history ends does not matter, since every commit must be whole here anyway.
        if text.startswith(b"shallow "):
            continue
        if not (found := _COMMAND.fullmatch(text)):
            raise Invalid("This is not a push in git's protocol.", "Use `git push`.")
        old, new = (None if (value := side.decode()) == _NOTHING else value for side in found.group(1, 2))
        commands.updates.append(Update(os.fsdecode(found[3]), old, new))
        commands.capabilities.update((found[4] or b"").split())
    raise TooLarge(f"A push can change fewer than {_MOST_LINES} refs.", "Push fewer at a time.")


def report(commands: Commands, refusal: str | None, remark: str | None = None) -> bytes:
    """The answer to a push. Git prints a refusal beside each ref, and a remark above them."""
    names = [os.fsencode(update.ref) for update in commands.updates]
    reason = refusal and " ".join(refusal.split())[:4000].encode(errors="replace")
    results = [b"ng %s %s\n" % (name, reason) if reason else b"ok %s\n" % name for name in names]
    status = b""
    if commands.capabilities & {b"report-status", b"report-status-v2"}:
        status = b"".join(map(line, [b"unpack ok\n", *results])) + FLUSH
    if b"side-band-64k" not in commands.capabilities:
        return status
    return (line(b"\2%s\n" % remark.encode()) if remark else b"") + b"".join(_banded(status)) + FLUSH


def _banded(data: bytes) -> Iterable[bytes]:
    return (line(b"\1" + data[start : start + _BAND_BYTES]) for start in range(0, len(data), _BAND_BYTES))
