"""Folders, and files by name."""

from typing import Literal

from pydantic import Field

from keepyard.index import browse
from keepyard.operations.common.operation import Effect, operation
from keepyard.operations.common.services import Context
from keepyard.operations.common.shapes import InVault, Page, Result, optional, page_of
from keepyard.operations.notes.listing import Paged
from keepyard.paths import is_note, name_of, vault_folder
from keepyard.vault.handle import Vault


class ListFolder(Paged):
    folder: str = ""


class FolderEntry(Result):
    path: str
    kind: Literal["folder", "note", "file"]
    files: int | None = optional("How many files a folder holds, at any depth.")
    label: str | None = optional("What to show for a capture or a task: its first words, or its title.")


class FindByName(InVault):
    name: str = Field("", max_length=300)
    limit: int = Field(20, ge=1, le=100)


class Named(Result):
    path: str
    title: str
    link: str = Field(description="The shortest text that links to it from anywhere in the vault.")


@operation(Effect.READ, "List what is directly in a folder: its folders, then its files.")
def list_folder(context: Context, vault: Vault, arguments: ListFolder) -> Page[FolderEntry]:
    folders, files = vault.index.ask(browse.children, vault_folder(arguments.folder))
    page = page_of([*folders.items(), *((path, None) for path in files)], arguments.cursor, arguments.limit)
    labels = vault.index.ask(browse.labels, [path for path, _ in page.items])
    entries = [
        FolderEntry(
            path=path,
            kind="folder" if count else "note" if is_note(path) else "file",
            files=count,
            label=labels.get(path),
        )
        for path, count in page.items
    ]
    return Page(items=entries, total=page.total, cursor=page.cursor)


@operation(Effect.READ, "Find files by part of their path, title or alias, forgiving a typo.")
def find_by_name(context: Context, vault: Vault, arguments: FindByName) -> Page[Named]:
    found = vault.index.ask(browse.named_like, arguments.name, arguments.limit)
    return page_of(
        [Named(path=path, title=title or name_of(path), link=link) for path, title, link in found], None, None
    )
