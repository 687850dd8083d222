"""Which files the note operations handle, and how they report on them."""

from keepyard.errors import Invalid, TooLarge, quoted, size_text
from keepyard.formats.frontmatter import read_frontmatter
from keepyard.formats.safe_yaml import YamlLimits
from keepyard.formats.standing import unread_expiry
from keepyard.formats.text import Decoded, decode
from keepyard.paths import VaultPath, is_note, is_task, vault_path
from keepyard.vault.gate import File, Writing
from keepyard.vault.handle import Vault


def text_path(vault: Vault, raw: str) -> VaultPath:
    path = vault_path(raw)
    if not (is_note(path) or is_task(path) or vault.storage.kind.all_text):
        raise Invalid(f"{quoted(path)} is not a note.", 'Give a path that ends in ".md", or "tasks/<id>.json".')
    return path


def as_text(vault: Vault, file: File, writing: Writing | None = None) -> Decoded:
    """With `writing`, the gate's checks need not decode the file again."""
    if file.size > (limit := vault.storage.settings.max_note_size):
        raise TooLarge(
            f"{quoted(file.path)} is larger than the limit of {size_text(limit)} (max_note_size).",
            "Open it through git, and split it.",
        )
    return writing.parsed(file.content).decoded if writing else decode(file.content)


def warning_for(vault: Vault, path: str, decoded: Decoded) -> str | None:
    """What had to be guessed or passed over to read this file."""
    front = read_frontmatter(decoded.text if is_note(path) else "", YamlLimits.of(vault.storage.settings))
    expiry = unread_expiry(front)
    ignored = expiry and f"It does not expire, since {quoted(expiry)} is not a date such as 2027-03-31."
    return " ".join(filter(None, [decoded.warning, front.warning, ignored])) or None
