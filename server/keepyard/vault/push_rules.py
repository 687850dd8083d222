"""The gate's rules for commits that were made elsewhere: folders, sizes, kinds of file, and names."""

from collections.abc import Sequence

from keepyard.access.permissions import Access
from keepyard.errors import Conflict, Invalid, TooLarge, quoted, size_text
from keepyard.git import trees
from keepyard.git.repository import Repository
from keepyard.git.trees import Delta
from keepyard.paths import fold, folder_of, is_note, is_task, is_unicode, name_of, portable_name, unportable
from keepyard.settings import Settings
from keepyard.vault import rules
from keepyard.vault.changes import Change, StoredChange

_SUBMODULE = 0o160000
_LARGEST_TREE = 64 << 20


class PushValidator:
    """Goes through the steps of one push or merge, within one budget."""

    def __init__(self, repository: Repository, access: Access, settings: Settings) -> None:
        self._repository = repository
        self._access = access
        self._settings = settings
        self._steps_left: float = settings.max_push_files
        self._versions: dict[tuple[str, str], Change] = {}
        self._checked: set[tuple[str, bool, bool]] = set()

    @property
    def versions(self) -> tuple[Change, ...]:
        """Each file that a step so far has written."""
        return tuple(self._versions.values())

    def step(self, commit: str, parents: Sequence[str]) -> list[Delta]:
        """Check what `commit` has that none of `parents` had. Returns how it differs from the first."""
        repository = self._repository
        deltas = self._differences(parents[0] if parents else None, commit)
        own = [
            delta
            for delta in deltas
            if all(repository.entry(parent, delta.path) != delta.after for parent in parents[1:])
        ]
        self._check_changes(own)
        self._check_names(commit, parents, [delta.path for delta in deltas if delta.after and not delta.before])
        return deltas

    def whole(self, old: str | None, new: str) -> list[Delta]:
        """Check a move of the main branch, which may bring files that no one new commit did."""
        self._steps_left = self._settings.max_push_files
        deltas = self.step(new, [old] if old else [])
        limit = self._settings.max_push_size
        if sum(self._repository.size(delta.after.id) for delta in deltas if delta.after) > limit:
            raise TooLarge(f"The files come to more than {size_text(limit)} (max_push_size).", "Bring fewer at a time.")
        return deltas

    def merged(self, head: str, deltas: list[Delta]) -> None:
        """Check what merging checked commits does to the main branch. A move there may take an edit to another path."""
        self._check_changes(deltas)
        removed = [delta.path for delta in deltas if not delta.after]
        names = rules.NewNames(self._repository, head, self._settings, removed, portable=True)
        for path in (delta.path for delta in deltas if delta.after and not delta.before):
            try:
                names.add(path, old_names=path.split("/"))
            except Conflict as error:
                message = f"{quoted(path)} does not fit with what was added since you pulled. {error.message}"
                raise Conflict(message, "Rename yours and commit, then push before you pull.") from None

    def _check_changes(self, deltas: list[Delta]) -> None:
        for delta in deltas:
            if not is_unicode(delta.path):
                raise Invalid(f"The name {quoted(delta.path)} is not UTF-8.", "Rename it.")
        self._access.require_write(delta.path for delta in deltas)
        for delta in deltas:
            self._check_file(delta)

    def _differences(self, old: str | None, new: str) -> list[Delta]:
        """A few small trees can stand for billions of paths, so every step of the walk is counted."""

        def read(tree: str) -> bytes:
            self._spend(0.25)
            if self._repository.size(tree) > _LARGEST_TREE:
                raise TooLarge("A folder has too many files.", "Divide it.")
            return self._repository.read(tree)

        deltas = []
        try:
            for delta in trees.differences(read, self._repository.tree_id(old), self._repository.tree_id(new)):
                self._spend(1)
                deltas.append(delta)
        except RecursionError:
            raise Invalid("Folders are nested too deeply.", "Shorten their paths.") from None
        return deltas

    def _spend(self, steps: float) -> None:
        self._steps_left -= steps
        if self._steps_left < 0:
            limit = self._settings.max_push_files
            raise TooLarge(f"There are more than {limit} changes to files (max_push_files).", "Bring fewer at a time.")

    def _check_file(self, delta: Delta) -> None:
        path, _, after = delta
        if after is None:
            return
        if not after.is_file:
            kind = "a submodule" if after.mode == _SUBMODULE else "a symbolic link"
            raise Invalid(f"{quoted(path)} is {kind}, and a vault holds only files.", "Add the files themselves.")
        if (key := (after.id, is_note(path), is_task(path))) not in self._checked:
            rules.check_size(self._settings, path, self._repository.size(after.id))
            if is_note(path):
                rules.check_content(self._settings, path, self._repository.read(after.id))
            self._checked.add(key)
        self._versions.setdefault((path, after.id), StoredChange(self._repository, delta))

    def _check_names(self, commit: str, parents: Sequence[str], added: list[str]) -> None:
        """Odd names and twins that a parent already has keep working."""
        repository = self._repository
        seen: set[str] = set()
        siblings: dict[str, dict[str, list[str]]] = {}
        for path in added:
            part = path
            while part and part not in seen:
                seen.add(part)
                holders = [parent for parent in parents if repository.entry(parent, part)] if is_unicode(part) else []
                if not holders:
                    self._check_new_name(part)
                folder = folder_of(part)
                if folder not in siblings:
                    siblings[folder] = {}
                    for name in repository.names(commit, folder):
                        siblings[folder].setdefault(fold(name), []).append(f"{folder}/{name}".lstrip("/"))
                for twin in siblings[folder].get(fold(name_of(part)), ()):
                    if twin != part and not any(repository.entry(parent, twin) for parent in holders):
                        raise Conflict(
                            f"{quoted(part)} and {quoted(twin)} differ only by case or Unicode form.", "Rename one."
                        )
                part = folder

    def _check_new_name(self, path: str) -> None:
        if not is_unicode(path):
            raise Invalid(f"The name {quoted(path)} is not UTF-8.", "Rename it.")
        if len(path.encode()) > (limit := self._settings.max_path_bytes):
            raise Invalid(f"{quoted(path)} is longer than {limit} bytes (max_path_bytes).", "Shorten it.")
        if reason := unportable(name_of(path)):
            raise Invalid(
                f"The name of {quoted(path)} {reason}, so the vault would not check out on every system.",
                f"Use {quoted(portable_name(name_of(path)), 255)}.",
            )
