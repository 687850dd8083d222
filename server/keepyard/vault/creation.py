"""Builds a new vault's folder: empty, or as a byte-for-byte copy of a folder or git repository."""

import os
import shutil
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from pathlib import Path

from keepyard.durable import sync_path
from keepyard.errors import Invalid
from keepyard.fencing import Fence
from keepyard.git import ignoring, rewriting, setup
from keepyard.git.repository import Authorship, Repository, blob_id
from keepyard.git.staging import survey
from keepyard.paths import is_unicode
from keepyard.vault.watching import fingerprint

Progress = Callable[[str, int, int | None], None]
"""Told a step's name, how much of it is done, and how much there is."""

_SYNC_ONE_BY_ONE = 200
IGNORED_BY_GIT = "git ignores it"
_VANISHED = "it was moved or deleted during the import"


@dataclass(slots=True)
class BuildResult:
    head: str = ""
    left_out: dict[str, str] = field(default_factory=dict)
    """Paths of the source that were not copied, each with the reason."""
    secrets_in_history: list[str] = field(default_factory=list)
    """Files named like those that hold secrets, which came with a repository's commits."""


@dataclass(frozen=True, slots=True)
class Plan:
    by: Authorship
    message: str
    max_file_size: int
    source: str | None = None
    files: Mapping[str, bytes] = field(default_factory=dict)
    """Files to add where the source has none, such as a template's."""
    gitignore: bool = False
    """Whether it gets the ignore rules of a vault of notes."""
    progress: Progress | None = None


def build(root: Path, plan: Plan) -> BuildResult:
    """Make the repository and checkout at `root`, which must not exist. The source is only read."""
    built = BuildResult()
    folder = _source_folder(plan.source, root)
    has_history = plan.source is not None and (folder is None or _is_repository(folder))
    if plan.source and has_history:
        _report(plan, "Copying history", 0, None)
        setup.clone(str(folder or plan.source), root)
    else:
        setup.initialise(root)
    state = root / ".git" / "keepyard"
    state.mkdir()
    # No one else knows of this folder yet.
    fence = Fence(state)
    repository = Repository(root)
    if has_history:
        tracked = {path for path, _ in rewriting.versions(repository)}
        built.secrets_in_history = sorted(filter(ignoring.has_secret_name, tracked))
    paths: Iterable[str]
    if folder and not has_history:
        # Git stores each file while the next is copied.
        paths = _copy(folder, list(_walk(folder)), root, plan, built)
    elif folder and (folder / ".git").exists():
        # The checkout is what its owner sees, so its uncommitted work comes too, as one more commit.
        kept, ignored = setup.working_files(folder)
        built.left_out |= dict.fromkeys(ignored, IGNORED_BY_GIT)
        list(_copy(folder, kept, root, plan, built))
        paths = [path for path in survey(repository, repository.head(), fence) if path not in built.left_out]
        setup.restore(root, [path for path in built.left_out if repository.entry(repository.head(), path)])
    else:
        setup.check_out(root)
        paths = []
    paths = _with_additions(root, paths, plan)
    if repository.head() is None or (paths := list(paths)):
        setup.commit_files(root, paths, plan.by, plan.message)
    built.head = repository.head() or ""
    survey(repository, built.head, fence)
    for mark in ("known", "surveyed"):
        (state / f"{mark}.mark").write_text(built.head)
    (state / "swept.mark").write_text(fingerprint(root))
    _sync(root)
    return built


def _source_folder(source: str | None, root: Path) -> Path | None:
    if source is None:
        return None
    folder = Path(source).expanduser().resolve()
    if not folder.is_dir():
        if setup.is_git_url(source):
            return None
        raise Invalid(f"{source} is neither a folder nor a git URL.", "Check what you gave to --from.")
    if root.resolve().is_relative_to(folder):
        raise Invalid(f"{source} holds Keepyard's own data folder.", "Import a folder that does not.")
    return folder


def _is_repository(folder: Path) -> bool:
    return (folder / ".git").exists() or ((folder / "HEAD").is_file() and (folder / "objects").is_dir())


def _walk(folder: Path, prefix: str = "") -> Iterator[str]:
    """Every file and symbolic link below `folder`, apart from git's own."""
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise _unreadable(folder, error) from None
    for entry in entries:
        if entry.name.lower() == ".git":
            continue
        if entry.is_dir(follow_symlinks=False):
            yield from _walk(Path(entry.path), f"{prefix}{entry.name}/")
        else:
            yield prefix + entry.name


def _copy(folder: Path, paths: list[str], root: Path, plan: Plan, built: BuildResult) -> Iterator[str]:
    """Copy these paths one by one, and yield those that belong in a commit."""
    resolved, make_folder = cache(os.path.realpath), cache(partial(os.makedirs, exist_ok=True))
    for done, path in enumerate(paths, 1):
        source, target = os.path.join(folder, path), os.path.join(root, path)
        if os.path.islink(source) or resolved(parent := os.path.dirname(source)) != parent:
            built.left_out[path] = "it is a symbolic link"
        elif (status := _status(source)) and stat.S_ISDIR(status.st_mode):
            built.left_out[path] = "it is another git repository"
        elif not (status or _is_repository(folder)):
            built.left_out[path] = _VANISHED
        elif not (status and stat.S_ISREG(status.st_mode)):
            continue
        elif ignoring.holds_secrets(folder, path) and not _is_committed(root, path, source):
            built.left_out[path] = "it may hold secrets"
        elif not is_unicode(path):
            built.left_out[path] = "its name is not UTF-8"
        elif status.st_size > plan.max_file_size:
            built.left_out[path] = "it is larger than max_attachment_size"
        else:
            make_folder(os.path.dirname(target))
            try:
                shutil.copyfile(source, target)
            except PermissionError as error:
                raise _unreadable(source, error) from None
            except FileNotFoundError as error:
                if error.filename != source:
                    raise
                built.left_out[path] = _VANISHED
                continue
            if status.st_mode & 0o100:
                os.chmod(target, 0o755)
            os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
            if not ignoring.is_per_device(path):
                yield path
        _report(plan, "Copying files", done, len(paths))


def _status(file: str) -> os.stat_result | None:
    """None for a file that is gone. Git lists those whose deletion has not been committed."""
    try:
        return os.stat(file)
    except (FileNotFoundError, NotADirectoryError):
        return None


def _with_additions(root: Path, copied: Iterable[str], plan: Plan) -> Iterator[str]:
    """The paths to commit, each once its file is final: those copied, then the plan's own."""
    has_rules = False
    for path in copied:
        if path == ".gitignore":
            has_rules = True
        else:
            yield path
    _report(plan, "Committing", 0, None)
    added = _add_files(root, plan.files)
    if (plan.gitignore and _add_ignore_rules(root / ".gitignore")) or has_rules:
        added.append(".gitignore")
    yield from dict.fromkeys(added)


def _add_files(root: Path, files: Mapping[str, bytes]) -> list[str]:
    added = [path for path in files if not os.path.lexists(root / path)]
    for path in added:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(files[path])
    return added


def _is_committed(root: Path, path: str, source: str) -> bool:
    """Whether the history that was copied has this very file, so that leaving it out would hide nothing."""
    repository = Repository(root)
    if not (is_unicode(path) and (entry := repository.entry(repository.head(), path))):
        return False
    with suppress(PermissionError), open(source, "rb") as file:
        return entry.id == blob_id(file)
    return False


def _add_ignore_rules(file: Path) -> bool:
    """Whether that changed the file."""
    present = file.read_bytes() if file.is_file() else b""
    if file.is_dir() or (wanted := ignoring.with_rules(present)) == present:
        return False
    file.write_bytes(wanted)
    return True


def _sync(root: Path) -> None:
    """After a power cut, a file that never reached the disk would look like someone's edit."""
    everything = [root, *islice(root.rglob("*"), _SYNC_ONE_BY_ONE)]
    if len(everything) > _SYNC_ONE_BY_ONE:
        os.sync()
        return
    for path in everything:
        sync_path(path)


def _unreadable(path: Path | str, error: OSError) -> Invalid:
    return Invalid(f"Cannot read {path}: {error.strerror}.", "Make it readable, or move it away, and import again.")


def _report(plan: Plan, step: str, done: int, total: int | None) -> None:
    if plan.progress:
        plan.progress(step, done, total)
