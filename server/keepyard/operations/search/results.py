"""What a search returns."""

from typing import Any, Literal

from pydantic import Field

from keepyard.operations.common.shapes import Page, Result, optional

Engine = Literal["embedded", "meilisearch"]
Key = tuple[str, str]
"""A vault's full name, and a path."""


class Neighbour(Result):
    """A note one link away from a hit, in the same vault."""

    path: str
    title: str
    link: Literal["outgoing", "incoming", "both"] = Field(description="Outgoing: the hit links to this note.")


class Line(Result):
    line: int = Field(description="Counting from 1, as read_note does.")
    text: str


class Hit(Result):
    path: str
    title: str
    score: float
    snippet: str = Field(description="The best passage, as plain text.")
    heading: str | None = optional("The heading, or a document's page, that the passage is under.")
    vault: str
    neighbours: list[Neighbour] | None = optional()
    superseded_by: str | None = optional("The note that replaced it.")
    expired: bool | None = optional()
    lines: list[Line] | None = optional("For an exact or regex search, the first lines that match.")
    line_count: int | None = optional("How many match, if not all are listed.")


class Count(Result):
    value: str
    count: int


class Facets(Result):
    """The commonest values among all the matches, not only this page's."""

    tags: list[Count]
    folders: list[Count] = Field(description="The folders directly below the one searched.")
    vaults: list[Count]


class Hits(Page[Hit]):
    engine: Engine
    semantic: bool = Field(False, description="Whether meaning, as well as keywords, took part.")
    facets: Facets | None = optional()
    warnings: list[str] | None = optional("Such as for a filter on a property that no note has.")
    stems: list[str] = Field([], exclude=True)
    """What the query's words were taken for, for a page to highlight."""

    def part_from(self, vault: str) -> dict[str, Any]:
        is_spanning = self.facets and any(each.value != vault for each in self.facets.vaults)
        # A warning may name another vault's property.
        return super().part_from(vault) | {"warnings": None} | ({"facets": None} if is_spanning else {})
