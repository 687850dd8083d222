"""What a note says about itself: title, aliases, tags and links."""

import re
from dataclasses import dataclass
from typing import Any

from keepyard.formats.frontmatter import Frontmatter, read_frontmatter, texts_in
from keepyard.formats.markdown import Link, Markdown, clean_tag, scan, wikilinks_in
from keepyard.formats.safe_yaml import DEFAULT_LIMITS, YamlLimits
from keepyard.paths import fold, stem_of

_LINK_IN_TITLE = re.compile(r"!?\[\[(?:[^\[\]|]*\|)?([^\[\]|]*)\]\]")


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    frontmatter: Frontmatter
    markdown: Markdown
    title: str
    aliases: list[str]
    tags: list[str]
    """Folded, without repeats."""
    property_links: list[Link]
    """Their offsets count within the property's value, not the note."""

    @property
    def body(self) -> str:
        return self.text[self.frontmatter.body :]

    @property
    def links(self) -> list[Link]:
        return self.property_links + self.markdown.links


def parse_note(path: str, text: str, limits: YamlLimits = DEFAULT_LIMITS) -> Note:
    """Never fails, whatever the text."""
    frontmatter = read_frontmatter(text, limits)
    markdown = scan(text, frontmatter.body)
    declared = frontmatter.get("title")
    headings = (_LINK_IN_TITLE.sub(r"\1", heading.text) for heading in markdown.headings if heading.level == 1)
    titles = [declared if isinstance(declared, str) else "", next(headings, ""), stem_of(path)]
    title = next((" ".join(words) for title in titles if (words := title.split())), "")
    listed = (word for item in _items(frontmatter.get("tags", "tag")) for word in re.split(r"[,\s]+", item))
    tags = [tag for word in listed if (tag := clean_tag(word))] + markdown.tags
    links = [link for value in texts_in(frontmatter.properties) for link in links_in_value(value)]
    aliases = _items(frontmatter.get("aliases", "alias"))
    return Note(text, frontmatter, markdown, title, aliases, list(dict.fromkeys(map(fold, tags))), links)


def links_in_value(value: str) -> list[Link]:
    return scan(value).links if "](" in value else wikilinks_in(value)


def _items(value: Any) -> list[str]:
    """A property that may be a list or one text with commas."""
    parts = value.split(",") if isinstance(value, str) else texts_in(value)
    return [item for part in parts if (item := part.strip()) and item not in ("null", "~")]
