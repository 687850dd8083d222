"""Keeps every link leading to the file that it led to, while files move."""

import sqlite3
from collections import defaultdict
from dataclasses import replace
from functools import cache, partial

from keepyard.errors import Invalid, quoted
from keepyard.formats import canvas
from keepyard.formats.markdown import Link
from keepyard.formats.note import parse_note
from keepyard.formats.relink import is_relative, relink, spellings
from keepyard.formats.resolve import link_key, resolve
from keepyard.formats.safe_yaml import YamlLimits
from keepyard.formats.text import decode, revised
from keepyard.index import inventory
from keepyard.index.links import Resolver
from keepyard.operations.notes.draft import Draft
from keepyard.paths import is_note
from keepyard.vault.handle import Vault

_Names = list[tuple[str, str, bool]]


def keep_links(vault: Vault, draft: Draft, *, only_to_moved: bool = False) -> list[str]:
    """Rewrite links in `draft` to follow its moves, and return the notes and canvases that this changed.

    That covers links to a moved file, a moved note's own links, and links that a new name would capture.
    """
    if not draft.origins:
        return []
    relinker = _Relinker(vault, draft, only_to_moved)
    keys = {link_key(path) for pair in draft.origins.items() for path in pair}
    linking = vault.index.ask(inventory.linking_to, keys, list(relinker.moves))
    sources = {relinker.moves.get(path, path) for path in (*linking, *vault.index.ask(inventory.canvases))}
    return [path for path in sorted(sources | set(draft.contents)) if relinker.rewrite(path)]


def _candidates(connection: sqlite3.Connection, key: str) -> tuple[list[str], _Names]:
    return Resolver(connection).candidates(f"{key}.md")


class _Relinker:
    def __init__(self, vault: Vault, draft: Draft, only_to_moved: bool) -> None:
        self.moves = draft.moves
        self._draft = draft
        self._only_to_moved = only_to_moved
        self._settings = vault.store.settings
        self._limits = YamlLimits.of(self._settings)
        self._before = cache(lambda key: vault.index.ask(_candidates, key))
        self._named: defaultdict[str, list[str]] = defaultdict(list)
        self._called: defaultdict[str, _Names] = defaultdict(list)
        self._drafted = set(draft.contents)
        for path, content in draft.contents.items():
            if content is not None:
                self._named[link_key(path)].append(path)
            if is_note(path) and (text := self._text(path)) is not None:
                note = parse_note(path, text, self._limits)
                for name, is_title in [(note.title, True), *((alias, False) for alias in note.aliases)]:
                    self._called[link_key(name)].append((path, name, is_title))

    def rewrite(self, path: str) -> bool:
        text = self._text(path) if is_note(path) or canvas.is_canvas(path) else None
        if text is None:
            return False
        edited = self._relinked(path, text) if is_note(path) else canvas.with_moves(text, self.moves)
        if edited != text:
            self._draft.set(path, revised(self._draft.get(path) or b"", edited))
        return edited != text

    def _relinked(self, path: str, text: str) -> str:
        retarget = cache(partial(self._retarget, path))

        def by_target(link: Link) -> str | None:
            return retarget(replace(link, anchor="", label="", start=0, end=0))

        links = parse_note(path, text, self._limits).links
        if not any(map(by_target, links)):
            return text
        edited = relink(text, by_target, self._limits)
        if [by_target(link) or link.target for link in links] != [
            link.target for link in parse_note(path, edited, self._limits).links
        ]:
            raise self._unwritable(path)
        return edited

    def _text(self, path: str) -> str | None:
        content = self._draft.get(path)
        return None if content is None or len(content) > self._settings.max_note_size else decode(content).text

    def _retarget(self, source: str, link: Link) -> str | None:
        origin = self._draft.origins.get(source, source)
        named, called = self._before(link_key(link.target))
        by_name = resolve(origin, link.target, link.kind, named, [])
        was = by_name or resolve(origin, link.target, link.kind, named, called)
        if not link.target or was is None or (self._only_to_moved and was not in self.moves):
            return None
        wanted = self.moves.get(was, was)
        if self._draft.contents.get(wanted, b"") is None:
            return None
        was_relative = link.kind == "markdown" and is_relative(link, origin, was)
        # A link by name must not come to rely on a title, nor a relative one on a search: other programs know neither.
        if self._after(source, link.target, link.kind, by_name=bool(by_name)) == wanted and (
            self._only_to_moved or not was_relative or is_relative(link, source, wanted)
        ):
            return None
        for target in spellings(link, source, wanted, was_relative=was_relative):
            if self._after(source, target, link.kind, by_name=True) == wanted:
                return target
        raise self._unwritable(source)

    def _after(self, source: str, target: str, kind: str, *, by_name: bool) -> str | None:
        key = link_key(target)
        named, called = self._before(key)
        named = [path for path in named if path not in self._drafted] + self._named[key]
        called = [row for row in called if row[0] not in self._drafted] + self._called[key]
        return resolve(source, target, kind, named, [] if by_name else called)

    @staticmethod
    def _unwritable(source: str) -> Invalid:
        return Invalid(
            f"A link in {quoted(source)} could not be written so that it still leads to its file. Nothing was moved.",
            "Choose a path without # ^ | ` or square brackets.",
        )
