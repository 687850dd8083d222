"""Works out what the index holds for a file. It touches no database, so a large change shares it among processes."""

import json
import multiprocessing
import os
from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import astuple, dataclass
from functools import cache, cached_property, partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from keepyard.background import end_with
from keepyard.errors import Invalid, KeepyardError
from keepyard.formats.frontmatter import typed_properties
from keepyard.formats.html_links import html_links
from keepyard.formats.labels import file_label, note_label
from keepyard.formats.memory import declared_topic, topic_key
from keepyard.formats.mentions import Mention, mentions_in
from keepyard.formats.note import parse_note
from keepyard.formats.passages import Passage, cut, passages_of
from keepyard.formats.resolve import link_key
from keepyard.formats.safe_yaml import YamlLimits
from keepyard.formats.standing import Standing, standing_of
from keepyard.formats.tasks import parse_task
from keepyard.formats.terms import STEMMER_VERSION
from keepyard.formats.text import comparable, decode
from keepyard.git.repository import Repository
from keepyard.index import schema
from keepyard.index.fulltext import Searchable, analyse
from keepyard.index.readers import Reader, Source, versions
from keepyard.paths import fold, is_note, is_task, name_of, stem_of
from keepyard.settings import Settings

_MOST_HELPERS, _FILES_EACH = 3, 500
_MOST_HELPED_BYTES = 256 << 20
"""Each helper's caches grow past 60 MB over that much text, which a small server cannot spare for minutes on end."""
_CHUNK_FILES, _CHUNK_BYTES, _CHUNKS_AHEAD = 64, 256 << 10, 4


@dataclass(frozen=True)
class IndexConfig:
    """Everything besides the commit that decides what an index holds."""

    settings: Settings
    vault_id: str
    all_text: bool
    """Whether every file is a note, whatever its name."""
    readers: Sequence[Reader]

    @cached_property
    def yaml(self) -> YamlLimits:
        return YamlLimits.of(self.settings)

    def __str__(self) -> str:
        parsers = [schema.VERSION, STEMMER_VERSION, versions(self.readers)]
        return json.dumps([*parsers, self.all_text, int(self.settings.max_note_size), *astuple(self.yaml)])

    def is_note(self, path: str) -> bool:
        return self.all_text or is_note(path)

    def reader_for(self, path: str) -> Reader | None:
        suffix = f".{path.rpartition('.')[2].lower()}"
        return None if self.all_text else next((each for each in self.readers if suffix in each.suffixes), None)


class Rows(NamedTuple):
    """Each row lacks the file's id."""

    file: tuple[Any, ...]
    names: list[tuple[str, bool, str]]
    links: list[tuple[str, str, str]]
    mentions: list[Mention]
    html_links: list[tuple[str]]
    tags: list[tuple[str]]
    standings: list[Standing]
    contents: list[tuple[bytes]]
    metadata: list[tuple[str, str]]
    searchable: Searchable | None


def rows_of(repository: Repository, config: IndexConfig, path: str, blob: str) -> Rows:
    note = topic = task = text = label = None
    readable = (config.is_note(path) or is_task(path)) and repository.size(blob) <= config.settings.max_note_size
    if config.is_note(path):
        # An oversized note is still listed, linked to and found by its name.
        whole = decode(repository.read(blob)).text if readable else ""
        note = parse_note(path, whole, config.yaml)
        names = list(dict.fromkeys([note.title, stem_of(path), *note.aliases]))
        text = analyse(path, names, passages_of(note), note.tags, note.frontmatter.properties)
        label = note_label(path, note)
        if (declared := declared_topic(path, note.frontmatter)) is not None:
            topic = topic_key(declared)
    elif readable:
        with suppress(Invalid):
            task = json.dumps(parse_task(repository.read(blob)), ensure_ascii=False)
            label = file_label(path, repository.read(blob))
    elif reader := config.reader_for(path):
        source = path, blob, partial(repository.read, blob)
        text = analyse(path, [name_of(path), name_of(path).rpartition(".")[0]], _parts(reader, config, source), (), {})
    file = path, fold(path), link_key(path), blob, note is not None, text and text.title, topic, task, label
    if note is None:
        return Rows(file, [], [], [], [], [], [], [], [], text)
    known_as = {(alias, False) for alias in note.aliases} | {(note.title, True)}
    links = {(link.target, link.kind) for link in note.links if link.target}
    in_order = [(link.target, link.kind, link.embed) for link in note.links if link.target]
    return Rows(
        file,
        [(name, is_title, link_key(name)) for name, is_title in known_as],
        [(target, kind, link_key(target)) for target, kind in links],
        list(mentions_in(note)),
        list({(link_key(link.target),) for link in html_links(note)}),
        [(tag,) for tag in note.tags],
        [standing] if any(standing := standing_of(note.frontmatter)) else [],
        [(comparable(whole).encode(errors="replace"),)],
        [(json.dumps(typed_properties(whole, note.frontmatter)), json.dumps(in_order))],
        text,
    )


def rows_in_bulk(repository: Repository, config: IndexConfig, files: Sequence[tuple[str, str]]) -> Iterator[Rows]:
    """For each (path, blob), in order. It forks, so it is only for a process in which no other thread is at work."""
    helpers = min(_MOST_HELPERS, os.cpu_count() or 1, len(files) // _FILES_EACH)
    sizes = [repository.size(blob) for _, blob in files] if helpers > 1 else []
    if not sizes or sum(compress(sizes, (config.is_note(path) for path, _ in files))) > _MOST_HELPED_BYTES:
        yield from (rows_of(repository, config, *file) for file in files)
        return
    with ProcessPoolExecutor(helpers, multiprocessing.get_context("fork"), end_with, (os.getpid(),)) as pool:
        # Helpers are quicker than whoever stores their rows, so `pool.map` would come to hold most of the vault.
        ahead: deque[Future[list[Rows]]] = deque()
        for chunk in _chunks(files, sizes):
            ahead.append(pool.submit(_in_helper, repository.root, config, chunk))
            if len(ahead) >= _CHUNKS_AHEAD * helpers:
                yield from ahead.popleft().result()
        while ahead:
            yield from ahead.popleft().result()


def _chunks(files: Sequence[tuple[str, str]], sizes: list[int]) -> Iterator[Sequence[tuple[str, str]]]:
    start = size = 0
    for end, added in enumerate(sizes, 1):
        size += added
        if size >= _CHUNK_BYTES or end - start == _CHUNK_FILES or end == len(files):
            yield files[start:end]
            start, size = end, 0


_opened = cache(Repository)


def _in_helper(root: Path, config: IndexConfig, files: Sequence[tuple[str, str]]) -> list[Rows]:
    return [rows_of(_opened(root), config, *file) for file in files]


def _parts(reader: Reader, config: IndexConfig, source: Source) -> list[Passage]:
    """A document gets as much room as a note."""
    passages: list[Passage] = []
    room = int(config.settings.max_note_size)
    with suppress(KeepyardError):
        for part in reader.parts(config.settings, config.vault_id, source):
            heading, text = (each.encode(errors="replace").decode() for each in part)
            passages += cut(heading, f"{text[:room]}\n")
            if (room := room - len(text)) <= 0:
                break
    return passages
