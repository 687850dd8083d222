"""What a vault keeps out of its agents' context. Search still finds it."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Annotated

from pydantic import AfterValidator, Field

from keepyard.errors import KeepyardError
from keepyard.formats.text import decode
from keepyard.index import memories, standings
from keepyard.index.filters import Condition
from keepyard.operations.common.options import Option
from keepyard.operations.common.services import Context
from keepyard.paths import vault_folder
from keepyard.vault.handle import Vault

_TEMPLATE_SETTINGS = {
    ".obsidian/templates.json": "folder",
    ".obsidian/plugins/templater-obsidian/data.json": "templates_folder",
}
_USUAL_TEMPLATE_FOLDERS = ("templates", "_templates")
_LARGEST_SETTINGS = 1 << 20


def _folder(text: str) -> str:
    with suppress(KeepyardError):
        if folder := vault_folder(text.strip().strip("/")):
            return folder
    raise ValueError("each is a folder in the vault")


EXCLUDED_FOLDERS = Option[list[str]](
    "excluded_folders",
    Annotated[list[Annotated[str, AfterValidator(_folder)]], Field(max_length=200)],
    [],
    "Agents are not briefed from these folders, such as Archive, Clippings/Old. Search still finds them.",
    label="Folders left out of agents’ context",
)
EXCLUDE_TEMPLATES = Option(
    "exclude_templates",
    bool,
    True,
    "Agents are not briefed from Obsidian's template folder.",
    label="Leave templates out of agents’ context",
)


def in_context(context: Context, vault: Vault) -> Condition:
    """The notes that may reach an agent's context: not replaced, not expired, and in no excluded folder."""
    folders = EXCLUDED_FOLDERS.of(vault.record.settings)
    if EXCLUDE_TEMPLATES.of(vault.record.settings) and not vault.storage.kind.all_memory:
        folders = [*folders, *(list(_template_folders(vault)) or _USUAL_TEMPLATE_FOLDERS)]
    return vault.index.ask(_condition, folders, context.now())


def _condition(connection: sqlite3.Connection, folders: list[str], now: datetime) -> Condition:
    holding = standings.current(now) if standings.any_retired(connection, now) else Condition()
    return memories.outside(connection, folders).also(holding)


def _template_folders(vault: Vault) -> Iterator[str]:
    """Those that the vault's own settings name. Settings that cannot be read name none."""
    head = vault.head()
    for path, key in _TEMPLATE_SETTINGS.items():
        with suppress(ValueError, RecursionError, KeepyardError):
            if (file := vault.read_at(head, path)) and file.size <= _LARGEST_SETTINGS:
                settings = json.loads(decode(file.content).text.removeprefix("\ufeff"))
                if isinstance(settings, dict) and isinstance(folder := settings.get(key), str):
                    yield _folder(folder)
