"""What a caller has seen of a folder, and the files in it."""

from keepyard.errors import Conflict, counted, quoted
from keepyard.formats.text import content_hash
from keepyard.index import inventory
from keepyard.paths import fold, is_unicode, name_of, vault_folder
from keepyard.vault import transaction
from keepyard.vault.gate import Writing
from keepyard.vault.handle import Vault


def find_folder(vault: Vault, given: str) -> str | None:
    """The folder of that path, or else one that differs from it only by case or Unicode form."""
    repository, head, found = vault.storage.repository, vault.head(), ""
    for name in given.strip("/").split("/"):
        twins = [each for each in repository.names(head, found) if fold(each) == fold(name) and each[0] != "."]
        if not twins:
            return None
        found = f"{found}/{name if name in twins else twins[0]}".lstrip("/")
        if not ((entry := repository.entry(head, found)) and entry.is_folder):
            return None
    return found


def folder_hash(vault: Vault, folder: str, commit: str | None = None) -> str | None:
    """It changes when any file in the folder is added, edited or removed."""
    entry = vault.storage.repository.entry(commit or vault.head(), folder) if folder else None
    return content_hash(f"folder:{entry.id}".encode()) if entry and entry.is_folder else None


def files_in(vault: Vault, folder: str) -> list[str]:
    listed = vault.index.ask(inventory.files, folder, True, "", None)[0]
    return [path for path, _ in listed if path.startswith(f"{folder}/")]


def destination(folder: str, given: str, to: str) -> str:
    """The new path of the folder that was named `given`. A `to` that ends with a slash is one to move into."""
    return vault_folder(to + name_of(folder) * (to.endswith("/") and not given.endswith("/")))


def moved_path(path: str, folder: str, to: str) -> str:
    return (to + path[len(folder) :]).lstrip("/")


def settle(writing: Writing, folder: str) -> None:
    """Commit what has been saved in the folder on disk, so that a change to all of it leaves nothing out."""
    storage = writing.storage
    differing = filter(is_unicode, storage.survey(writing.head))
    transaction.commit_outside_edits(storage, [path for path in differing if path.startswith(f"{folder}/")])


def require_seen(vault: Vault, folder: str, given: str | None) -> None:
    """The refusal has no hash, which would let a retry remove what no one has looked at."""
    hint = "Call list_notes with that folder, look at what it holds, and pass the hash that comes with it as baseHash."
    if given is None:
        files = counted(len(files_in(vault, folder)), "file")
        problem = f"{quoted(folder)} is a folder of {files}, and no baseHash was given."
        raise Conflict(problem, hint=hint, reason="hash_required")
    if given != folder_hash(vault, folder):
        raise Conflict(f"The folder {quoted(folder)} has changed since it was listed.", hint=hint, reason="stale_hash")
