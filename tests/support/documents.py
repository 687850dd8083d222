"""Real files of each format, made on the spot."""

import io
import zipfile
from datetime import date

import docx
import pptx
import xlsxwriter
from PIL import Image


def _saved(save):
    buffer = io.BytesIO()
    save(buffer)
    return buffer.getvalue()


def pdf(*pages, encrypted=False):
    """Each page is its text, with line feeds between lines."""
    objects = [b"<</Type/Catalog/Pages 2 0 R>>", b"", b"<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>"]
    for page in pages:
        lines = b"".join(b"<%s> Tj T* " % line.encode("ascii").hex().encode() for line in page.splitlines())
        stream = b"BT /F1 11 Tf 14 TL 50 780 Td %s ET" % lines
        objects.append(b"<</Length %d>>\nstream\n%s\nendstream" % (len(stream), stream))
        page_object = (
            b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]/Resources<</Font<</F1 3 0 R>>>>/Contents %d 0 R>>"
        )
        objects.append(page_object % len(objects))
    kids = b" ".join(b"%d 0 R" % number for number in range(5, len(objects) + 1, 2))
    objects[1] = b"<</Type/Pages/Count %d/Kids[%s]>>" % (len(pages), kids)
    lock = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<%s>/U<%s>>>/ID[<00><00>]" % (b"ab" * 32, b"cd" * 32)
    data, table = bytearray(b"%PDF-1.4\n"), b"0000000000 65535 f \n"
    for number, body in enumerate(objects, 1):
        table += b"%010d 00000 n \n" % len(data)
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    size, extra = len(objects) + 1, lock if encrypted else b""
    ending = b"xref\n0 %d\n%strailer\n<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF\n"
    return bytes(data + ending % (size, table, size, extra, len(data)))


def word():
    document = docx.Document()
    document.add_heading("Habitat", 1)
    paragraph = document.add_paragraph("Otters live ")
    inserted = paragraph._p.makeelement(docx.oxml.ns.qn("w:ins"))
    inserted.append(paragraph.add_run("by rivers.")._r)
    paragraph._p.append(inserted)
    document.add_paragraph("They eat crabs.", "List Bullet")
    for cell, text in zip(document.add_table(2, 2)._cells, ("River", "Count", "Spey", "12"), strict=True):
        cell.text = text
    return _saved(document.save)


def slides():
    deck = pptx.Presentation()
    for title in ("Welcome", "Otters"):
        slide = deck.slides.add_slide(deck.slide_layouts[5])
        slide.shapes.title.text = title
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    slide.notes_slide.notes_text_frame.text = "Speak slowly"
    return _saved(deck.save)


def workbook(far_corner=False):
    def write(buffer):
        with xlsxwriter.Workbook(buffer, {"default_date_format": "dd/mm/yy"}) as book:
            sheet = book.add_worksheet("Survey")
            sheet.write("B1", "Otter survey")
            sheet.write_row("B3", ["Day", "Count", "Share"])
            sheet.write_row("B5", [date(2026, 3, 4), 12, 0.1 + 0.2])
            if far_corner:
                sheet.write("XFD1048576", 1)

    return _saved(write)


def picture(width=8, height=8):
    return _saved(lambda buffer: Image.new("RGB", (width, height), "teal").save(buffer, "PNG"))


def rezipped(data, name, content):
    """An Office file with one member replaced."""

    def write(buffer):
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as new:
            for member in old.namelist():
                new.writestr(member, content if member == name else old.read(member))

    return _saved(write)
