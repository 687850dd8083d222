"""What agents and other people have changed in a person's vaults since that person last looked."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

from keepyard.access.permissions import Access
from keepyard.db import commit_records, read_marks
from keepyard.db.read_marks import ReadMark
from keepyard.errors import KeepyardError
from keepyard.index import browse, history
from keepyard.operations.browse.labels import label_of
from keepyard.operations.common.commits import history_of, milliseconds, moment_of
from keepyard.operations.common.services import Context
from keepyard.operations.history.listing import kind_of_change
from keepyard.paths import stem_of

Look = Literal["visit", "reload", "background"]
"""A visit may put away what an earlier one showed. A reload never does, and a background fetch is no look at all."""

_VAULTS, _NOTES = 6, 10
_SAME_VISIT = timedelta(hours=1)


class ChangedFile(NamedTuple):
    path: str
    """Where it is now, or last was."""
    title: str
    change: str
    exists: bool
    commits: int
    authors: list[tuple[str, str | None]]
    at: datetime


class VaultNews(NamedTuple):
    vault: str
    files: list[ChangedFile]
    total: int
    until: datetime


class News(NamedTuple):
    vaults: list[VaultNews]
    others: list[str]
    """More vaults that have changed. They move up as the first are read."""


def news(context: Context, look: Look) -> News:
    """One query finds the vaults that have changed, and only the latest few of them are opened."""
    user, now = context.user, context.now()
    reached = {access.record.id: access for access in context.reachable()}
    with context.database.read() as connection:
        marks = read_marks.of_user(connection, user.id)
        latest = commit_records.latest_by_others(connection, reached, user.id)
    read_to = dict.fromkeys(latest, user.created_at)
    for vault_id, mark in marks.items():
        is_over = look == "visit" and now - mark.shown_at > _SAME_VISIT
        read_to[vault_id] = max(mark.read_to, mark.shown_to) if is_over else mark.read_to
    changed = sorted((each for each in latest if latest[each] > read_to[each]), key=latest.__getitem__, reverse=True)
    shown = {}
    for each in changed[:_VAULTS]:
        # A vault that cannot be opened just now is only named, and says why on its own page.
        with suppress(KeepyardError):
            shown[each] = _in_vault(context, reached[each], read_to[each], latest[each])
    if look != "background":
        put_away = [each for each in latest if each in marks and read_to[each] != marks[each].read_to]
        # Changes that leave nothing to show, as to a dot-folder, count as read at once.
        read_to |= {each: latest[each] for each in shown if not shown[each].total}
        shown_to = {each: read_to[each] for each in put_away} | {each: latest[each] for each in shown}
        _save(context, [ReadMark(user.id, each, read_to[each], shown_to[each], now) for each in shown_to])
    others = [reached[each].record.full_name for each in changed if each not in shown]
    return News([each for each in shown.values() if each.total], others)


def mark_read(context: Context, until: Mapping[str, datetime]) -> None:
    """By the vault's name, the last change that the person was shown. Later ones stay new."""
    now = context.now()
    read = {each.record.id: min(at, now) for each in context.reachable() if (at := until.get(each.record.full_name))}
    _save(context, [ReadMark(context.user.id, vault_id, at, at, now) for vault_id, at in read.items()])


def _save(context: Context, marks: list[ReadMark]) -> None:
    if marks:
        with context.database.write() as connection:
            read_marks.save(connection, marks)


def _in_vault(context: Context, access: Access, after: datetime, until: datetime) -> VaultNews:
    vault = context.open(access)
    wanted = history.Filter(since=(milliseconds(after) or 0) + 1, news_to=context.user.id)
    file = history_of(vault.storage)
    found, total = file.ask(history.by_file, wanted, 0, _NOTES)
    # The person may have moved or deleted a file since, themselves.
    places = file.ask(lambda connection: [history.path_now(connection, each.net.path, each.last.id) for each in found])
    titles = vault.index.ask(browse.titles, list(filter(None, places)))
    files = []
    for (net, last, commits, authors), place in zip(found, places, strict=True):
        path = place or net.path
        title = titles.get(path) or label_of(vault, path) or stem_of(path)
        change = kind_of_change(bool(net.before), bool(net.after), bool(net.old_path))
        files.append(ChangedFile(path, title, change, place is not None, commits, authors, moment_of(last)))
    return VaultNews(access.record.full_name, files, total, until)
