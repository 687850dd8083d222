"""Lists of a vault's notes and links."""

from keepyard.index import inventory, links, listing
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import (
    PAGE_SIZE,
    InVault,
    Limit,
    Page,
    make_cursor,
    optional,
    page_of,
    read_cursor,
)
from keepyard.operations.notes import folders
from keepyard.operations.notes.naming import meant, missing
from keepyard.paths import vault_folder
from keepyard.vault.handle import Vault


class Paged(InVault):
    limit: Limit = PAGE_SIZE
    cursor: str | None = None


class ListNotes(Paged):
    folder: str = ""


class GetBacklinks(Paged):
    path: str


class Backlinks(Page[str]):
    path: str | None = optional("The file's real path. Absent if the links lead to no file yet.")


class NotePaths(Page[str]):
    hash: str | None = optional("For a folder: what deleting it takes as baseHash.")
    other_files: int | None = optional("How many files the folder holds that are not notes.")


@operation(Effect.READ, "List note paths, sorted. In a large vault, give a folder or use search.", "core")
def list_notes(context: Context, vault: Vault, arguments: ListNotes) -> NotePaths:
    limit, folder = arguments.limit, vault_folder(arguments.folder)
    # Taken first, so that it never stands for more than the list shows.
    seen = folders.folder_hash(vault, folders.find_folder(vault, folder) or "") if folder else None
    paths, total = vault.index.ask(listing.notes, folder, read_cursor(arguments.cursor), limit + 1)
    cursor = make_cursor(paths[limit - 1]) if len(paths) > limit else None
    others = vault.index.ask(inventory.files, folder, False, "", 1)[1] if seen else 0
    return NotePaths(items=paths[:limit], total=total, cursor=cursor, hash=seen, other_files=others or None)


@operation(Effect.READ, "List the paths of the notes that link to a note or file.", "core")
def get_backlinks(context: Context, vault: Vault, arguments: GetBacklinks) -> Backlinks:
    path, exists, _ = meant(vault, arguments.path)
    sources = vault.index.ask(links.backlinks if exists else links.awaiting, path)
    if not (exists or sources):
        raise missing(vault, path)
    page = page_of(sources, arguments.cursor, arguments.limit)
    return Backlinks(items=page.items, total=page.total, cursor=page.cursor, path=path if exists else None)
