"""A canvas in a page. Places are attributes that a script applies, since the page's policy forbids inline styles."""

import re

from keepyard.errors import KeepyardError, NotFound, TooLarge, size_text
from keepyard.formats.canvas_layout import Canvas, Card, Curve, Point, read_canvas
from keepyard.formats.markdown import Link
from keepyard.formats.text import decode
from keepyard.paths import stem_of
from keepyard.web.html import file_url
from keepyard.web.rendering.links import Links, external, media_kind
from keepyard.web.rendering.nodes import Node, node
from keepyard.web.rendering.note import Renderer

_MAX_BYTES = 2 << 20
_MARGIN = 50
# An item takes about as long to render as this many characters of a note, and is charged to the page as such.
_CHARACTERS_AN_ITEM = 100
_PRESET, _HEX = re.compile("[1-6]"), re.compile("#(?:[0-9a-fA-F]{3}){1,2}")


def show_canvas(renderer: Renderer, path: str, _part: str, _embedder: str) -> Node:
    name = node("a", "", stem_of(path), href=file_url(renderer.vault.record.full_name, path))
    try:
        canvas = _read(renderer, path)
    except KeepyardError as error:
        return node("p", "notice warn", "The canvas ", name, f" cannot be shown. {error}")
    notices = []
    if problems := canvas.problems:
        more = f", and {len(problems) - 3} more" * (len(problems) > 3)
        notices.append(node("div", "notice warn", f"Some of this canvas is left out: {', '.join(problems[:3])}{more}."))
    if not canvas.cards:
        return notices[0] if notices else node("p", "muted", "The canvas ", name, " is empty.")
    renderer.assets |= {"views.css", "canvas.js"}
    renderer.spans_vault = True
    label = f"Canvas {stem_of(path)}. Arrow keys move it, plus and minus zoom, and zero fits it."
    plane = node("div", "extent", _Drawing(renderer, path, canvas).plane())
    frame = node("div", "frame", plane, tabindex="0", role="group", aria_label=label)
    connections = node("ul", "unseen", *(node("li", "", _in_words(curve)) for curve in canvas.curves))
    return node("json-canvas", "", node("div", "bar", name), *notices, frame, *[connections] * bool(canvas.curves))


def _read(renderer: Renderer, path: str) -> Canvas:
    file = renderer.vault.read_at(renderer.vault.head(), path)
    if file is None:
        raise NotFound("It has just been moved or deleted.", "Reload the page.")
    if file.size > _MAX_BYTES:
        raise TooLarge(f"It is larger than {size_text(_MAX_BYTES)}.", "Divide it.")
    renderer.characters += file.size // 4
    canvas = read_canvas(decode(file.content).text)
    renderer.characters += _CHARACTERS_AN_ITEM * (len(canvas.cards) + len(canvas.curves))
    return canvas


def _in_words(curve: Curve) -> str:
    """An edge, for a screen reader."""
    start, end = ((card.label or card.text or card.file or card.url)[:60] for card in (curve.start, curve.end))
    arrows = curve.edge.from_end == "arrow", curve.edge.to_end == "arrow"
    way = {(False, True): "to", (True, False): "from"}.get(arrows, "and")
    return f"{start} {way} {end}" + f": {curve.edge.label}" * bool(curve.edge.label)


def _coloured(element: Node, colour: str, attribute: str) -> Node:
    if _PRESET.fullmatch(colour):
        element.attributes["class"] += f" hue-{colour}"
    elif _HEX.fullmatch(colour):
        element.attributes[attribute] = colour
    return element


class _Drawing:
    def __init__(self, renderer: Renderer, path: str, canvas: Canvas) -> None:
        self._renderer, self._path, self._canvas = renderer, path, canvas
        corners = [(card.x + far * card.width, card.y + far * card.height) for card in canvas.cards for far in (0, 1)]
        xs, ys = zip(*corners, *(point for curve in canvas.curves for point in curve.points), strict=True)
        self._left, self._top = min(xs) - _MARGIN, min(ys) - _MARGIN
        self._size = f"{max(xs) + _MARGIN - self._left:.0f}", f"{max(ys) + _MARGIN - self._top:.0f}"

    def plane(self) -> Node:
        cards, curves, (width, height) = self._canvas.cards, self._canvas.curves, self._size
        return node(
            "div",
            "plane",
            *(self._boxed(self._group(card), card) for card in cards if card.type == "group"),
            node("svg", "", *map(self._edge, curves), width=width, height=height, aria_hidden="true"),
            *(self._boxed(self._card(card), card) for card in cards if card.type != "group"),
            *(
                node("div", "canvas-label", curve.edge.label, data_box=self._at(curve.middle), aria_hidden="true")
                for curve in curves
                if curve.edge.label
            ),
            data_size=f"{width} {height}",
        )

    def _at(self, *points: Point) -> str:
        return " ".join(f"{x - self._left:.0f} {y - self._top:.0f}" for x, y in points)

    def _boxed(self, element: Node, card: Card) -> Node:
        element.attributes["data-box"] = f"{self._at((card.x, card.y))} {card.width:.0f} {card.height:.0f}"
        return _coloured(element, card.color, "data-colour")

    def _edge(self, curve: Curve) -> Node:
        line = node("path", d=f"M {self._at(curve.points[0])} C {self._at(*curve.points[1:])}")
        arrows = (node("polygon", points=self._at(*arrow)) for arrow in curve.arrows)
        return _coloured(node("g", "canvas-edge", line, *arrows), curve.edge.color, "color")

    def _group(self, card: Card) -> Node:
        kind = "canvas-group" + " ratio" * (card.background_style == "ratio")
        group, links = node("div", kind, node("span", "", card.label)), Links(self._renderer.vault, self._path)
        target = links.target(_link_to(card.background)) if card.background else None
        if target and media_kind(target) == "image":
            group.children.append(links.image(target, "", ""))
        return group

    def _card(self, card: Card) -> Node:
        content: list[Node | str]
        match card.type:
            case "text":
                content = self._renderer.card_text(self._path, card.text)
            case "file" if card.file:
                content = [self._renderer.card_file(self._path, _link_to(card.file, card.subpath))]
            case "link":
                # Obsidian shows the site itself, which would tell its host who reads this canvas.
                content = [external(card.url.strip(), [card.url])]
            case _:
                content = [node("span", "muted", f"A node of type “{card.type[:40]}” cannot be shown.")]
        return node("div", "canvas-card", *content, tabindex="0")


def _link_to(file: str, subpath: str = "") -> Link:
    anchor = subpath.removeprefix("#")
    return Link(file, anchor, " › ".join(filter(None, [stem_of(file), anchor])), "wiki", True, 0, 0)
