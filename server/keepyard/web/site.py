"""The core's pages, and the sidebar that leads to them."""

from pathlib import Path

from keepyard.db.vaults import Role
from keepyard.extensions import Wiring
from keepyard.http.requests import handlers_of
from keepyard.operations.admin.authority import is_server_admin
from keepyard.operations.common.services import Context
from keepyard.vault.handle import Vault
from keepyard.web import command_login, consent, login, needs, oauth, oidc, password_reset
from keepyard.web.assets import WEB_FOLDERS
from keepyard.web.html import SLOTS
from keepyard.web.navigation import NAV, Nav, may_write
from keepyard.web.pages import (
    account,
    activity,
    approvals,
    attaching,
    audit,
    browsing,
    connect,
    drafts,
    editing,
    files,
    guardrails,
    handling,
    home,
    inbox,
    leaving,
    live,
    memory,
    overview,
    passkeys,
    people,
    promoting,
    purge,
    reading,
    review,
    searching,
    sign_ins,
    switcher,
    tasks,
    tree,
    vault_settings,
)
from keepyard.web.rendering.canvas import show_canvas
from keepyard.web.rendering.drawn import show_diagram, show_pdf
from keepyard.web.rendering.note import BLOCK_VIEWS, FILE_VIEWS
from keepyard.web.rendering.queries import NOT_RUN


def _administers(_: Context, vault: Vault | None) -> bool:
    return vault is not None and vault.access.role is Role.ADMIN


def _runs_server(context: Context, _: Vault | None) -> bool:
    return is_server_admin(context)


WEB_APP = Wiring(
    WEB_FOLDERS(Path(__file__).parent),
    handlers_of(login, oidc, oauth, consent, command_login, account, connect, people, audit, approvals),
    handlers_of(passkeys, sign_ins),
    handlers_of(home, reading, editing, drafts, files, searching, browsing, activity, memory, inbox, tasks),
    handlers_of(review, promoting, guardrails, purge, vault_settings),
    handlers_of(overview, switcher, tree),
    needs.NEEDS(needs.offers, needs.tasks),
    handlers_of(handling),
    handlers_of(leaving),
    SLOTS(("account tabs", "account_data_tab.html")),
    handlers_of(attaching),
    handlers_of(password_reset),
    needs.NEEDS(people.invitations_to_answer),
    handlers_of(live),
    FILE_VIEWS((".canvas", show_canvas), (".pdf", show_pdf)),
    BLOCK_VIEWS(("mermaid", show_diagram), *NOT_RUN),
    NAV(
        Nav("New note", "/edit", "plus", place="switcher", shown=may_write, words="create write add"),
        Nav("Capture a thought", "", "inbox", place="switcher", shown=may_write, press="[data-open=capture]"),
        Nav("New task", "/tasks#new-task", "tasks", place="switcher", shown=may_write, words="create add todo"),
        Nav("New vault", "/vaults#new-vault", "plus", "user", "switcher", words="create add all vaults"),
        Nav("Switch theme", "", "theme", "user", "switcher", words="light dark mode", press="[data-theme-switch]"),
        Nav("All files", "/folders", "folder", place="switcher", words="folders browse"),
        Nav("Review memories", "/memory/review", "memory", place="switcher", words="stale duplicates"),
        Nav("Deleted notes", "/activity/deleted", "trash", place="switcher", words="restore trash"),
        Nav("Sign out", "", "exit", "user", "switcher", words="log out logout", press="[action='/logout'] button"),
        Nav("Home", "/", "home", "user", "sidebar", count=needs.count_needs),
        Nav("Inbox", "/inbox", "inbox", place="sidebar", count=inbox.count_captures, words="captures"),
        Nav("Tasks", "/tasks", "tasks", place="sidebar", words="board todo"),
        Nav("Memory", "/memory", "memory", place="sidebar", words="memories"),
        Nav("Activity", "/activity", "activity", place="sidebar", words="history changes undo"),
        Nav("Search", "/search", "search", words="find"),
        Nav("Graph", "/graph", "graph"),
        Nav("Tags", "/tags", "tag"),
        Nav("Brief", "/brief", "brief", words="daily today"),
        Nav("Overview", "", "folder", place="vault menu", words="vault"),
        Nav("Settings", "/settings", "settings", place="vault menu", shown=_administers, words="vault"),
        Nav("Sharing", "/settings/access", "people", place="vault menu", shown=_administers, words="share access"),
        Nav("Guardrails", "/guardrails", "shield", place="vault menu", shown=_administers, words="policy"),
        Nav("Account", "/account", "person", "user", "person menu", words="password profile"),
        Nav("Connect", "/connect", "connect", "user", "person menu", words="agent token git mcp"),
        Nav("Approvals", "/approvals", "shield", "user", "person menu", words="requests"),
        Nav("Teams", "/admin/teams", "people", "user", "person menu"),
        Nav("Admin", "/admin", "settings", "user", "person menu", shown=_runs_server, words="people invite"),
    ),
)
