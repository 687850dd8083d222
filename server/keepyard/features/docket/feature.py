"""All that the docket adds to the core."""

from pathlib import Path

from keepyard.api.route import ROUTES
from keepyard.console.command import COMMANDS
from keepyard.extensions import Wiring
from keepyard.features.docket import commands, deciding, exporting, pages, purging, recording, reviewing, routes
from keepyard.http.requests import handlers_of
from keepyard.operations.common.holders import HOLDERS
from keepyard.operations.common.operation import operations_of
from keepyard.web.assets import WEB_FOLDERS
from keepyard.web.navigation import NAV, Nav

DOCKET = Wiring(
    operations_of(deciding, recording, reviewing),
    ROUTES(*routes.ROUTES),
    handlers_of(pages),
    WEB_FOLDERS(Path(__file__).parent),
    NAV(Nav("Docket", "/docket", "eye", used=pages.has_observations, words="observations decisions")),
    COMMANDS(commands.docket),
    HOLDERS(purging.HOLDER),
    exporting.PARTS,
)
