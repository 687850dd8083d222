"""A note as HTML: its embeds transcluded, and nothing loaded from elsewhere unasked."""

import re
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

import pyromark
from markupsafe import Markup

from keepyard.errors import KeepyardError
from keepyard.extensions import ExtensionPoint
from keepyard.formats.labels import is_capture
from keepyard.formats.markdown import Link, wikilinks_in
from keepyard.formats.note import Note
from keepyard.formats.sections import anchored
from keepyard.formats.source import MARKER, RENDERED_BOX, RENDERING, Formula, Source, prepare
from keepyard.formats.text import decode
from keepyard.paths import fold, is_note, stem_of
from keepyard.vault.handle import Vault
from keepyard.web.assets import has_bundle
from keepyard.web.rendering.blocks import as_callout, highlight
from keepyard.web.rendering.links import (
    Links,
    alt_and_size,
    anchor_id,
    external,
    host_of,
    is_elsewhere,
    label_of,
    markdown_link,
    media_kind,
    picture,
)
from keepyard.web.rendering.nodes import Node, TooDeep, node, sanitised

FILE_VIEWS = ExtensionPoint[tuple[str, Callable[["Renderer", str, str, str], Node]]]()
"""A file ending, and what shows such a file, given its path, the part that a link names, and the embedding note."""
BLOCK_VIEWS = ExtensionPoint[tuple[str, Callable[["Renderer", str, str], Node]]]()
"""A code block's language, and what shows such a block, given its text and its note's path."""
_MAX_CHARACTERS = 1 << 20
_MAX_EMBEDS, _MAX_EMBED_DEPTH = 100, 4
_LABEL_PARTS = 10
_VIEW_DEPTH = 8
"""How many elements a file's view may put around the text in it."""
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_WEB_ADDRESS = r"https?://[^\s<>\"\ue000]*[^\s<>\"\ue000.,;:!?)\]']"


@dataclass(slots=True)
class Renderer:
    """Renders the notes of one page, within one budget for what they embed."""

    vault: Vault
    remote_images: bool = False
    outline: list[dict[str, Any]] = field(default_factory=list)
    withheld_images: int = 0
    embeds: int = 0
    characters: int = 0
    page_of: str | None = None
    """The file whose own page this is, if it is not a note."""
    assets: set[str] = field(default_factory=set)
    """The style sheets and scripts that the page needs for what has been rendered."""
    spans_vault: bool = False
    """Whether what has been rendered can change with files that it does not link to."""
    undrawn: set[str] = field(default_factory=set)
    started: float = field(default_factory=time.monotonic)
    embedder: "_Pass | None" = None
    """The text that embeds the file whose view is being made."""

    def file_view(self, path: str, part: str, embedder: str) -> Node | None:
        """None if nothing can show this kind of file."""
        views = self.vault.storage.wiring[FILE_VIEWS]
        show = next((show for ending, show in views if path.lower().endswith(ending)), None)
        return show(self, path, part, embedder) if show else None

    def fragment(self, path: str, markdown: str) -> Node:
        """Markdown that is shown within the note at `path`, and adds nothing to its outline."""
        deepest = ((path, ""),) * (_MAX_EMBED_DEPTH + 1)
        return _Pass(self, path, deepest, markdown).run()

    def card_text(self, path: str, markdown: str) -> list[Node | str]:
        """Markdown that the file at `path` holds, with its embeds. For that file's view."""
        return self._card(path, markdown).run().children

    def card_file(self, path: str, link: Link) -> Node:
        """A file that the file at `path` embeds. For the latter's view."""
        return self._card(path, "").wikilink(link)

    def _card(self, path: str, text: str) -> "_Pass":
        trail, depth = (self.embedder.trail, self.embedder.depth) if self.embedder else (((path, ""),), 0)
        return _Pass(self, path, (*trail, (path, "")), text, depth + _VIEW_DEPTH)

    def drawn(self, element: Node, kind: str, *assets: str) -> Node:
        """An element that a bundled script draws. Without the bundle, the first of its kind says what is missing."""
        self.assets.add("views.css")
        if has_bundle(self.vault.storage.wiring):
            self.assets.update(assets)
        elif kind not in self.undrawn:
            self.undrawn.add(kind)
            missing = f"{kind} are not drawn, because this server was installed incompletely. Tell its operator."
            element.children.append(node("span", "problem", missing))
        return element

    def inline(self, path: str, text: str) -> list[Node | str]:
        """Plain text, with its wikilinks and web addresses as links."""
        return _Pass(self, path, ((path, ""),), "").property_text(text)

    def remote_image(self, address: str, alt: str, size: str) -> Node:
        if self.remote_images:
            return picture(address, alt or "Image", size)
        self.withheld_images += 1
        return node("span", "withheld", f"{alt or 'Image'} (from {host_of(address)})")

    def body(self, path: str, text: str, title: str | None = None, *, tickable_from: int | None = None) -> Markup:
        """`text` is markdown without frontmatter. A first heading that repeats `title` is left out.

        With `tickable_from`, which is where `text` starts in its note, its own checkboxes can be ticked.
        """
        tree = _Pass(self, path, ((path, ""),), text).run(tickable_from)
        first = next(tree.elements(), None)
        if first and first.tag == "h1" and first.text.strip() == title:
            first.tag, first.children = "span", []
            del self.outline[0]
        return Markup(tree.inner_html())

    def value(self, path: str, text: str) -> Markup:
        """One property's text, with its links."""
        return Markup(node("span", "", *_Pass(self, path, ((path, ""),), "").property_text(text)).inner_html())

    def properties(self, path: str, note: Note) -> list[tuple[str, Markup]]:
        inline = _Pass(self, path, ((path, ""),), "")
        shown = []
        for key, value in note.frontmatter.properties.items():
            items = [item for item in (value if isinstance(value, list) else [value]) if item]
            if key.lower() in ("tags", "tag"):
                words = (word.lstrip("#") for item in items for word in re.split(r"[,\s]+", _flat(item)) if word)
                values = [inline.links.tag(word) for word in words]
            else:
                values = [node("span", "", *inline.property_text(_flat(item))) for item in items]
            if values and not is_said_elsewhere(path, note, key):
                shown.append((key, Markup(node("span", "", *values).inner_html())))
        return shown


def is_said_elsewhere(path: str, note: Note, key: str) -> bool:
    """Whether a property only repeats the page's heading, or is Keepyard's own record of a capture or a source."""
    said = key.lower(), _flat(note.frontmatter.properties[key])
    if is_capture(path) and (key == "created" or said in (("id", stem_of(path)), ("type", "capture"))):
        return True
    return said == ("title", note.title) or key == "source_hash"


def _flat(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_flat(item)}" for key, item in value.items())
    return ", ".join(map(_flat, value)) if isinstance(value, list) else str(value)


class _Pass:
    """One note's text. `trail` holds it and the parts that it is embedded in."""

    def __init__(
        self, renderer: Renderer, path: str, trail: tuple[tuple[str, str], ...], text: str, depth: int = 0
    ) -> None:
        self.renderer, self.path, self.trail, self.text = renderer, path, trail, text
        self.depth = depth
        """How many elements enclose the one being filled, those of the notes that embed this one included."""
        self.links = Links(renderer.vault, path)
        self.source = Source("", [], [])
        self.inline = re.compile(f"(?P<address>{_WEB_ADDRESS})")
        self.ids: set[str] = set()
        self.boxes: dict[str, int] = {}
        """The offsets in the note of the checkboxes that can be ticked, by a title that no note can guess."""

    def run(self, tickable_from: int | None = None) -> Node:
        self.renderer.characters += len(self.text)
        try:
            if len(self.text) > _MAX_CHARACTERS:
                raise TooDeep
            self.source = prepare(self.text, boxes=tickable_from is not None)
            html = pyromark.html(self.source.markdown, options=RENDERING)
            tree = sanitised(self._with_box_titles(html, tickable_from or 0), self.depth)
        except TooDeep:
            notice = node(
                "p", "notice warn", "This is too large or too deeply nested to format, so here is its source."
            )
            return node("div", "", notice, node("pre", "plain", self.text))
        tags = "|".join(map(re.escape, sorted(set(self.source.tags), key=len, reverse=True)[:500])) or "(?!)"
        self.inline = re.compile(f"{MARKER.pattern}|{self.inline.pattern}|(?<!\\S)#(?P<tag>{tags})(?![\\w/-])")
        self.links.resolve([each for each in self.source.marked if isinstance(each, Link)])
        self._fill(tree, in_link=False)
        return tree

    def _with_box_titles(self, html: str, start: int) -> str:
        """The sanitiser may drop or reorder boxes, so each takes its offset through it."""
        if not self.source.boxes or len(parts := RENDERED_BOX.split(html)) != len(self.source.boxes) + 1:
            return html
        secret = secrets.token_hex(8)
        self.boxes = {f"{secret}{offset}": start + offset for offset in self.source.boxes if offset is not None}
        titled = (
            f'<input type="checkbox" title="{secret}{offset}"{rest}'
            if offset is not None
            else f"{RENDERED_BOX.pattern}{rest}"
            for offset, rest in zip(self.source.boxes, parts[1:], strict=True)
        )
        return parts[0] + "".join(titled)

    def _checkbox(self, element: Node, beside: list[Node | str]) -> Node:
        own = takewhile(lambda part: isinstance(part, str) or part.tag not in ("ul", "ol"), beside)
        text = MARKER.sub(lambda found: label_of(self._marked(found[1])), Node("span", {}, list(own)).text)
        label = " ".join(text.split())[:80] or "Task"
        checked = {"checked": ""} if "checked" in element.attributes else {}
        if (offset := self.boxes.get(element.attributes.get("title", ""))) is None:
            return node("input", type="checkbox", disabled="", aria_label=label, **checked)
        self.renderer.assets.add("ticking.js")
        return node("input", type="checkbox", aria_label=label, autocomplete="off", data_offset=str(offset), **checked)

    def property_text(self, text: str) -> list[Node | str]:
        parts: list[Node | str] = []
        position = 0
        for link in wikilinks_in(text):
            parts += [*self._words(text[position : link.start]), self.links.to(link, [label_of(link)])]
            position = link.end
        return [*parts, *self._words(text[position:])]

    def _fill(self, parent: Node, *, in_link: bool) -> None:
        children: list[Node | str] = []
        self.depth += 1
        for place, child in enumerate(parent.children):
            if isinstance(child, Node):
                children.append(self._element(child, parent, place, in_link))
            elif in_link:
                children.append(MARKER.sub(lambda found: label_of(self._marked(found[1])), child))
            else:
                # Obsidian shows a single line end as a break.
                lines = _lines(parent, place, child) if parent.tag in ("p", "li") else [child]
                children += [
                    part for number, line in enumerate(lines) for part in [node("br")][:number] + self._words(line)
                ]
        self.depth -= 1
        parent.children = children
        if parent.tag == "p" and any(
            each.attributes.get("class", "").startswith("embed") for each in parent.elements()
        ):
            parent.tag, parent.attributes["class"] = "div", "paragraph"

    def _element(self, element: Node, parent: Node, place: int, in_link: bool) -> Node:
        if element.tag == "pre":
            element.attributes["tabindex"] = "0"
            # Raw HTML can put links, images and inputs in here too.
            self._fill(element, in_link=True)
            for code in element.elements():
                if shown := self._block_view(code):
                    return shown
                highlight(code)
            return element
        if element.tag == "input":
            return self._checkbox(element, parent.children[place : place + _LABEL_PARTS])
        if element.tag == "img":
            return self._image(element, in_link)
        element = as_callout(element) if element.tag == "blockquote" else element
        self._fill(element, in_link=in_link or element.tag in ("a", "code"))
        if element.tag == "a" and parent.attributes.get("class") == "footnote-reference":
            return node("a", "", *element.children, href=f"#fn-{element.attributes.get('href', '')[1:]}")
        if element.tag == "a":
            return self.links.anchor(element)
        if element.tag in _HEADINGS and len(self.trail) == 1:
            element.attributes["id"] = self._unique(anchor_id(element.text))
            entry = {"level": int(element.tag[1]), "text": element.text, "id": element.attributes["id"]}
            self.renderer.outline.append(entry)
        return node("div", "table", element, tabindex="0") if element.tag == "table" else element

    def _block_view(self, code: Node) -> Node | None:
        language, views = code.attributes.get("class", "").removeprefix("language-"), self.links.vault.storage.wiring
        show = dict(views[BLOCK_VIEWS]).get(language.lower())
        return show(self.renderer, code.text, self.path) if show and len(self.trail) <= _MAX_EMBED_DEPTH else None

    def _words(self, text: str) -> list[Node | str]:
        parts: list[Node | str] = []
        position = 0
        for found in self.inline.finditer(text):
            parts.append(text[position : found.start()])
            position = found.end()
            if found["address"]:
                parts.append(external(found["address"], [found["address"]]))
            elif found["tag"]:
                parts.append(self.links.tag(found["tag"]))
            elif isinstance(marked := self._marked(found[1]), Link):
                parts.append(self.wikilink(marked))
            elif isinstance(marked, Formula):
                parts.append(self._formula(marked))
            elif marked and len(self.trail) == 1:
                parts.append(node("span", "block", id=self._unique(anchor_id(f"^{marked}"))))
        return [*parts, text[position:]]

    def _formula(self, formula: Formula) -> Node:
        source = node("code", "", formula.tex)
        element = node("tex-math", "display", source, tabindex="0") if formula.display else node("tex-math", "", source)
        return self.renderer.drawn(element, "Formulas", "maths.js", "vendor/maths.css")

    def _marked(self, number: str) -> Link | Formula | str:
        # A character reference can spell a marker that we did not place.
        known = len(number) < 9 and int(number) < len(self.source.marked)
        return self.source.marked[int(number)] if known else ""

    def _unique(self, wanted: str) -> str:
        chosen = f"{wanted}-{len(self.ids)}" if wanted in self.ids else wanted
        self.ids.add(chosen)
        return chosen

    def wikilink(self, link: Link) -> Node:
        target = self.links.target(link)
        if link.embed and target is None and _is_attachment(link.target):
            return node("span", "withheld", f"Missing file: {link.target}")
        embedded = self._embed(link, target) if link.embed and target else None
        return embedded or self.links.to(link, [label_of(link)])

    def _image(self, element: Node, in_link: bool) -> Node:
        address, alt = element.attributes.get("src", "").strip(), MARKER.sub("", element.attributes.get("alt", ""))
        alt, size = alt_and_size(alt)
        size = element.attributes.get("width") or size
        if not is_elsewhere(address):
            link = markdown_link(address)
            target = self.links.target(link) if link.target else None
            if target and media_kind(target) == "image":
                return self.links.image(target, alt, size)
            embedded = self._embed(link, target) if target and not in_link else None
            return embedded or node("span", "withheld", f"Missing image: {alt or link.target}")
        return self.renderer.remote_image(address, alt, size)

    def _embed(self, link: Link, target: str) -> Node | None:
        """None where a plain link is all that can be shown."""
        if shown := self.links.media(link, target):
            if shown.tag != "img":
                self.renderer.assets |= {"views.css", "players.js"}
            return shown
        renderer = self.renderer
        step, renderer.embeds = (target, fold(link.anchor)), renderer.embeds + 1
        spent = renderer.embeds > _MAX_EMBEDS or renderer.characters > _MAX_CHARACTERS
        if step in self.trail or len(self.trail) > _MAX_EMBED_DEPTH or spent:
            return None
        if not is_note(target):
            outer, renderer.embedder = renderer.embedder, self
            shown = renderer.file_view(target, link.anchor, self.path)
            renderer.embedder = outer
            return shown and node("div", "embed view", shown)
        try:
            file = renderer.vault.read_at(renderer.vault.head(), target)
        except KeepyardError:
            return None
        if file is None or file.size > _MAX_CHARACTERS:
            return None
        renderer.characters += file.size // 4
        text = anchored(decode(file.content).text, link.anchor)
        title = node("div", "embed-title", self.links.to(link, [label_of(link) or stem_of(target)]))
        if text is None:
            return node("div", "embed", title, node("p", "muted", f"That note has no “{link.anchor}”."))
        return node(
            "div", "embed", title, *_Pass(renderer, target, (*self.trail, step), text, self.depth + 1).run().children
        )


def _is_attachment(name: str) -> bool:
    """Whether it is surely not a note, for a reader to create. A note's name can have any ending, as Node.js does."""
    return bool(media_kind(name)) or name.lower().endswith((".pdf", ".canvas", ".base"))


def _lines(parent: Node, place: int, text: str) -> list[str]:
    before = parent.children[place - 1] if place else None
    after = parent.children[place + 1] if place + 1 < len(parent.children) else None
    if before is None or (isinstance(before, Node) and before.tag in ("br", "input", "p", "ul", "ol")):
        text = text.lstrip("\n")
    if after is None or (isinstance(after, Node) and after.tag in ("p", "ul", "ol", "pre", "blockquote", "table")):
        text = text.rstrip("\n")
    return text.split("\n")
