"""PDF, by page."""

import re
from collections.abc import Iterator

import pypdfium2
from pypdfium2.raw import FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY

from keepyard.errors import Invalid, TooLarge
from keepyard.formats.documents.model import Bounds, Document, Part

# How PDFium reports a hyphen at the end of a line, in place of both.
_LINE_END_HYPHEN = re.compile("[\x02\ufffe]")
_LISTED = 20


def read_pdf(data: bytes, document: Document, bounds: Bounds) -> Iterator[Part]:
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (FPDF_ERR_PASSWORD, FPDF_ERR_SECURITY):
            raise Invalid("The PDF is encrypted.", "Save a copy without its password.") from None
        raise
    if len(pdf) > bounds.pages:
        raise TooLarge(
            f"The PDF has {len(pdf)} pages, past the limit of {bounds.pages} (max_document_pages).", "Split it."
        )
    blank = []
    for number in range(1, len(pdf) + 1):
        page = pdf[number - 1]
        text = _LINE_END_HYPHEN.sub("-\n", page.get_textpage().get_text_range())
        page.close()
        blank += [] if text.strip() else [number]
        yield Part(f"Page {number}", text)
    if len(blank) == len(pdf):
        raise Invalid("The PDF has no text: it is scanned, or blank.", "Run it through OCR first, such as OCRmyPDF.")
    if blank:
        listed = ", ".join(map(str, blank[:_LISTED])) + (", …" if len(blank) > _LISTED else "")
        document.warnings.append(f"These pages have no text, and may be scanned: {listed}.")
