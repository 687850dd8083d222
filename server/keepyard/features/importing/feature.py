"""All that importing adds to the core."""

from pathlib import Path

from keepyard.api.route import ROUTES
from keepyard.extensions import Wiring
from keepyard.features.importing import imports, pages, routes
from keepyard.http.requests import handlers_of
from keepyard.operations.common.holders import HOLDERS
from keepyard.operations.common.operation import operations_of
from keepyard.web.assets import WEB_FOLDERS
from keepyard.web.html import SLOTS
from keepyard.web.navigation import NAV, Nav, may_write

IMPORTING = Wiring(
    operations_of(imports),
    ROUTES(*routes.ROUTES),
    handlers_of(pages),
    WEB_FOLDERS(Path(__file__).parent),
    SLOTS(("bring notes", "import_button.html")),
    NAV(Nav("Import", "/import", "upload", place="vault menu", shown=may_write, words="bring notes upload")),
    HOLDERS(imports.HOLDER),
)
