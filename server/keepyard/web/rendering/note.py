"""A note as HTML: its links resolved, its embeds transcluded, and nothing loaded from elsewhere unasked."""

import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote, urlsplit

import pyromark
from markupsafe import Markup

from keepyard.errors import KeepyardError
from keepyard.formats.markdown import OPTIONS, Link, wikilinks_in
from keepyard.formats.media import media_type
from keepyard.formats.note import Note
from keepyard.formats.sections import anchored
from keepyard.formats.text import decode
from keepyard.index import browse
from keepyard.paths import fold, is_note, name_of, stem_of
from keepyard.vault.handle import Vault
from keepyard.web.html import file_url, url
from keepyard.web.rendering.blocks import as_callout, highlight
from keepyard.web.rendering.nodes import Node, TooDeep, node, sanitised
from keepyard.web.rendering.source import MARKER, Source, prepare

_MAX_CHARACTERS = 1 << 20
_MAX_EMBEDS, _MAX_EMBED_DEPTH = 100, 4
_HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_WEB_ADDRESS = r"https?://[^\s<>\"\ue000]*[^\s<>\"\ue000.,;:!?)\]']"
_ELSEWHERE = re.compile(r"[a-z][a-z0-9+.-]*:|[/\\]{2}", re.I)
_SIZE = re.compile(r"([0-9]{1,4})(?:x[0-9]{1,4})?")


def anchor_id(anchor: str) -> str:
    """The id of a heading or, for `^name`, a block. The prefix keeps a note from taking an id of the app's."""
    if anchor.startswith("^"):
        return f"b-{anchor[1:].lower()}"
    return "h-" + "-".join(re.findall(r"\w+", fold(anchor)))


def media_kind(path: str) -> str | None:
    """`image`, `audio` or `video`, for a file that a browser can show or play."""
    kind = media_type(path).partition("/")[0]
    return kind if kind in ("image", "audio", "video") else None


@dataclass(slots=True)
class Renderer:
    """Renders the notes of one page, within one budget for what they embed."""

    vault: Vault
    remote_images: bool = False
    outline: list[dict[str, Any]] = field(default_factory=list)
    withheld_images: int = 0
    embeds: int = 0
    characters: int = 0
    _resolved: dict[tuple[str, str, str], str | None] = field(default_factory=dict)

    def body(self, path: str, text: str, title: str | None = None) -> Markup:
        """`text` is markdown without frontmatter. A first heading that repeats `title` is left out."""
        tree = _Pass(self, path, ((path, ""),), text).run()
        first = next(tree.elements(), None)
        if first and first.tag == "h1" and first.text.strip() == title:
            first.tag, first.children = "span", []
            del self.outline[0]
        return Markup(tree.inner_html())

    def properties(self, path: str, note: Note) -> list[tuple[str, Markup]]:
        inline = _Pass(self, path, ((path, ""),), "")
        shown = []
        for key, value in note.frontmatter.properties.items():
            items = [item for item in (value if isinstance(value, list) else [value]) if item]
            if key.lower() in ("tags", "tag"):
                words = (word.lstrip("#") for item in items for word in re.split(r"[,\s]+", _flat(item)) if word)
                values = [inline.tag(word) for word in words]
            else:
                values = [node("span", "", *inline.property_text(_flat(item))) for item in items]
            if values and (key.lower(), _flat(value)) != ("title", note.title):
                shown.append((key, Markup(node("span", "", *values).inner_html())))
        return shown

    def resolve(self, source: str, links: list[tuple[str, str]]) -> list[str | None]:
        if unknown := [link for link in dict.fromkeys(links) if (source, *link) not in self._resolved]:
            ends = self.vault.index.ask(browse.targets, source, unknown)
            self._resolved |= {(source, *link): end for link, end in zip(unknown, ends, strict=True)}
        return [self._resolved[source, *link] for link in links]


def _flat(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key}: {_flat(item)}" for key, item in value.items())
    return ", ".join(map(_flat, value)) if isinstance(value, list) else str(value)


class _Pass:
    """One note's text. `trail` holds it and the parts that it is embedded in."""

    def __init__(self, renderer: Renderer, path: str, trail: tuple[tuple[str, str], ...], text: str) -> None:
        self.renderer, self.path, self.trail, self.text = renderer, path, trail, text
        self.vault_name = renderer.vault.record.full_name
        self.source = Source("", [], [])
        self.inline = re.compile(f"(?P<address>{_WEB_ADDRESS})")
        self.ids: set[str] = set()

    def run(self) -> Node:
        self.renderer.characters += len(self.text)
        try:
            if len(self.text) > _MAX_CHARACTERS:
                raise TooDeep
            self.source = prepare(self.text)
            tree = sanitised(pyromark.html(self.source.markdown, options=OPTIONS))
        except TooDeep:
            notice = node(
                "p", "notice warn", "This is too large or too deeply nested to format, so here is its source."
            )
            return node("div", "", notice, node("pre", "plain", self.text))
        tags = "|".join(map(re.escape, sorted(set(self.source.tags), key=len, reverse=True)[:500])) or "(?!)"
        self.inline = re.compile(f"{MARKER.pattern}|{self.inline.pattern}|(?<!\\S)#(?P<tag>{tags})(?![\\w/-])")
        self.renderer.resolve(
            self.path, [(each.target, "wiki") for each in self.source.marked if isinstance(each, Link)]
        )
        self._fill(tree, in_link=False)
        return tree

    def tag(self, name: str) -> Node:
        return node("a", "tag", f"#{name}", href=url("v", self.vault_name, "tags", tag=fold(name)))

    def property_text(self, text: str) -> list[Node | str]:
        parts: list[Node | str] = []
        position = 0
        for link in wikilinks_in(text):
            parts += [*self._words(text[position : link.start]), self._link(link, self._target(link), [_label(link)])]
            position = link.end
        return [*parts, *self._words(text[position:])]

    def _fill(self, parent: Node, *, in_link: bool) -> None:
        children: list[Node | str] = []
        for place, child in enumerate(parent.children):
            if isinstance(child, Node):
                children.append(self._element(child, parent, in_link))
            elif in_link:
                children.append(MARKER.sub(lambda found: _label(self._marked(found[1])), child))
            else:
                # Obsidian shows a single line end as a break.
                lines = _lines(parent, place, child) if parent.tag in ("p", "li") else [child]
                children += [
                    part for number, line in enumerate(lines) for part in [node("br")][:number] + self._words(line)
                ]
        parent.children = children
        if parent.tag == "p" and any(each.attributes.get("class") == "embed" for each in parent.elements()):
            parent.tag, parent.attributes["class"] = "div", "paragraph"

    def _element(self, element: Node, parent: Node, in_link: bool) -> Node:
        if element.tag == "pre":
            element.attributes["tabindex"] = "0"
            for code in element.elements():
                highlight(code)
            return element
        if element.tag == "input":
            label = MARKER.sub("", parent.text).strip()[:80] or "Task"
            checked = {"checked": ""} if "checked" in element.attributes else {}
            return node("input", type="checkbox", disabled="", aria_label=label, **checked)
        if element.tag == "img":
            return self._image(element, in_link)
        element = as_callout(element) if element.tag == "blockquote" else element
        self._fill(element, in_link=in_link or element.tag in ("a", "code"))
        if element.tag == "a":
            return self._anchor(element, is_footnote=parent.attributes.get("class") == "footnote-reference")
        if element.tag in _HEADINGS and len(self.trail) == 1:
            element.attributes["id"] = self._unique(anchor_id(element.text))
            entry = {"level": int(element.tag[1]), "text": element.text, "id": element.attributes["id"]}
            self.renderer.outline.append(entry)
        return node("div", "table", element, tabindex="0") if element.tag == "table" else element

    def _words(self, text: str) -> list[Node | str]:
        parts: list[Node | str] = []
        position = 0
        for found in self.inline.finditer(text):
            parts.append(text[position : found.start()])
            position = found.end()
            if found["address"]:
                parts.append(_external(found["address"], [found["address"]]))
            elif found["tag"]:
                parts.append(self.tag(found["tag"]))
            elif isinstance(marked := self._marked(found[1]), Link):
                parts.append(self._wikilink(marked))
            elif marked and len(self.trail) == 1:
                parts.append(node("span", "block", id=self._unique(anchor_id(f"^{marked}"))))
        return [*parts, text[position:]]

    def _marked(self, number: str) -> Link | str:
        # A character reference can spell a marker that we did not place.
        known = len(number) < 9 and int(number) < len(self.source.marked)
        return self.source.marked[int(number)] if known else ""

    def _unique(self, wanted: str) -> str:
        chosen = f"{wanted}-{len(self.ids)}" if wanted in self.ids else wanted
        self.ids.add(chosen)
        return chosen

    def _target(self, link: Link) -> str | None:
        return self.renderer.resolve(self.path, [(link.target, link.kind)])[0]

    def _wikilink(self, link: Link) -> Node:
        target = self._target(link)
        embedded = self._embed(link, target) if link.embed and target else None
        return embedded or self._link(link, target, [_label(link)])

    def _link(self, link: Link, target: str | None, label: list[Node | str]) -> Node:
        if target is None:
            create = url("v", self.vault_name, "edit", link=link.target, beside=self.path)
            return node("a", "unresolved", *label, href=create, title="This note does not exist yet. Create it")
        return node(
            "a",
            "",
            *label,
            href=file_url(self.vault_name, target)
            + (f"#{anchor_id(link.anchor.rpartition('#')[2])}" if link.anchor else ""),
        )

    def _anchor(self, element: Node, *, is_footnote: bool) -> Node:
        address = element.attributes.get("href", "").strip()
        if is_footnote:
            return node("a", "", *element.children, href=f"#fn-{address[1:]}")
        if not address:
            return node("span", "", *element.children)
        label: list[Node | str] = element.children if element.text.strip() or any(element.elements()) else [address]
        if _ELSEWHERE.match(address):
            return _external(address, label)
        link = _markdown_link(address)
        return self._link(link, self._target(link), label)

    def _image(self, element: Node, in_link: bool) -> Node:
        address, alt = element.attributes.get("src", "").strip(), MARKER.sub("", element.attributes.get("alt", ""))
        size = element.attributes.get("width") or alt.rpartition("|")[2]
        if not _ELSEWHERE.match(address):
            link = _markdown_link(address)
            target = self._target(link) if link.target else None
            if target and media_kind(target) == "image":
                return _picture(url("api/image", vault=self.vault_name, path=target), alt or name_of(target), size)
            embedded = self._embed(link, target) if target and not in_link else None
            return embedded or node("span", "withheld", f"Missing image: {alt or link.target}")
        if self.renderer.remote_images:
            return _picture(address, alt or "Image", size)
        self.renderer.withheld_images += 1
        return node("span", "withheld", f"{alt or 'Image'} (from {_host(address)})")

    def _embed(self, link: Link, target: str) -> Node | None:
        """None where a plain link is all that can be shown."""
        kind, renderer = media_kind(target), self.renderer
        if kind == "image":
            alt = name_of(target) if not link.label or _SIZE.fullmatch(link.label) else link.label
            return _picture(url("api/image", vault=self.vault_name, path=target), alt, link.label.rpartition("|")[2])
        if kind:
            return node(kind, controls="", preload="none", src=url("v", self.vault_name, "raw", target))
        step, renderer.embeds = (target, fold(link.anchor)), renderer.embeds + 1
        spent = renderer.embeds > _MAX_EMBEDS or renderer.characters > _MAX_CHARACTERS
        if not is_note(target) or step in self.trail or len(self.trail) > _MAX_EMBED_DEPTH or spent:
            return None
        try:
            file = renderer.vault.read_at(renderer.vault.head(), target)
        except KeepyardError:
            return None
        if file is None or len(file.content) > _MAX_CHARACTERS:
            return None
        renderer.characters += len(file.content) // 4
        text = anchored(decode(file.content).text, link.anchor)
        title = node("div", "embed-title", self._link(link, target, [_label(link) or stem_of(target)]))
        if text is None:
            return node("div", "embed", title, node("p", "muted", f"That note has no “{link.anchor}”."))
        return node("div", "embed", title, *_Pass(renderer, target, (*self.trail, step), text).run().children)


def _lines(parent: Node, place: int, text: str) -> list[str]:
    before = parent.children[place - 1] if place else None
    after = parent.children[place + 1] if place + 1 < len(parent.children) else None
    if before is None or (isinstance(before, Node) and before.tag in ("br", "input", "p", "ul", "ol")):
        text = text.lstrip("\n")
    if after is None or (isinstance(after, Node) and after.tag in ("p", "ul", "ol", "pre", "blockquote", "table")):
        text = text.rstrip("\n")
    return text.split("\n")


def _label(marked: Link | str) -> str:
    if isinstance(marked, str):
        return ""
    return marked.label or " › ".join(filter(None, [marked.target, marked.anchor]))


def _markdown_link(address: str) -> Link:
    target, _, anchor = address.partition("#")
    return Link(unquote(target), unquote(anchor), "", "markdown", False, 0, 0)


def _external(address: str, label: list[Node | str]) -> Node:
    return node("a", "external", *label, href=address, rel="noopener noreferrer nofollow")


def _picture(address: str, alt: str, size: str) -> Node:
    width = {"width": found[1]} if (found := _SIZE.fullmatch(size)) else {}
    return node("img", src=address, alt=alt, loading="lazy", referrerpolicy="no-referrer", **width)


def _host(address: str) -> str:
    try:
        return urlsplit(address).hostname or "elsewhere"
    except ValueError:
        return "elsewhere"
