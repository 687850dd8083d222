"""What waits for one person's answer, in all their vaults. Home lists it, and every page counts it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from keepyard.access.permissions import Access
from keepyard.extensions import ExtensionPoint
from keepyard.operations.admin.authority import acts_for, open_offer
from keepyard.operations.browse.chores import due_tasks
from keepyard.operations.common.services import Context
from keepyard.operations.guardrails.reviewing import count_waiting
from keepyard.vault.handle import Vault
from keepyard.web.html import url


@dataclass(frozen=True, slots=True)
class Need:
    text: str
    href: str
    """The page on which to answer it."""
    icon: str
    detail: str = ""
    urgency: str = ""
    """A word or two that stand out, such as "overdue"."""


NEEDS = ExtensionPoint[Callable[[Context, Sequence[Access]], Iterable[Need]]]()
"""Each is given the vaults that the person can read. It is asked for every page, so it must be cheap."""


def needs(context: Context) -> list[Need]:
    """All but the requests for approval, which may be many, and so are counted without being read."""
    vaults = context.reachable()
    return [need for source in context.wiring[NEEDS] for need in source(context, vaults)]


def count_needs(context: Context, _: Vault | None) -> int:
    return count_waiting(context) + len(needs(context))


def offers(context: Context, vaults: Sequence[Access]) -> Iterator[Need]:
    for record in (access.record for access in vaults if access.record.offered_to):
        with context.database.read() as connection:
            taker = open_offer(connection, record)
            is_mine = taker and acts_for(context, connection, taker.name)
        if taker and is_mine:
            to = "you" if taker.id == context.user.id else taker.name
            yield Need(
                f"{record.owner} offers {to} a vault",
                url("v", record.full_name, "settings"),
                "folder",
                record.full_name,
            )


def tasks(context: Context, vaults: Sequence[Access]) -> Iterator[Need]:
    today = context.today()
    active = [access for access in vaults if not access.record.archived_at]
    for access, task in sorted(due_tasks(context, active), key=lambda each: each[1]):
        name, days = access.record.full_name, (today - task.due).days
        urgency = f"{days} day{'s' * (days > 1)} overdue" if days else "due today"
        yield Need(task.title, url("v", name, "task", task.path), "tasks", name, urgency)
