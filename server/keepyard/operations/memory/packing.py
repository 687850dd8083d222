"""The second half of recall: fits ranked passages into a budget, as one item for each note."""

import json
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from pydantic import Field

from keepyard.formats.joining import joined
from keepyard.formats.marks import Marker
from keepyard.formats.passages import Passage, excerpt, plain
from keepyard.formats.terms import query_terms
from keepyard.index import excerpts
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import Result, optional
from keepyard.operations.memory.ranking import Reason, ScoredPassage, by_vault
from keepyard.operations.memory.status import Verified, is_memory, statuses
from keepyard.operations.search.engine import record_of
from keepyard.operations.search.results import Key

_SHORT_MEMORY, _SHORT_NOTE = 1600, 1000
"""Characters, up to which each comes whole."""
_SHORT_PASSAGES = 12
_LABEL_SHARE = 0.24
"""How much of the room may go to JSON around excerpts, while the notes that are already in have more to give."""
_FRAGMENT = 40
"""Characters. A shorter text, such as "Fridays", may take its meaning from its note's title."""
_LEAST_CUT = 40


class Author(Result):
    kind: Literal["agent", "human"]
    user: str | None = optional()


class Memory(Result):
    vault: str
    path: str
    title: str
    heading: str | None = optional("What the text starts under, unless that is the title.")
    text: str = Field(description="Passages in the note's order. `[…]` marks a gap, and names a new heading.")
    partial: bool | None = optional("Set when the note has more than this text.")
    author: Author = Field(description="Who last wrote it, by the authenticated record.")
    updated: str | None = optional("The day of that write.")
    date: str | None = optional("The date that the note gives itself, or else the day of that write.")
    source: str | None = Field(description="Where the note says that it comes from, if it does.")
    verified: Verified | None = optional("Who verified this text, by the authenticated record.")
    pinned: bool | None = optional()
    stale: str | None = optional("What has happened to its source since it was written or confirmed.")
    expires: str | None = optional()
    why: list[Reason] | None = optional("The rankings that brought it here.")


def estimate_tokens(text: str) -> int:
    """Four ASCII characters to a token, and one for each other character, which errs high for most tokenizers."""
    return -(-_size(text) // 4)


def json_tokens(value: Any) -> int:
    """With a space after each separator, which a client may add when it shows JSON to its model."""
    return estimate_tokens(json.dumps(value, ensure_ascii=False))


def _size(text: str) -> int:
    """In quarters of a token."""
    return len(text) if text.isascii() else 4 * len(text) - 3 * len(text.encode("ascii", "ignore"))


@dataclass
class _Note:
    label: Memory
    """Its item, without any text."""
    count: int
    whole: dict[int, Passage] | None
    """All its passages, if it is short."""
    is_memory: bool
    chosen: dict[int, Passage] = field(default_factory=dict)
    size: int = 0
    is_cut: bool = False

    def shown(self, passages: Mapping[int, Passage]) -> dict[str, Any]:
        """The fields that depend on which passages are in."""
        if len(passages) == self.count and not self.is_cut:
            return {"text": joined(passages)}
        heading = plain(passages[min(passages)].heading)
        under = {"heading": heading} if heading not in ("", self.label.title) else {}
        return under | {"text": joined(passages), "partial": True}

    @cached_property
    def wire(self) -> dict[str, Any]:
        return self.label.wire()

    def size_with(self, passages: Mapping[int, Passage]) -> int:
        return _size(json.dumps(self.wire | self.shown(passages), ensure_ascii=False)) + len(", ")


class Packer:
    """Holds ranked passages, without those that repeat a better one, and the notes that they are from."""

    def __init__(self, context: Context, ranked: Sequence[ScoredPassage], *, explained: bool = False) -> None:
        """With `explained`, each item says `why` it is there."""
        self._notes = _notes_of(context, ranked, explained)
        self.ranked = _distinct([each for each in ranked if each.key in self._notes], self._notes)

    @property
    def keys(self) -> list[Key]:
        """The notes, by their best passages."""
        return list(dict.fromkeys(each.key for each in self.ranked))

    def tokens_wanted(self, most: int) -> int:
        """What it would take to give everything, if that is less than `most`."""
        size, opened = 0, set()
        for each in self.ranked:
            note = self._notes[each.key]
            if each.key not in opened:
                size += note.size_with(note.whole or {each.number: each.passage})
            elif not note.whole:
                size += _size(each.passage.text)
            opened.add(each.key)
            if size >= 4 * most:
                return most
        return -(-size // 4)

    def pack(
        self, tokens: int, stems: Collection[str] = (), *, page: Sequence[Key] | None = None, each_first: bool = False
    ) -> list[Memory]:
        """Items whose JSON costs at most `tokens`, the best first.

        With `page`, they are the first of those notes, with none skipped. `each_first` gives every note its best
        passage before any has a second. `stems` are what to keep of a passage when not even one fits.
        """
        ranked = [each for each in self.ranked if page is None or each.key in page]
        if each_first:
            best = {each.key: each for each in reversed(ranked)}
            ranked = [each for each in ranked if best[each.key] is each] + ranked
        notes = {key: replace(note) for key, note in self._notes.items()}
        filling = _Filling(notes, 4 * tokens, page)
        filling.take(ranked, label_room=4 * tokens * (1 if each_first else _LABEL_SHARE))
        filling.take(ranked, label_room=4 * tokens)
        if ranked and not filling.opened:
            filling.take_part(ranked[0], Marker(stems))
        filled = (notes[key] for key in page or self.keys if key in filling.opened)
        return [note.label.model_copy(update=note.shown(note.chosen)) for note in filled]


class _Filling:
    def __init__(self, notes: Mapping[Key, _Note], room: int, page: Sequence[Key] | None) -> None:
        self._notes, self._room, self._page = notes, room, page
        self._labels = 0
        self.opened: set[Key] = set()

    def take(self, ranked: Iterable[ScoredPassage], label_room: float) -> None:
        """Each that fits, in order."""
        for each in ranked:
            note, text = self._notes[each.key], each.passage.text
            if each.number in note.chosen or len(text.strip()) > self._room:
                continue
            if note.chosen:
                self._choose(each.key, note.chosen | {each.number: each.passage})
            elif self._page is not None and each.key != self._page[len(self.opened)]:
                continue
            elif not (note.whole and (self._choose(each.key, note.whole) or note.is_memory)):
                label = note.size_with({each.number: each.passage}) - _size(text)
                is_affordable = not self._labels or self._labels + label <= label_room or each.why == "pinned"
                if is_affordable and self._choose(each.key, {each.number: each.passage}):
                    self._labels += label

    def take_part(self, best: ScoredPassage, marker: Marker) -> None:
        note, length = self._notes[best.key], self._room
        note.is_cut = True
        while length >= _LEAST_CUT and not (note.whole and note.is_memory):
            part = best.passage._replace(text=excerpt(best.passage, marker, length))
            if self._choose(best.key, {best.number: part}):
                return
            length = min(length, len(part.text)) * 7 // 8

    def _choose(self, key: Key, passages: dict[int, Passage]) -> bool:
        note = self._notes[key]
        if (more := note.size_with(passages) - note.size) > self._room:
            return False
        note.chosen, note.size, self._room = passages, note.size + more, self._room - more
        self.opened.add(key)
        return True


def _notes_of(context: Context, ranked: Sequence[ScoredPassage], explained: bool) -> dict[Key, _Note]:
    """Without any that has been deleted or retired this moment."""
    reasons: dict[Key, dict[Reason, None]] = {}
    for each in ranked:
        reasons.setdefault(each.key, {})[each.why] = None
    notes = {}
    for vault, paths in by_vault((each.vault, each.path) for each in ranked):
        name, writes = vault.record.full_name, record_of(context, vault.access, paths).writes
        known = statuses(vault, paths, context.now())
        for path, outline in vault.index.ask(excerpts.outlines, paths, _SHORT_PASSAGES).items():
            if (status := known.get(path)) is None or status.is_retired:
                continue
            written, is_remembered = writes.get((path, outline.blob)), is_memory(vault, path)
            length = sum(len(passage.text) for passage in outline.opening.values())
            is_short = len(outline.opening) == outline.length and length <= (
                _SHORT_MEMORY if is_remembered else _SHORT_NOTE
            )
            why: list[Reason] = [*reasons[name, path]]
            label = Memory(
                vault=name,
                path=path,
                title=outline.title,
                text="",
                author=Author(
                    kind="agent" if written and written.kind == "agent" else "human", user=written and written.user
                ),
                updated=written and written.day,
                date=status.date or (written and written.day),
                source=status.source,
                verified=status.verified,
                pinned=status.pinned,
                stale=status.stale,
                expires=status.expires,
                why=([*why, "memory"] if is_remembered else why) if explained else None,
            )
            notes[name, path] = _Note(label, outline.length, outline.opening if is_short else None, is_remembered)
    return notes


def _distinct(ranked: Iterable[ScoredPassage], notes: Mapping[Key, _Note]) -> list[ScoredPassage]:
    """Without what has only lines that came before, in any note or vault. A short note stays or goes whole."""
    seen: set[str] = set()
    is_new: dict[tuple[Key, int], bool] = {}
    kept: dict[tuple[Key, int], ScoredPassage] = {}
    for each in ranked:
        note = notes[each.key]
        unit = each.key, -1 if note.whole else each.number
        if unit not in is_new:
            lines = _lines(joined(note.whole) if note.whole else each.passage.text, note.label.title)
            is_new[unit] = not lines <= seen
            seen |= lines
        if is_new[unit]:
            kept.setdefault((each.key, each.number), each)
    return list(kept.values())


def _lines(text: str, title: str) -> set[str]:
    """What a text says, whatever its case, spacing and headings."""
    lines = {" ".join(line.split()) for line in text.casefold().splitlines()} - {""}
    said = {line for line in lines if not line.startswith("#")} or lines
    if sum(map(len, said)) < _FRAGMENT and not set(query_terms(text)) & set(query_terms(title)):
        return {f"{title.casefold()}: {line}" for line in said}
    return said
