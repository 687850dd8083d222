"""What waits in each of a person's vaults: tasks, captures and memories to review.

Every page counts a person's tasks, in all their vaults. So each worker keeps a small summary of each vault, read from
git when the vault has changed. That builds no index, and leaves the pool of open vaults alone.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from keepyard.access.permissions import Access
from keepyard.db import commit_records, memory_records
from keepyard.errors import Invalid, KeepyardError
from keepyard.formats.tasks import due_day, parse_task
from keepyard.git.trees import differences
from keepyard.logs import log_failure
from keepyard.operations.common.services import Context, Services
from keepyard.operations.memory.review import ListReview, list_review
from keepyard.paths import fold, is_note, is_reachable, is_task
from keepyard.vault.storage import Storage

_REVIEWED_AT_ONCE = 5


class DatedTask(NamedTuple):
    due: date
    title: str
    path: str
    assignee: str


@dataclass(slots=True)
class Summary:
    last_write: int = 0
    """The number of its audit row."""
    hour: float = 0
    tasks: dict[tuple[str, str], DatedTask | None] = field(default_factory=dict)
    """By path and blob, so that only a changed file is read again. None if it is done, or is due for no one."""
    captures: int = 0
    has_memories: bool = False


class Summaries:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._known: dict[str, Summary] = {}
        self.reviews: dict[str, tuple[object, int]] = {}
        """By vault id: what the count of memories to review depended on, and that count."""

    def of(self, vaults: Sequence[Access]) -> list[tuple[Access, Summary]]:
        with self._services.database.read() as connection:
            latest = commit_records.latest(connection, [access.record.id for access in vaults])
        # A commit made by hand in a checkout leaves no record, so a summary also ends with the hour.
        hour = self._services.clock().timestamp() // 3600
        return [(access, self._one(access.record.id, latest.get(access.record.id, 0), hour)) for access in vaults]

    def _one(self, vault_id: str, last_write: int, hour: float) -> Summary:
        summary = earlier = self._known.get(vault_id) or Summary()
        if (earlier.last_write, earlier.hour) != (last_write, hour):
            summary = Summary(last_write, hour)
            try:
                _fill(summary, self._services.vaults.open_aside(vault_id), earlier)
            except Exception as error:
                # One damaged vault must not take down the pages of all the others.
                log_failure("a vault could not be summarised", error)
            self._known[vault_id] = summary
        return summary


def _fill(summary: Summary, storage: Storage, earlier: Summary) -> None:
    repository = storage.repository
    head = repository.head()
    summary.has_memories = storage.kind.all_memory
    for name in repository.names(head, ""):
        summary.has_memories |= fold(name) == "memory"
        if fold(name) not in ("inbox", "tasks") or not (folder := repository.entry(head, name)) or not folder.is_folder:
            continue
        for file in differences(repository.read, None, folder.id):
            path = f"{name}/{file.path}"
            if not (file.after and file.after.is_file and is_reachable(path)):
                continue
            summary.captures += fold(name) == "inbox" and is_note(path)
            if is_task(path):
                key = path, file.after.id
                summary.tasks[key] = earlier.tasks[key] if key in earlier.tasks else _dated_task(storage, *key)


def _dated_task(storage: Storage, path: str, blob: str) -> DatedTask | None:
    if storage.repository.size(blob) <= storage.settings.max_note_size:
        with suppress(Invalid):
            task = parse_task(storage.repository.read(blob))
            if task["status"] != "done" and task.get("assignee") and (due := due_day(task)):
                return DatedTask(due, task["title"], path, fold(str(task["assignee"])).strip().lstrip("@"))
    return None


def due_tasks(context: Context, vaults: Sequence[Access]) -> Iterator[tuple[Access, DatedTask]]:
    """Those assigned to the caller, by name or address, that are due today or overdue."""
    me, today = {fold(context.user.name), fold(context.user.email or context.user.name)}, context.today()
    for access, summary in context.services.part(Summaries).of(vaults):
        yield from (
            (access, task) for task in summary.tasks.values() if task and task.assignee in me and task.due <= today
        )


class Chores(NamedTuple):
    captures: dict[str, int]
    """By the vault's name, as is the next."""
    reviews: dict[str, int]
    unchecked: int
    """How many vaults' memories are still to be looked through."""


def chores(context: Context, vaults: Sequence[Access]) -> Chores:
    """Comparing memories takes a vault's index, so one call does it for only a few vaults, and the next goes on."""
    summaries = context.services.part(Summaries)
    summarised, known = summaries.of(vaults), summaries.reviews
    remembering = [(access, summary) for access, summary in summarised if summary.has_memories]
    with context.database.read() as connection:
        kept = memory_records.count_kept(connection, [access.record.id for access, _ in remembering])
    outdated = []
    for access, summary in remembering:
        basis = summary.last_write, kept.get(access.record.id), access.record.settings, context.now().date()
        if known.get(access.record.id, (None, 0))[0] != basis:
            outdated.append((summary.last_write, access, basis))
    for _, access, basis in sorted(outdated, key=lambda each: -each[0])[:_REVIEWED_AT_ONCE]:
        total = 0
        with suppress(KeepyardError):
            total = list_review.run(context, context.open(access), ListReview(limit=1)).total
        known[access.record.id] = basis, total
    return Chores(
        {access.record.full_name: summary.captures for access, summary in summarised if summary.captures},
        {each.record.full_name: count for each, _ in remembering if (count := known.get(each.record.id, (0, 0))[1])},
        max(0, len(outdated) - _REVIEWED_AT_ONCE),
    )
