"""A base's view in a page, as a table, a list or cards."""

import re
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import date
from itertools import groupby
from typing import Any

from keepyard.errors import KeepyardError
from keepyard.features.bases import tables
from keepyard.features.bases.formats import dates, evaluation, values
from keepyard.features.bases.formats.base_file import Base, View, read_base
from keepyard.features.bases.querying import base_at
from keepyard.features.bases.tables import Failed, Group, Row, Table
from keepyard.formats import markdown
from keepyard.formats.safe_yaml import YamlLimits
from keepyard.paths import fold, stem_of
from keepyard.web.html import file_url, url
from keepyard.web.rendering.links import Links, external, is_elsewhere, media_kind
from keepyard.web.rendering.nodes import Node, node
from keepyard.web.rendering.note import Renderer

_ROWS_EMBEDDED, _ROWS_ALONE, _ITEMS_IN_A_CELL, _CELL_CHARACTERS = 100, 1000, 50, 2000
_VIEWS_IN_A_BLOCK, _LONG_CELL = 10, 30
_NUMBER = re.compile(r"[0-9]{1,4}(?:\.[0-9]{1,20})?")
_CARD_SIZES = (("data_width", "cardSize", 50, 800), ("data_ratio", "imageAspectRatio", 0.25, 2.5))
_COLOUR = re.compile(r"#(?:[0-9a-fA-F]{3}){1,2}")


def show_file(renderer: Renderer, path: str, view: str, this: str) -> Node:
    return _shown(renderer, lambda: base_at(renderer.vault, path), path, view, this)


def show_block(renderer: Renderer, text: str, this: str) -> Node:
    return _shown(renderer, lambda: read_base(text, YamlLimits.of(renderer.vault.storage.settings)), None, "", this)


def _shown(renderer: Renderer, read: Callable[[], Base], path: str | None, wanted: str, this: str) -> Node:
    renderer.assets.add("bases.css")
    renderer.spans_vault = True
    try:
        base = read()
    except KeepyardError as error:
        return node("div", "base", _fault(error))
    if path:
        where = {"view": wanted, "this": None if this == path else this}
        return node("div", "base", _tabs(renderer, base, path, where), *_view(renderer, base, path, wanted, this))
    # A code block has no page of its own for tabs to lead to.
    first, *others = base.views
    shown = node("div", "base", *_view(renderer, base, None, first, this))
    for name in others[: _VIEWS_IN_A_BLOCK - 1]:
        shown.children.append(node("details", "", node("summary", "", name), *_view(renderer, base, None, name, this)))
    if len(base.views) > _VIEWS_IN_A_BLOCK:
        shown.children.append(node("p", "notice quietly", f"A code block shows only {_VIEWS_IN_A_BLOCK} views."))
    return shown


def _fault(error: KeepyardError) -> Node:
    return node("p", "notice warn", f"This base cannot be shown. {error}")


def _view(renderer: Renderer, base: Base, path: str | None, wanted: str, this: str) -> list[Node]:
    """Whatever is wrong is said in place of the rows."""
    if time.monotonic() - renderer.started > evaluation.SECONDS:
        return [node("p", "notice warn", "The page has no time left for this base.")]
    vault, embedded = renderer.vault, path is not None and renderer.page_of != path
    try:
        view = base.view(wanted)
        cover = [str(view.options["image"])] if view.layout == "cards" and view.options.get("image") else []
        page = slice(_ROWS_EMBEDDED if embedded else _ROWS_ALONE)
        request = tables.Request(
            base, replace(view, columns=(*view.columns, *cover)), this, vault.storage.clock(), page
        )
        table = vault.index.ask(tables.run_view, vault, request)
        shown = _Layout(renderer, base, view, table).nodes()
    except KeepyardError as error:
        return [_fault(error)]
    name, cut = vault.record.full_name, len(table.rows) < table.whole.size
    count = f"{len(table.rows)} of " * cut + f"{table.whole.size} result" + "s" * (table.whole.size != 1)
    footer, where = node("p", "muted total", count), {"view": wanted, "this": None if this == path else this}
    if path and not embedded and this != path:
        footer.children += [" for ", node("a", "", stem_of(this), href=file_url(name, this))]
    if path and embedded and cut:
        footer.children += [" · ", node("a", "", "Show more", href=url("v", name, "files", path, **where))]
    if path and table.rows:
        footer.children += [" · ", node("a", "", "CSV", href=url("v", name, "rows", base=path, **where))]
    return [*shown, footer]


def _tabs(renderer: Renderer, base: Base, path: str, where: dict[str, Any]) -> Node:
    current = fold(where["view"] or next(iter(base.views)))
    links = [
        node(
            "a",
            "",
            name,
            href=url("v", renderer.vault.record.full_name, "files", path, **where | {"view": name}),
            **({"aria_current": "true"} if fold(name) == current else {}),
        )
        for name in list(base.views)[:50]
    ]
    return node("div", "tabs", *links)


def _table_cell(content: list[Node | str]) -> Node:
    cell = node("td", "", *content)
    # A table that is wider than its page would squeeze a sentence to the width of its longest word.
    return node("td", "long", *content) if len(cell.text) > _LONG_CELL else cell


class _Layout:
    def __init__(self, renderer: Renderer, base: Base, view: View, table: Table) -> None:
        self._renderer, self._base, self._view, self._table = renderer, base, view, table

    def nodes(self) -> list[Node]:
        notices = list(self._table.warnings)
        if (lay_out := {"table": self._grid, "list": self._list, "cards": self._cards}.get(self._view.layout)) is None:
            notices.append(f"The {self._view.layout} layout is not supported, so the same rows are shown as a table.")
        shown = [node("p", "notice quietly", each) for each in notices]
        for place, rows in groupby(self._table.rows, lambda row: row.group):
            group = self._table.whole if place is None else self._table.groups[place]
            if place is not None and self._view.group_by:
                label = node("span", "muted", f"{self._base.label(self._view.group_by.column)} ")
                name = self._value(group.value, "") if group.value is not None else ["None"]
                shown.append(node("p", "group", label, *name, node("span", "muted", f" · {group.size}")))
            shown.append((lay_out or self._grid)(list(rows), group))
        return shown

    def _cells(self, row: Row) -> list[tuple[str, list[Node | str]]]:
        return [
            (column, self._value(values.File(row.path) if column == "file.name" else cell, row.path))
            for column, cell in zip(self._view.columns, row.cells, strict=False)
        ]

    def _grid(self, rows: list[Row], group: Group) -> Node:
        columns = self._view.columns
        head = node("tr", "", *(node("th", "", self._base.label(each), scope="col") for each in columns))
        body = (node("tr", "", *(_table_cell(cell) for _, cell in self._cells(row))) for row in rows)
        table = node("table", "", node("thead", "", head), node("tbody", "", *body))
        if names := {column.removeprefix("note."): (column, name) for column, name in self._view.summaries.items()}:
            totals = [node("td") for _ in columns]
            for cell, (column, name) in (
                (c, names[k]) for c, e in zip(totals, columns, strict=True) if (k := e.removeprefix("note.")) in names
            ):
                cell.children = [node("span", "muted", f"{name} "), *self._value(group.summaries[column], "")]
            table.children.append(node("tfoot", "", node("tr", "", *totals)))
        return node("div", "table", table, tabindex="0")

    def _list(self, rows: list[Row], _: Group) -> Node:
        options, items = self._view.options, []
        for row in rows:
            first, *rest = [cell for _, cell in self._cells(row) if cell] or [[]]
            if options.get("indentProperties") == "true":
                items.append(
                    node("li", "", *first, *[node("ul", "", *(node("li", "", *e) for e in rest))][: len(rest)])
                )
            else:
                separator = str(options.get("separator") or ", ")[:20]
                items.append(node("li", "", *first, *(part for each in rest for part in (separator, *each))))
        markers = str(options.get("markers"))
        return node("ol" if markers.startswith("number") else "ul", "unmarked" * (markers == "none"), *items)

    def _cards(self, rows: list[Row], _: Group) -> Node:
        cards = []
        for row in rows:
            covers = [
                node("div", "cover", *self._image(cell, row.path)) for cell in row.cells[len(self._view.columns) :]
            ]
            fields = [
                node("p", "", node("small", "", self._base.label(column)), *cell)
                for column, cell in self._cells(row)
                if cell and column != "file.name"
            ]
            name = node("p", "name", *self._value(values.File(row.path), row.path))
            cards.append(node("div", "card", *covers, name, *fields))
        options = self._view.options
        sizes = {
            attribute: f"{min(max(float(number[0]), least), most):g}"
            for attribute, key, least, most in _CARD_SIZES
            if (number := _NUMBER.fullmatch(str(options.get(key))))
        }
        return node("div", "cards" + " contain" * (options.get("imageFit") == "contain"), *cards, **sizes)

    def _value(self, value: Any, path: str) -> list[Node | str]:
        links = Links(self._renderer.vault, value.source if isinstance(value, values.Link) else path)
        match value:
            case Failed(why):
                return [node("span", "failed", "Error", title=why)]
            case list():
                shown = [self._value(each, path) for each in value[:_ITEMS_IN_A_CELL]]
                more = [f" and {len(value) - len(shown)} more"] * (len(value) > len(shown))
                return [*[part for each in shown if each for part in (", ", *each)][1:], *more]
            case bool():
                state = {"checked": ""} if value else {}
                return [node("input", type="checkbox", disabled="", aria_label="Yes" if value else "No", **state)]
            case values.File(file):
                return [node("a", "", value.name, href=file_url(self._renderer.vault.record.full_name, file))]
            case values.Link(target, _, kind, anchor, label):
                words: list[Node | str] = [(label or target)[:_CELL_CHARACTERS]]
                link = markdown.Link(target, anchor, label, "wiki" if kind == "wiki" else "markdown", False, 0, 0)
                return [external(target, words) if is_elsewhere(target) and "//" in target else links.to(link, words)]
            case values.Tag():
                return [links.tag(value.lstrip("#"))]
            case values.Shown("image", source):
                return self._image(source, path)
            case values.Shown("html", source):
                return self._renderer.fragment(path, values.text_of(source)[:_CELL_CHARACTERS]).children
            case values.Shown(_, source):
                return [node("span", "muted", values.text_of(source)[:40], title="Icons are not supported")]
            case dates.Duration():
                return [dates.in_words(value)]
            case date():
                return [node("time", "", values.text_of(value).replace("T", " "))]
            case float() if not value.is_integer():
                return [f"{value:.10g}"]
        text = values.text_of(value)[:_CELL_CHARACTERS]
        return self._renderer.inline(path, text) if text else []

    def _image(self, value: Any, path: str) -> list[Node | str]:
        value = value.source if isinstance(value, values.Shown) else value
        value = next(iter(value), None) if isinstance(value, list) else value
        if isinstance(value, Failed) or values.is_empty(value):
            return []
        address = value.target if isinstance(value, values.Link) else values.text_of(value)[:_CELL_CHARACTERS]
        if _COLOUR.fullmatch(address):
            return [node("svg", "", node("rect", width="100%", height="100%", fill=address), aria_hidden="true")]
        if is_elsewhere(address):
            return [self._renderer.remote_image(address, "", "")]
        links = Links(self._renderer.vault, value.source if isinstance(value, values.Link) else path)
        target = links.target(markdown.Link(address, "", "", "wiki", True, 0, 0))
        return [links.image(target, "", "")] if target and media_kind(target) == "image" else []
