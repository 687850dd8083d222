"""Names what a change does, from the files that it touches and never from the tool that made it."""

from functools import cache

from keepyard.formats.agents.automation import is_program
from keepyard.formats.agents.library import inlined_paths
from keepyard.formats.agents.reader import Reader
from keepyard.operations.agents.snapshot import CommitTree
from keepyard.paths import fold
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.gate import Writing

EFFECTS = {
    "create": "create files",
    "edit": "edit files",
    "move": "move files",
    "delete": "delete files",
    "remember": "write memories",
    "run": "run programs",
}
"""Those that a policy can ask about, each with the words that follow "may"."""
INSTRUCT = "instruct"
"""A change to what instructs or configures agents, or Obsidian. It always asks."""
RECORD = "record"
"""A change to records rather than files. Only paranoid mode asks."""

_MANIFEST = "agent.yaml"
_MARKERS = (_MANIFEST, "plugin.yaml")
_ALWAYS = {
    *_MARKERS,
    "soul.md",
    "rules.md",
    "duties.md",
    "agents.md",
    "rules",
    "skills",
    "workflows",
    ".vault-operator",
}
_LAYERS = ("memory/memory.yaml", "memory/memory.yml")
_IN_AN_AGENT = {"hooks", "tools", "plugins", "schedules", "agents", "knowledge", "examples"}


def effects_of(writing: Writing, changeset: ChangeSet) -> dict[str, str]:
    """Each effect, with the first path that has it."""
    repository, head = writing.store.repository, writing.head
    protected = _protected(writing, [change.path for change in changeset.changes])
    before = {change.path: repository.entry(head, change.path) for change in changeset.changes}
    existed = {path: entry.id for path, entry in before.items() if entry and not entry.is_folder}
    moved = _moved(changeset, existed)
    found: dict[str, str] = {}
    for change in changeset.changes:
        effect = "move" if change.path in moved else _plain_effect(change, change.path in existed)
        found.setdefault(INSTRUCT if change.path in protected else effect, change.path)
    return found


def _plain_effect(change: Change, existed: bool) -> str:
    if change.size is None:
        return "delete"
    if fold(change.path).startswith("memory/"):
        return "remember"
    return "edit" if existed else "create"


def _moved(changeset: ChangeSet, existed: dict[str, str]) -> set[str]:
    """Both ends of each file that turns up unchanged at a new path. One that also changes is deleted and created."""
    leaving: dict[str, list[str]] = {}
    for change in changeset.changes:
        if change.size is None and change.path in existed:
            leaving.setdefault(existed[change.path], []).append(change.path)
    moved: set[str] = set()
    for change in changeset.changes if leaving else ():
        if change.path not in existed and (sources := leaving.get(change.blob or "")):
            moved |= {sources.pop(), change.path}
    return moved


def configures_obsidian(path: str) -> bool:
    """Any folder can be opened as a vault, and a device's own settings may be in one like `.obsidian-mobile`."""
    return any(part.startswith(".obsidian") for part in fold(path).split("/"))


def _protected(writing: Writing, paths: list[str]) -> set[str]:
    tops = {path: fold(path).partition("/")[0] for path in paths}
    found = {path for path, top in tops.items() if top in _ALWAYS or configures_obsidian(path)}
    maybe = {path for path, top in tops.items() if top in _IN_AN_AGENT or fold(path) in _LAYERS}
    # Changing a program withdraws the approval of the agent's scripts, which would switch a guarding hook off.
    maybe |= set(filter(is_program, paths))
    if maybe and _MANIFEST in {*tops.values(), *map(fold, writing.store.repository.names(writing.head, ""))}:
        found |= maybe
    return found | _named_by_a_definition(writing, paths)


def _named_by_a_definition(writing: Writing, paths: list[str]) -> set[str]:
    """A parent, a sub-agent or a plugin can be in any folder, and an inlined file anywhere."""
    reader = Reader(CommitTree(writing.store.repository, writing.head), writing.store.settings)

    @cache
    def inlined(home: str) -> set[str] | None:
        """None if the folder defines nothing."""
        defines = any(reader.tree.kind(home + marker) for marker in _MARKERS)
        return set(map(fold, inlined_paths(reader, home))) if defines else None

    def instructs(path: str) -> bool:
        parts = path.split("/")
        for depth, part in enumerate(parts):
            named = inlined("".join(f"{folder}/" for folder in parts[:depth]))
            if named is not None and (fold(path) in named or (depth and fold(part) in _ALWAYS | _IN_AN_AGENT)):
                return True
        # A folder is looked for before a vault, so a new manifest could stand in for a parent that is kept elsewhere.
        return fold(parts[-1]) in _MARKERS

    return set() if inlined("") is None else set(filter(instructs, paths))
