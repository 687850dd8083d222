"""Paths inside a vault: which can be reached, and which may be created."""

import re
import unicodedata
from typing import NewType

from keepyard.errors import Invalid, quoted

VaultPath = NewType("VaultPath", str)
"""A relative path with forward slashes that stays inside the vault and out of its dot-folders."""

NAME_BYTES = 255

_FORBIDDEN = re.compile(r'[<>:"|?*\\\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ufeff]')
_RESERVED = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(?:com|lpt)[0-9¹²³]|git~[0-9]) *(?:\..*)?", re.I | re.S)
_GITS_OWN = re.compile(r"(?:^|[/\\])(?:\.git|git~1)[. ]*(?:$|[/\\:])", re.I)
_SURROGATE = re.compile("[\ud800-\udfff]")
_LONG_RUN = re.compile(r"([^\w\x00-\x7f]{200})")
_EXAMPLE = 'Give a path from the vault\'s root, such as "notes/Plan.md".'


def fold(text: str) -> str:
    """One spelling for all texts that differ only by case or Unicode form."""
    if text.isascii():
        return text.lower()
    # Putting accents in order takes quadratic time, so a run of more than any script has is cut.
    pieces = _LONG_RUN.split(text) if len(text) > 1000 else [text]
    return "".join([unicodedata.normalize("NFC", unicodedata.normalize("NFD", each).casefold()) for each in pieces])


def is_unicode(text: str) -> bool:
    """False for text with half a surrogate pair, which JSON and file systems can deliver but UTF-8 cannot hold."""
    return text.isascii() or not _SURROGATE.search(text)


def is_reachable(path: str) -> bool:
    return not path.startswith(".") and "/." not in path and is_unicode(path)


def is_gits_own(path: str) -> bool:
    """Whether some file system would take a part of `path` for `.git`. Git refuses to check out a tree that has one."""
    return bool(_GITS_OWN.search(path))


def is_note(path: str) -> bool:
    return path[-3:].lower() == ".md"


def is_task(path: str) -> bool:
    folder, _, name = path.lower().partition("/")
    return folder == "tasks" and "/" not in name and name.endswith(".json")


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def stem_of(path: str) -> str:
    """The file's name, without `.md` if it is a note."""
    name = name_of(path)
    return name[:-3] if is_note(name) else name


def is_under(path: str, folder: str) -> bool:
    """Whether `path` lies in `folder` or below it. The empty folder is the vault's root."""
    return not folder or fold(path).startswith(fold(folder) + "/")


def vault_path(raw: str) -> VaultPath:
    """Check that `raw` can name a file in a vault. Odd names pass, so that existing files keep working."""
    if not raw:
        raise Invalid("The path is empty.", _EXAMPLE)
    if "\0" in raw or not is_unicode(raw):
        raise Invalid(f"The path {quoted(raw)} holds a character that no file name can.", _EXAMPLE)
    if raw.startswith("/"):
        raise Invalid("The path is absolute.", _EXAMPLE)
    segments = raw.split("/")
    if "" in segments:
        raise Invalid(f"The path {quoted(raw)} has an empty part.", "Remove the doubled or trailing slash.")
    if not {".", ".."}.isdisjoint(raw.replace("\\", "/").split("/")):
        raise Invalid(f'The path {quoted(raw)} has a "." or ".." part.', _EXAMPLE)
    if not is_reachable(raw):
        raise Invalid(
            f"The path {quoted(raw)} has a part that starts with a dot, and hidden files are out of reach.",
            "Choose names without a leading dot.",
        )
    return VaultPath(raw)


def vault_folder(raw: str) -> str:
    """Check a folder as people write it, with or without its slashes. The root is the empty string."""
    trimmed = raw.strip("/")
    return vault_path(trimmed) if trimmed else ""


def unportable(name: str) -> str | None:
    """Why one file or folder name would not check out on Windows, macOS or Android."""
    if found := _FORBIDDEN.search(name):
        return f"contains {quoted(found[0])}"
    if name.endswith((" ", ".")) or name.startswith(" "):
        return "starts or ends with a space, or ends with a dot"
    if _RESERVED.fullmatch(name):
        return "is reserved on Windows"
    if len(name.encode()) > NAME_BYTES:
        return f"is longer than {NAME_BYTES} bytes"
    return None


def portable_name(name: str) -> str:
    """A name close to `name` that checks out everywhere."""
    cleaned = _FORBIDDEN.sub("-", name).strip(" .") or "untitled"
    stem, dot, suffix = cleaned.rpartition(".")
    ending = dot + suffix if stem and len(suffix) <= 16 else ""
    stem = shorten(cleaned.removesuffix(ending), NAME_BYTES - 1 - len(ending.encode()))
    cleaned = (stem + ending).rstrip(" .")
    return f"_{cleaned}" if _RESERVED.fullmatch(cleaned) else cleaned


def shorten(text: str, size: int) -> str:
    """The longest start of `text` that fits in `size` bytes of UTF-8."""
    return text.encode()[:size].decode(errors="ignore")
