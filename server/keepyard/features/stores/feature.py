"""All that memory stores add to the core."""

from pathlib import Path

from keepyard.api.route import ROUTES
from keepyard.console.command import COMMANDS, TOKEN_COMMANDS
from keepyard.extensions import Wiring
from keepyard.features.stores import (
    deletion,
    exporting,
    mounts,
    pages,
    reading,
    redaction,
    routes,
    stores,
    tools,
    writing,
)
from keepyard.features.stores.commands import applying, memories
from keepyard.features.stores.commands.mounts import mount, show_mounts, unmount
from keepyard.features.stores.kind import STORE
from keepyard.features.stores.opening import outlive_deletion
from keepyard.features.stores.recording import record_versions
from keepyard.features.stores.rules import store_rules
from keepyard.http.requests import handlers_of
from keepyard.operations.common.call import INTERCEPTORS
from keepyard.operations.common.holders import HOLDERS
from keepyard.operations.common.operation import operations_of
from keepyard.vault.gate import CHECKS
from keepyard.vault.kinds import VAULT_KINDS
from keepyard.vault.transaction import RECORDERS
from keepyard.web.assets import WEB_FOLDERS
from keepyard.web.navigation import NAV, Nav

STORES = Wiring(
    operations_of(deletion, mounts, reading, redaction, stores, tools, writing),
    ROUTES(*routes.ROUTES),
    routes.DIALECT_ROUTES,
    handlers_of(pages),
    WEB_FOLDERS(Path(__file__).parent),
    NAV(Nav("Memory store", "/store", "brief", shown=pages.is_store)),
    NAV(Nav("New memory store", "/new-store", "plus", "user", "switcher", words="create add")),
    COMMANDS(memories.memory_store, memories.memory, applying.plan, applying.apply, applying.destroy, applying.import_),
    TOKEN_COMMANDS(mount, unmount, show_mounts),
    exporting.PARTS,
    VAULT_KINDS(STORE),
    INTERCEPTORS(outlive_deletion),
    CHECKS(store_rules),
    RECORDERS(record_versions),
    HOLDERS(redaction.HOLDER),
)
