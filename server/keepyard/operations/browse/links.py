"""Links as people read them: backlinks in their sentences, and the graph."""

import sqlite3

from pydantic import Field

from keepyard.index import browse, links
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault, Page, Result, page_of
from keepyard.operations.notes.naming import meant
from keepyard.paths import is_under
from keepyard.vault.handle import Vault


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
    target = meant(vault, arguments.path).path

    def listed(connection: sqlite3.Connection) -> Page[Mention]:
        sources = links.leading_to(connection, target)
        page = page_of(list(sources), arguments.cursor, arguments.limit)
        mentions = [
            Mention(path=path, title=title, excerpts=_excerpts(connection, path, sources[path]))
            for path, title in browse.titles(connection, page.items).items()
        ]
        return Page(items=mentions, total=page.total, cursor=page.cursor)

    return vault.index.ask(listed)


def _excerpts(connection: sqlite3.Connection, source: str, written: list[tuple[str, str]]) -> list[Excerpt]:
    found = links.mentions(connection, source, written)
    return [Excerpt(before=each.before, link=each.link, after=each.after) for each in found]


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
