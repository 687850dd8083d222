"""Names what a change does, from the files that it touches and never from the tool that made it."""

from collections.abc import Callable

from keepyard.extensions import ExtensionPoint
from keepyard.formats.instructions import is_instruction_file
from keepyard.formats.standing import standing_of
from keepyard.operations.guardrails.imported import imported_paths
from keepyard.paths import fold, is_note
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
"""A change to what instructs or configures agents, or people's programs. It always asks."""
RECORD = "record"
"""A change to records rather than files. Only paranoid mode asks."""

PROTECTORS = ExtensionPoint[Callable[[Writing, list[str]], set[str]]]()
"""Each picks, from the paths of a change, more of those that instruct agents."""
MARKERS = ("agent.yaml", "plugin.yaml")
ALWAYS_PROTECTED = {*MARKERS, "soul.md", "rules.md", "duties.md", "agents.md", "rules", "skills", "workflows"}
_MERGE_RULES = "memory/.gitattributes"
_OBEYED = (
    *(".obsidian", ".vault-operator", ".vscode", ".idea", ".devcontainer", ".envrc"),
    *(".github", ".gitlab", ".gitea", ".forgejo", ".circleci"),
    *(".claude", ".cursor", ".codex", ".gemini", ".mcp.json", ".agent", ".opencode", ".windsurf", ".devin", ".zed"),
    *(".rules", ".cline", ".roo", ".kilo", ".kiro", ".junie", ".goose", ".aider", ".amazonq", ".augment", ".continue"),
    *(".qwen", ".trae", ".crush", ".factory", ".openhands", ".codebuddy", ".aiassistant"),
)
"""How the hidden names start that well-known programs take orders from."""


def effects_of(writing: Writing, changeset: ChangeSet) -> dict[str, str]:
    """Each effect, with the first path that has it."""
    repository, head = writing.storage.repository, writing.head
    protected = _protected(writing, changeset)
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


def is_hidden(path: str) -> bool:
    """Editors, coding agents, Obsidian and CI services all take their orders from names that start with a dot.

    A `.gitkeep` only holds an empty folder's place, and nothing reads it.
    """
    return "/." in f"/{path}".removesuffix("/.gitkeep")


def _touches_a_pin(writing: Writing, change: Change) -> bool:
    """A pinned note is in every agent's context, as instructions are."""
    repository, settings = writing.storage.repository, writing.storage.settings
    if not (is_note(change.path) or writing.storage.kind.all_text):
        return False
    before, limit = repository.entry(writing.head, change.path), settings.max_note_size
    old = writing.read_blob(before.id) if before and before.is_file and repository.size(before.id) <= limit else None
    versions = old, change.content if (change.size or 0) <= limit else None
    return any(standing_of(writing.parsed(data).frontmatter).pinned for data in versions if data)


def _protected(writing: Writing, changeset: ChangeSet) -> set[str]:
    paths = [change.path for change in changeset.changes]
    found = {path for path in paths if fold(path).partition("/")[0] in ALWAYS_PROTECTED}
    imported = imported_paths(writing.storage.repository, writing.head)
    found |= {path for path in paths if is_instruction_file(path) or fold(path) in imported}
    found |= {change.path for change in changeset.changes if _touches_a_pin(writing, change)}
    if writing.storage.kind.any_names:
        # Hidden names are ordinary here, and may come through an API that cannot wait for an approval.
        found |= {path for path in paths if any(part.startswith(_OBEYED) for part in fold(path).split("/"))}
    else:
        # Outside a push or a merge, the gate lets only the memory tool write its merge rules.
        found |= {path for path in paths if is_hidden(path) and (changeset.incoming or fold(path) != _MERGE_RULES)}
    return found.union(*(protect(writing, paths) for protect in writing.storage.wiring[PROTECTORS]))
