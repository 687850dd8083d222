"""Links as people read them: backlinks in their sentences, and the graph."""

import sqlite3
from contextlib import suppress

from pydantic import Field

from keepyard.errors import TooLarge
from keepyard.formats.frontmatter import texts_in
from keepyard.formats.labels import note_label
from keepyard.formats.markdown import Link
from keepyard.formats.note import Note, parse_note
from keepyard.index import browse, links
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault, Page, Result, page_of
from keepyard.operations.notes.naming import meant
from keepyard.operations.notes.text_files import as_text
from keepyard.paths import is_under
from keepyard.vault.handle import Vault

_AROUND = 90
_EXCERPTS = 2


class ListMentions(InVault):
    path: str
    limit: int = Field(20, ge=1, le=200)
    cursor: str | None = None


class Excerpt(Result):
    before: str
    link: str
    after: str


class Mention(Result):
    path: str
    title: str
    excerpts: list[Excerpt]


class GetGraph(InVault):
    around: str | None = Field(None, description="A note. Without it, the whole vault.")
    depth: int = Field(1, ge=1, le=3)


class GraphNode(Result):
    path: str
    title: str
    memory: bool


class Graph(Result):
    nodes: list[GraphNode]
    links: list[tuple[int, int]] = Field(description="Pairs of places in `nodes`: from, to.")


@operation(Effect.READ, "List the notes that link to a file, each with the words around its links.")
def list_mentions(context: Context, vault: Vault, arguments: ListMentions) -> Page[Mention]:
    target, head = meant(vault, arguments.path).path, vault.head()
    page = page_of(vault.index.ask(links.backlinks, target), arguments.cursor, arguments.limit)
    mentions = []
    for source in page.items:
        with suppress(TooLarge):
            if file := vault.read_at(head, source):
                note = parse_note(source, as_text(vault, file).text)
                ends = vault.index.ask(browse.targets, source, [(link.target, link.kind) for link in note.links])
                ours = [link for link, end in zip(note.links, ends, strict=True) if end == target][:_EXCERPTS]
                mentions.append(
                    Mention(
                        path=source,
                        title=note_label(source, note) or note.title,
                        excerpts=[_excerpt(note, each) for each in ours],
                    )
                )
    return Page(items=mentions, total=page.total, cursor=page.cursor)


def _excerpt(note: Note, link: Link) -> Excerpt:
    shown = link.label or link.target
    if any(link is other for other in note.property_links):
        holding = (
            key for key, value in note.frontmatter.properties.items() if link.target in " ".join(texts_in(value))
        )
        return Excerpt(before=f"{next(holding, 'property')}: ", link=shown, after="")
    before = note.text[max(0, link.start - _AROUND) : link.start].rpartition("\n")[2]
    after = note.text[link.end : link.end + _AROUND].partition("\n")[0]
    return Excerpt(
        before="…" + before.partition(" ")[2] if len(before) == _AROUND else before.lstrip("-*>#| \t"),
        link=shown,
        after=after.rpartition(" ")[0] + "…" if len(after) == _AROUND else after.rstrip(),
    )


@operation(Effect.READ, "The notes and the links between them: the whole vault, or the neighbourhood of one note.")
def get_graph(context: Context, vault: Vault, arguments: GetGraph) -> Graph:
    if arguments.around:
        titles, edges = vault.index.ask(_neighbourhood, meant(vault, arguments.around).path, arguments.depth)
    else:
        titles, edges = vault.index.ask(lambda connection: (browse.all_titles(connection), browse.edges(connection)))
    places = {path: place for place, path in enumerate(titles)}
    return Graph(
        nodes=[GraphNode(path=path, title=title, memory=is_under(path, "memory")) for path, title in titles.items()],
        links=sorted((places[start], places[end]) for start, end in edges if start in places and end in places),
    )


def _neighbourhood(
    connection: sqlite3.Connection, centre: str, depth: int
) -> tuple[dict[str, str], set[tuple[str, str]]]:
    seen, frontier = {centre}, {centre}
    edges: set[tuple[str, str]] = set()
    for _ in range(depth):
        for path in frontier:
            edges |= browse.edges(connection, path) | {(source, path) for source in links.backlinks(connection, path)}
        frontier = {path for edge in edges for path in edge} - seen
        seen |= frontier
    for path in frontier:
        edges |= browse.edges(connection, path)
    return browse.titles(connection, sorted(seen)), edges
