"""All that documents add to the core."""

from pathlib import Path

from keepyard.api.route import ROUTES
from keepyard.extensions import Wiring
from keepyard.features.documents import (
    attachments,
    ingest,
    pages,
    purging,
    reading,
    recipes,
    routes,
    saving,
    triage,
    upload_links,
)
from keepyard.features.documents.leftovers import clear_leftovers
from keepyard.features.documents.parse_cache import SEARCHABLE, parsed_ahead, searchable_parts
from keepyard.features.documents.readers.model import VERSION
from keepyard.http.requests import handlers_of
from keepyard.index.readers import READERS, Reader
from keepyard.operations.common.doctor_checks import DOCTOR_CHECKS
from keepyard.operations.common.holders import HOLDERS
from keepyard.operations.common.operation import operations_of
from keepyard.operations.common.prompts import PROMPTS
from keepyard.web.assets import WEB_FOLDERS
from keepyard.web.html import SLOTS
from keepyard.web.navigation import NAV, Nav
from keepyard.worker.job import JOBS, Job

DOCUMENTS = Wiring(
    operations_of(attachments, ingest, reading, recipes, saving, triage, upload_links),
    ROUTES(*routes.ROUTES),
    handlers_of(pages),
    WEB_FOLDERS(Path(__file__).parent),
    SLOTS(("note menu", "export_buttons.html")),
    SLOTS(("file preview", "document_preview.html"), ("file scripts", "documents_script.html")),
    NAV(Nav("Documents", "/documents", "upload", used=pages.has_documents, words="upload pdf")),
    PROMPTS(triage.ingest_prompt),
    READERS(Reader(SEARCHABLE, VERSION, searchable_parts, parsed_ahead)),
    HOLDERS(purging.HOLDER),
    JOBS(Job("document-leftovers", clear_leftovers, 300)),
    DOCTOR_CHECKS(("documents", recipes.check_recipes)),
)
