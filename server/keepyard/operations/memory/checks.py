"""The gate's rules for memory, which hold whichever tool makes the change."""

import sqlite3
from collections.abc import Callable

from keepyard.errors import Invalid, quoted
from keepyard.formats.frontmatter import Frontmatter
from keepyard.formats.layers import DEFAULT_LAYER, layer_paths
from keepyard.formats.memory import declared_topic, file_names, topic_key
from keepyard.formats.resolve import link_key, resolve
from keepyard.formats.standing import Standing, standing_of
from keepyard.formats.text import decode
from keepyard.index import standings
from keepyard.index.links import Resolver
from keepyard.index.listing import memories_about
from keepyard.operations.memory.forgetting import forgetting_of
from keepyard.paths import fold, is_note, is_under, name_of
from keepyard.vault.changes import Change, ChangeSet
from keepyard.vault.gate import Writing, file_at

_NO_NEW_WORDS = ("move_note", "move_folder")
_ANSWERED = ("remember", "propose_changes")
"""The first has made this check itself, and the second puts the question to a person."""


def layer_test(writing: Writing) -> Callable[[str], bool]:
    """Tells an agent's memory layers, which share the folder, from memories."""
    folder = writing.folder("memory")
    config = writing.read(f"{folder}/memory.yaml") or writing.read(f"{folder}/memory.yml")
    layers = layer_paths(decode(config.content).text if config else None, writing.read("agent.yaml") is not None)
    return lambda path: fold(path) in layers or name_of(path) == name_of(DEFAULT_LAYER)


def refuse_forgotten(writing: Writing, changeset: ChangeSet) -> None:
    storage, caller = writing.storage, writing.access.caller
    if not caller.is_agent or caller.consent or storage.kind.all_memory or changeset.action in _ANSWERED:
        return
    for change in _notes(writing, changeset):
        path = change.path
        topic = is_under(path, "memory") and declared_topic(path, _frontmatter(writing, change.content))
        # A topic comes back as a new file, as one that is moved here, or as a new title.
        if not topic or storage.index.ask(memories_about, topic_key(topic)):
            continue
        places = [path, *(f"{writing.folder('memory')}/{name}" for name in file_names(topic))]
        if (forgotten := forgetting_of(storage, topic, places)) and not layer_test(writing)(path):
            raise forgotten.refusal(topic)


def refuse_cycles(writing: Writing, changeset: ChangeSet) -> None:
    """A person's push is let through, since it may be a day's work. Reading copes with the cycle that it brings."""
    if changeset.incoming and not writing.access.caller.is_agent:
        return
    written = {each.path: standing_of(_frontmatter(writing, each.content)) for each in _written(writing, changeset)}
    removed = {change.path for change in changeset.changes if change.size is None}
    for path in (path for path, standing in written.items() if standing.successor):
        was = file_at(writing.storage, writing.head, path)
        if was and standing_of(_frontmatter(writing, was.content)).successor == written[path].successor:
            continue
        ahead = {each.path: standing_of(_frontmatter(writing, each.content)) for each in writing.ahead}
        if cycle := writing.storage.index.ask(_cycle, path, ahead | written, removed):
            raise Invalid(
                f"This would make a cycle of notes that supersede each other: {' → '.join(map(quoted, cycle))}.",
                "To go back to an older note, first remove its superseded_by property.",
            )


def _cycle(connection: sqlite3.Connection, start: str, written: dict[str, Standing], removed: set[str]) -> list[str]:
    resolver, trail = Resolver(connection), [start]
    while True:
        path = trail[-1]
        standing = written[path] if path in written else standings.entries(connection, [path])[path].standing
        if not standing.successor:
            return []
        named, aliased = resolver.candidates(standing.successor)
        named = [*named, *(each for each in written if link_key(each) == link_key(standing.successor))]
        following = resolve(path, standing.successor, standing.successor_kind or "wiki", named, aliased)
        if following is None or following in removed or following in trail[1:]:
            return []
        trail.append(following)
        if following == start:
            return trail


def _written(writing: Writing, changeset: ChangeSet) -> list[Change]:
    """The notes that get new text, as those that move or have their links mended do not."""
    carried = set(changeset.detail.get("carried", ()))
    notes = () if changeset.action in _NO_NEW_WORDS else _notes(writing, changeset)
    return [each for each in notes if each.path not in carried]


def _notes(writing: Writing, changeset: ChangeSet) -> list[Change]:
    limit = writing.storage.settings.max_note_size
    return [each for each in changeset.changes if is_note(each.path) and 0 < (each.size or 0) <= limit]


def _frontmatter(writing: Writing, content: bytes | None) -> Frontmatter:
    return writing.parsed(content or b"").frontmatter
