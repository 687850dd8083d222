"""What a change may contain: sizes, bounded YAML, and new names that check out on every system."""

from collections import ChainMap
from collections.abc import Collection

from keepyard.bounded import BoundedDict
from keepyard.errors import Conflict, Invalid, TooLarge, quoted, size_text
from keepyard.formats.frontmatter import read_frontmatter
from keepyard.formats.safe_yaml import YamlLimits
from keepyard.formats.text import decode
from keepyard.git.repository import Repository
from keepyard.paths import fold, is_note, is_task, portable_name, unportable
from keepyard.settings import Settings

_folded = BoundedDict[str, dict[str, str]](8)
"""By the id of a folder's tree. The writes of one group are all checked against the same few."""


def check_size(settings: Settings, path: str, size: int) -> None:
    name = "max_note_size" if is_note(path) or is_task(path) else "max_attachment_size"
    if size > (limit := getattr(settings, name)):
        raise TooLarge(
            f"{quoted(path)} would be larger than the limit of {size_text(limit)} ({name}).",
            "Split it into smaller files.",
        )


def check_content(settings: Settings, path: str, content: bytes) -> None:
    check_size(settings, path, len(content))
    if is_note(path) and (refusal := read_frontmatter(decode(content).text, YamlLimits.of(settings)).refusal):
        raise refusal


class NewNames:
    """Checks the paths that one change creates against the commit it builds on, and against each other."""

    def __init__(
        self, repository: Repository, head: str | None, settings: Settings, removed: Collection[str], *, portable: bool
    ) -> None:
        self._repository = repository
        self._head = head
        self._limit = settings.max_path_bytes
        self._removed = set(removed)
        self._portable = portable
        self._siblings: dict[str, ChainMap[str, str]] = {}
        self._added: dict[str, bool] = {}

    def add(self, path: str, old_names: Collection[str] = ()) -> None:
        """`old_names` are names that the vault has or had, which keep working however odd they are."""
        if len(path.encode()) > self._limit:
            raise Invalid(f"The path is longer than the limit of {self._limit} bytes (max_path_bytes).", "Shorten it.")
        parts = path.split("/")
        for count, name in enumerate(parts, 1):
            folder, part, is_folder = "/".join(parts[: count - 1]), "/".join(parts[:count]), count < len(parts)
            existing = self._added[part] if part in self._added else self._is_folder(part)
            if existing is not None and existing != is_folder:
                raise Conflict(f"{quoted(part)} is a {'folder' if existing else 'file'}.", "Choose another path.")
            if existing is None and self._portable:
                self._check_name(folder, name, parts[count:], is_old=name in old_names)
            self._added[part] = is_folder

    def _check_name(self, folder: str, name: str, rest: list[str], *, is_old: bool) -> None:
        def with_name(other: str) -> str:
            return quoted("/".join(filter(None, [folder, other, *map(portable_name, rest)])), 1024)

        if not is_old and (reason := unportable(name)):
            raise Invalid(
                f"The name {quoted(name)} {reason}, so the vault would not check out on every system.",
                f"Use {with_name(portable_name(name))}.",
            )
        if folder not in self._siblings:
            self._siblings[folder] = ChainMap({}, _folded_names(self._repository, self._head, folder))
        twin = self._siblings[folder].get(fold(name))
        twin_path = f"{folder}/{twin}".lstrip("/")
        if twin is not None and (twin_path in self._added or self._is_folder(twin_path) is not None):
            raise Conflict(
                f"The name {quoted(name)} differs from the existing {quoted(twin)} only by case or Unicode form.",
                f"Use {with_name(twin)}, or a different name.",
            )
        self._siblings[folder][fold(name)] = name

    def _is_folder(self, path: str) -> bool | None:
        """None if nothing will be at `path` once the change's deletions are made."""
        entry = self._repository.entry(self._head, path)
        if entry is None or path in self._removed:
            return None
        if entry.is_folder and any(removed.startswith(f"{path}/") for removed in self._removed):
            names = self._repository.names(self._head, path)
            return True if any(self._is_folder(f"{path}/{name}") is not None for name in names) else None
        return entry.is_folder


def _folded_names(repository: Repository, head: str | None, folder: str) -> dict[str, str]:
    if (entry := repository.entry(head, folder)) is None:
        return {}
    if (names := _folded.get(entry.id)) is None:
        names = _folded[entry.id] = {fold(name): name for name in repository.names(head, folder)}
    return names
