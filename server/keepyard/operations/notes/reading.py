"""Reading one note."""

from keepyard.operations.notes.text_files import as_text, missing, text_path, warning_for
from keepyard.operations.registry import Effect, operation
from keepyard.operations.services import Context
from keepyard.operations.shapes import InVault, Result, optional
from keepyard.vault.handle import Vault


class ReadNote(InVault):
    path: str


class NoteText(Result):
    content: str
    hash: str
    warning: str | None = optional("What had to be guessed to read the file.")


@operation(Effect.READ, "Read a note. Returns its content and hash; pass the hash as baseHash to change it.", "core")
def read_note(context: Context, vault: Vault, arguments: ReadNote) -> NoteText:
    path = text_path(vault, arguments.path)
    file = vault.read(path)
    if file is None:
        raise missing(vault, path)
    decoded = as_text(vault, file)
    return NoteText(content=decoded.text, hash=file.hash, warning=warning_for(vault, path, decoded))
