"""Makes documents searchable by page, slide, sheet or section."""

from collections.abc import Iterable

from keepyard.formats.documents.model import VERSION
from keepyard.index.documents import SEARCHABLE, document_of
from keepyard.index.parts import Blob, reader


@reader(*SEARCHABLE, version=VERSION)
def _parts(blob: Blob) -> Iterable[tuple[str, str]]:
    return document_of(blob.settings, blob.vault_id, (blob.path, blob.id, blob.read)).parts
