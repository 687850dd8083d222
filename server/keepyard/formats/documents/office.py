"""DOCX, PPTX and XLSX."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from datetime import datetime, time
from typing import Any

from keepyard.errors import Invalid, TooLarge, size_text
from keepyard.formats.documents.markup import by_heading, has_entities
from keepyard.formats.documents.model import Bounds, Document, Part
from keepyard.formats.documents.tables import table

_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_LEFT_OUT = (
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
    f"{_WORD}moveFrom",
    f"{_WORD}tabs",
)
_RUN_TEXT = {
    f"{_WORD}{name}": text for name, text in {"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}.items()
}
_MOST_MEMBERS = 50_000
# The libraries' usual entry points refuse templates and the like, and their packages do not know these labels.
_OTHER_WORD_TYPES = (
    "application/vnd.openxmlformats-officedocument.wordprocessingml.template.main+xml",
    "application/vnd.ms-word.document.macroEnabled.main+xml",
    "application/vnd.ms-word.template.macroEnabledTemplate.main+xml",
)
_OTHER_POWERPOINT_TYPES = (
    "application/vnd.ms-powerpoint.template.macroEnabled.main+xml",
    "application/vnd.ms-powerpoint.slideshow.macroEnabled.main+xml",
)


def _package(data: bytes, bounds: Bounds) -> io.BytesIO:
    """The file, once it is known to be a zip that is safe to open."""
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise Invalid("The file is encrypted.", "Save a copy without its password.")
        raise Invalid("The file is in Office's format from before 2007.", "Save it again in the current one.")
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if len(members) > _MOST_MEMBERS or sum(member.file_size for member in members) > bounds.unpacked:
            raise TooLarge(
                f"The file unpacks to more than {size_text(bounds.unpacked)} (max_unpacked_size), as a zip bomb does.",
                "Divide it, or remove its media.",
            )
        for member in members:
            if member.flag_bits & 1:
                raise Invalid("The file is encrypted.", "Save a copy without its password.")
            if member.filename.lower().endswith((".xml", ".rels")):
                with archive.open(member) as file:
                    if b"<!DOCTYPE" in file.read(1 << 16).replace(b"\0", b""):
                        raise has_entities()
    return io.BytesIO(data)


def read_docx(data: bytes, document: Document, bounds: Bounds) -> Iterator[Part]:
    from docx.opc.part import PartFactory
    from docx.oxml import parse_xml
    from docx.package import Package
    from docx.parts.document import DocumentPart

    PartFactory.part_type_for.update(dict.fromkeys(_OTHER_WORD_TYPES, DocumentPart))
    opened = Package.open(_package(data, bounds)).main_document_part.document
    styles = {style.style_id: (style.name or "").lower() for style in opened.styles}
    yield from by_heading(_word_blocks(opened.element.body, styles))
    for relation in opened.part.rels.values():
        if (name := relation.reltype.rpartition("/")[2]) in ("footnotes", "endnotes"):
            notes = [text for note in parse_xml(relation.target_part.blob) if (text := _word_text(note).strip())]
            yield from [Part(name.title(), "\n\n".join(notes))] if notes else []


def _word_blocks(parent: Iterable[Any], styles: dict[str, str]) -> Iterator[tuple[bool, str]]:
    for element in parent:
        if element.tag == f"{_WORD}p":
            named = element.find(f"{_WORD}pPr/{_WORD}pStyle")
            style = "" if named is None else styles.get(named.get(f"{_WORD}val"), "")
            text, is_heading = _word_text(element).strip(), style.startswith("heading") or style == "title"
            listed = style.startswith("list") or element.find(f"{_WORD}pPr/{_WORD}numPr") is not None
            yield is_heading, f"- {text}" if text and listed and not is_heading else text
        elif element.tag == f"{_WORD}tbl":
            yield False, table(_word_cells(row) for row in _nearest(element, "tr"))
        else:
            yield from _word_blocks(element, styles)


def _word_cells(row: Any) -> Iterator[str]:
    for cell in _nearest(row, "tc"):
        yield _word_text(cell)
        yield from [""] * (min(cell.grid_span, 100) - 1)


def _nearest(parent: Any, name: str) -> Iterator[Any]:
    for child in parent:
        yield from [child] if child.tag == f"{_WORD}{name}" else _nearest(child, name)


def _word_text(element: Any) -> str:
    """The library's own text leaves out tracked insertions, content controls and text boxes."""
    if element.tag == f"{_WORD}t":
        return str(element.text or "")
    if element.tag in _LEFT_OUT:
        return ""
    inner = _RUN_TEXT.get(element.tag) or "".join(map(_word_text, element))
    return f"{inner}\n" if element.tag == f"{_WORD}p" else inner


def read_pptx(data: bytes, document: Document, bounds: Bounds) -> Iterator[Part]:
    from pptx.opc.package import PartFactory
    from pptx.package import Package
    from pptx.parts.presentation import PresentationPart

    PartFactory.part_type_for.update(dict.fromkeys(_OTHER_POWERPOINT_TYPES, PresentationPart))
    for number, slide in enumerate(Package.open(_package(data, bounds)).main_document_part.presentation.slides, 1):
        texts = list(_shape_texts(slide.shapes))
        notes = slide.notes_slide.notes_text_frame if slide.has_notes_slide else None
        if notes is not None and notes.text.strip():
            texts.append(f"Notes: {notes.text}")
        yield Part(f"Slide {number}", "\n\n".join(text.strip() for text in texts if text.strip()))


def _shape_texts(shapes: Any) -> Iterator[str]:
    for shape in shapes:
        if hasattr(shape, "shapes"):
            yield from _shape_texts(shape.shapes)
        elif shape.has_text_frame:
            yield from (paragraph.text for paragraph in shape.text_frame.paragraphs)
        elif getattr(shape, "has_table", False):
            yield table((cell.text for cell in row.cells) for row in shape.table.rows)


def read_xlsx(data: bytes, document: Document, bounds: Bounds) -> Iterator[Part]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    workbook = CalamineWorkbook.from_filelike(_package(data, bounds))
    for sheet in workbook.sheets_metadata:
        if sheet.typ == SheetTypeEnum.WorkSheet:
            try:
                rows = workbook.get_sheet_by_name(sheet.name).to_python()
            except CalamineError as error:
                if "limit" not in str(error):
                    raise
                raise TooLarge("A sheet spans too many cells.", "Clear those that lie far from its data.") from None
            yield Part(f"Sheet {sheet.name}", table(map(_cell_text, row) for row in rows))


def _cell_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, float):
        # A spreadsheet shows 15 digits, which hides the error in a sum such as 0.1 + 0.2.
        return f"{value:.15g}"
    return str(value.date() if isinstance(value, datetime) and value.time() == time() else value)
