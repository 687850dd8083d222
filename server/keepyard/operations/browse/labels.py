"""The names under which people see captures and tasks."""

from keepyard.formats.labels import file_label, is_capture
from keepyard.index import browse, history
from keepyard.operations.common.commits import history_of
from keepyard.paths import is_task
from keepyard.vault.handle import Vault


def label_of(vault: Vault, path: str) -> str | None:
    """A capture's first words or a task's title, even once it is deleted. None for any other file, at no cost."""
    if not (is_capture(path) or is_task(path)):
        return None
    if label := vault.index.ask(browse.labels, [path]).get(path):
        return label
    storage = vault.storage
    gone = history_of(storage).ask(history.last_blob, path)
    if gone and storage.repository.size(gone[0]) <= storage.settings.max_note_size:
        return file_label(path, storage.repository.read(gone[0]))
    return "A capture" if is_capture(path) else None
