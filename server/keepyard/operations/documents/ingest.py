"""The second step of an ingest: anchoring quotes, and writing the notes that cite them, in one commit."""

import sqlite3
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from keepyard.access.caller import one_line
from keepyard.errors import Conflict, Invalid, quoted
from keepyard.formats import citations
from keepyard.formats.anchors import anchor_quotes
from keepyard.formats.documents.model import Document
from keepyard.formats.frontmatter import read_frontmatter
from keepyard.formats.markdown import scan
from keepyard.formats.quotes import Passages
from keepyard.formats.sections import sections
from keepyard.formats.text import content_hash, decode, revised, timestamp, with_line_ends
from keepyard.index.links import Resolver, backlinks
from keepyard.operations.documents.attachments import document_in, vault_file
from keepyard.operations.documents.triage import log_decision
from keepyard.operations.notes.text_files import as_text
from keepyard.operations.registry import Effect, operation
from keepyard.operations.services import Context
from keepyard.operations.shapes import Arguments, BaseHash, InVault, Result, optional
from keepyard.paths import fold, is_note, name_of, vault_folder
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.gate import File, Writing
from keepyard.vault.handle import Vault

Mode = Literal["source-only", "source-plus-summary", "source-plus-multi-zettel"]
_MARK = "↗"


def _title(raw: str) -> str:
    if title := one_line(raw, 200):
        return title
    raise ValueError("is empty")


class Takeaway(Arguments):
    title: Annotated[str, AfterValidator(_title)]
    text: str = Field(max_length=50_000)
    quote: str = Field(max_length=10_000, description="Copied from the source.")


class IngestDeep(InVault):
    path: str
    base_hash: BaseHash = None
    mode: Mode = "source-only"
    takeaways: list[Takeaway] = Field([], max_length=100)
    folder: str | None = Field(None, description="For new notes. Default: sources.")


class Cited(Result):
    title: str
    citation: str
    note: str | None = optional("Where the take-away is written.")


class Missed(Result):
    title: str
    quote: str


class Ingested(Result):
    commit: str | None = Field(description="Null if there was nothing new to write.")
    hash: str = Field(description="The source's, now.")
    source: str = Field(description="The note that stands for the source.")
    written: list[str]
    takeaways: list[Cited]
    not_found: list[Missed]


@dataclass(frozen=True, slots=True)
class _Point:
    title: str
    text: str
    """It ends in the citation."""
    anchor: str


class _Notes:
    """The notes of one ingest as they are being drafted. Those of an earlier one are found by their links."""

    def __init__(self, context: Context, writing: Writing, folder: str) -> None:
        self.texts: dict[str, str] = {}
        self._writing, self._folder = writing, folder
        self._read: dict[str, File] = {}
        self._now = timestamp(context.now())
        self._taken = {fold(name) for name in writing.store.repository.names(writing.head, folder)}

    def open(self, file: File) -> str:
        self._read[file.path] = file
        return self.texts.setdefault(file.path, decode(file.content).text)

    def derived(self, origin: str, role: str) -> list[str]:
        """Earlier notes in this role whose `source` is `origin`, wherever they have been moved since."""
        index, found = self._writing.store.index, []
        for path in index.ask(backlinks, origin):
            file = self._writing.read(path)
            head = read_frontmatter(decode(file.content).text) if file else None
            source = str(head.get("source") or "") if head and head.get("ingest_role") == role else ""
            if file and source and index.ask(_first_target, path, source) == origin:
                self.open(file)
                found.append(path)
        return found

    def property(self, path: str, name: str) -> str:
        return str(read_frontmatter(self.texts[path]).get(name) or "")

    def create(self, name: str, role: str, origin: str, title: str, body: str, **more: str) -> str:
        stem = citations.file_stem(name)
        names = (f"{stem}{f' ({count})' if count else ''}.md" for count in range(len(self._taken) + 1))
        chosen = next(each for each in names if fold(each) not in self._taken)
        self._taken.add(fold(chosen))
        path, source = f"{self._folder}/{chosen}".lstrip("/"), citations.link_to(origin)
        properties = {"title": title, "source": source, "ingest_role": role, "ingested_at": self._now, **more}
        self.texts[path] = citations.note_text(properties, title, body)
        return path

    def changes(self) -> tuple[Change, ...]:
        drafts = ((path, self._read.get(path), text) for path, text in self.texts.items())
        return tuple(
            Change(path, file.hash, revised(file.content, text)) if file else Change(path, None, text.encode())
            for path, file, text in drafts
            if file is None or text != decode(file.content).text
        )


@operation(
    Effect.CHANGE,
    "Second step of ingesting a note or a document of the vault. Each take-away's quote is found in the source and "
    "cited by block or PDF page, and the notes are written in one commit. A take-away whose quote is not there is left "
    "out and listed in notFound. Repeating makes no duplicates.",
    "documents",
    idempotent=True,
)
def ingest_deep(context: Context, vault: Vault, arguments: IngestDeep) -> Ingested:
    if arguments.mode != "source-only" and not arguments.takeaways:
        raise Invalid(f"The mode {arguments.mode} needs take-aways.", "Give some, or use source-only.")
    file, quotes = vault_file(vault, arguments.path), [each.quote for each in arguments.takeaways]
    document = None if is_note(file.path) else document_in(context, vault, file)
    if document and document.picture:
        raise Invalid("An image has no text to cite.", "Describe it in a note, and ingest that.")
    pages = _pages(document, quotes) if document and document.kind == "pdf" else None
    vault.index.refresh()
    with vault.writing() as writing:
        current = writing.read(file.path)
        if current is None or current.hash != file.hash:
            raise _stale(writing, file.path, current, arguments)
        folder = writing.folder("sources") if arguments.folder is None else vault_folder(arguments.folder)
        notes = _Notes(context, writing, folder)
        if document is None:
            as_text(vault, file)
            notes.open(file)
        source = _source_note(notes, file, document, arguments.mode) if document else file.path
        if pages is None:
            notes.texts[source], blocks = anchor_quotes(notes.texts[source], quotes)
        anchors, target = (pages, file.path) if pages is not None else ([b and f"^{b}" for b in blocks], source)
        found = [(each, anchor) for each, anchor in zip(arguments.takeaways, anchors, strict=True) if anchor]
        links = [citations.link_to(target, anchor, _MARK) for _, anchor in found]
        points = [
            _Point(each.title, citations.cited(each.title, each.text, link), anchor)
            for (each, anchor), link in zip(found, links, strict=True)
        ]
        places = _write(notes, file.path, source, points, arguments.mode)
        changes = notes.changes() if found or not quotes else ()
        # A repeat comes with the hash from before the block ids were added, and changes nothing.
        if arguments.base_hash != file.hash and (changes or not found or not arguments.base_hash):
            raise _stale(writing, file.path, current, arguments)
        changeset = ChangeSet(changes, "ingest_deep", f"ingest {file.path}", {"mode": arguments.mode})
        commit = writing.commit(changeset).commit if changes else None
    if found or not quotes:
        log_decision(context, vault, file.path, "ingest")
    written = {change.path: change.content or b"" for change in changes}
    return Ingested(
        commit=commit,
        hash=content_hash(written[file.path]) if file.path in written else file.hash,
        source=source if found or not quotes else file.path,
        written=list(written),
        takeaways=[
            Cited(title=point.title, citation=link, note=place)
            for point, link, place in zip(points, links, places, strict=True)
        ],
        not_found=[
            Missed(title=each.title, quote=each.quote)
            for each, anchor in zip(arguments.takeaways, anchors, strict=True)
            if not anchor
        ],
    )


def _first_target(connection: sqlite3.Connection, path: str, text: str) -> str | None:
    return next((Resolver(connection)(path, link.target, link.kind) for link in scan(text).links), None)


def _pages(document: Document, quotes: list[str]) -> list[str | None]:
    passages = Passages([part.text for part in document.parts])
    return [None if (found := passages.find(quote)) is None else f"page={found + 1}" for quote in quotes]


def _stale(writing: Writing, path: str, current: File | None, arguments: IngestDeep) -> Conflict:
    cause = "it has changed since that baseHash was read." if arguments.base_hash else "no baseHash was given."
    return writing.conflict(path, current, cause, "Read it, and pass its hash as baseHash.")


def _stem(path: str) -> str:
    return name_of(path).rpartition(".")[0]


def _source_note(notes: _Notes, file: File, document: Document, mode: Mode) -> str:
    """A PDF is cited by page, so its note only shows it. Any other document is cited in a note that holds its text."""
    is_pdf = document.kind == "pdf"
    for path in notes.derived(file.path, "source"):
        if is_pdf or notes.property(path, "source_hash") == file.hash:
            return path
    link, title = citations.link_to(file.path), one_line(_stem(file.path), 200) or "Source"
    body = f"!{link}" if is_pdf else f"From {link}.\n\n{citations.as_prose(''.join(document.sections()))}"
    more = {"source_path": file.path, "source_hash": file.hash, "ingest_mode": mode}
    return notes.create(title, "source", file.path, title, body, **more)


def _write(notes: _Notes, origin: str, source: str, points: list[_Point], mode: Mode) -> list[str | None]:
    """Add what is not there yet, and return each point's note. Nothing that is there is replaced."""
    if mode == "source-only" or not points:
        return [None] * len(points)
    stem, role = one_line(_stem(origin), 180), "summary" if mode == "source-plus-summary" else "bibliography"
    hub = next(iter(notes.derived(origin, role)), None)
    if hub is None:
        opening = f"Source: {citations.link_to(source, label=stem)}"
        name = f"{citations.file_stem(stem)[:80]} - {role.title()}"
        hub = notes.create(name, role, origin, f"{stem}: {role}", opening, source_path=origin)
    if role == "summary":
        for point in points:
            if not _is_summarised(notes.texts[hub], point):
                notes.texts[hub] = _extended(notes.texts[hub], hub, f"## {point.title}\n\n{point.text}")
        return [hub] * len(points)
    zettels, places = notes.derived(hub, "zettel"), list[str | None]()
    for point in points:
        same = (path for path in zettels if fold(notes.property(path, "title")) == fold(point.title))
        place = next((path for path in same if _cites(notes.texts[path], point.anchor)), None)
        if place is None:
            zettels.append(place := notes.create(point.title, "zettel", hub, point.title, point.text))
            listed = notes.texts[hub].rstrip().splitlines()[-1].startswith("- ")
            entry = f"- {citations.link_to(place, label=point.title)}"
            notes.texts[hub] = _extended(notes.texts[hub], hub, entry, tight=listed)
        places.append(place)
    return places


def _extended(note: str, path: str, addition: str, *, tight: bool = False) -> str:
    longer = citations.appended(note, addition, tight=tight)
    if not any(link.start >= len(note) for link in scan(longer).links):
        raise Invalid(f"{quoted(path)} ends in a code block that is never closed.", "Close it.")
    return longer


def _is_summarised(note: str, point: _Point) -> bool:
    title = "".join(heading.text for heading in scan(f"## {point.title}").headings)
    starts = [section.start for section in sections(note) if fold(section.trail[-1]) == fold(title)]
    if not starts:
        return False
    # A take-away's own text may hold headings, so it ends not with its section but with the next citation.
    cited = [link for link in scan(note).links if _MARK in note[link.start : link.end]]
    own = (next((link.anchor for link in cited if link.start >= start), None) for start in starts)
    return point.anchor in own or f"## {point.title}\n\n{point.text}" in with_line_ends(note, "\n")


def _cites(text: str, anchor: str) -> bool:
    return any(link.anchor == anchor for link in scan(text).links)
