"""The one task in a process that looks for changes on behalf of all its open pages. It runs only while there are any.

It reads branches from the data folder and requests from the database, so it sees a change whoever made it, and needs
nothing of the database that a pooler would break.
"""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from contextvars import Context as Variables
from functools import cache, partial

from anyio import CapacityLimiter, to_thread

from keepyard.access import permissions
from keepyard.access.caller import Caller
from keepyard.access.permissions import Access
from keepyard.db import audit, sign_in
from keepyard.logs import log_failure
from keepyard.operations.common.services import Context, Services
from keepyard.web.live import versions
from keepyard.web.live.presence import Presence, Present, others
from keepyard.web.live.tabs import Ending, Report, Tab
from keepyard.web.live.versions import Topic

MOST_PER_USER = 100
_TICK_SECONDS = 0.25
_RECHECK_SECONDS = 2
"""Whatever ends access is audited, and so noticed at the next tick, except that a session also ends by the clock."""
_RETRY_SECONDS = 5
_EXAMINING_THREADS = 4

News = list[tuple[Tab, Report, list[Topic]]]
"""For each tab, the report that was compared, and the topics in which it is out of date."""


class Watcher:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._presence = services.part(Presence)
        self.tabs: set[Tab] = set()
        self._task: asyncio.Task[None] | None = None
        self._examining: dict[str, asyncio.Task[None]] = {}
        self._threads = CapacityLimiter(_EXAMINING_THREADS)
        self._stopping = asyncio.Event()
        self._audited, self._checked = 0, 0.0

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    def join(self, tab: Tab) -> bool:
        """False if its user has too many."""
        if sum(each.caller.user_id == tab.caller.user_id for each in self.tabs) >= MOST_PER_USER:
            return False
        self.tabs.add(tab)
        if not self.is_running:
            # It outlives the request that starts it, whose id must not be on its log lines.
            self._task = asyncio.create_task(self._run(), context=Variables())
        return True

    def leave(self, tab: Tab) -> None:
        self.tabs.discard(tab)

    async def finished(self) -> None:
        """For a server that has closed its sockets, and is about to close the database."""
        self.tabs.clear()
        self._stopping.set()
        await asyncio.gather(*filter(None, [self._task]), *self._examining.values())

    async def _run(self) -> None:
        while self.tabs:
            try:
                await self._tick()
                await asyncio.sleep(_TICK_SECONDS)
            except Exception as error:
                log_failure("open pages could not be kept up to date", error)
                await self._rest()
            if not self.tabs:
                await to_thread.run_sync(self._presence.publish, {})

    async def _rest(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._stopping.wait(), _RETRY_SECONDS)

    async def _tick(self) -> None:
        is_due = await to_thread.run_sync(self._rights_may_have_changed)
        await self._check([tab for tab in self.tabs if tab.report and (is_due or tab.reached is None)])
        watched = [(tab, tab.report, tab.access) for tab in self.tabs if tab.report and tab.reached is not None]
        news, behind = await to_thread.run_sync(self._look, watched)
        for vault_id in behind.keys() - self._examining.keys():
            self._examining[vault_id] = asyncio.create_task(self._examine(*behind[vault_id]))
        await self._tell(news)

    def _rights_may_have_changed(self) -> bool:
        with self._services.database.read() as connection:
            audited = audit.latest_id(connection)
        if audited == self._audited and time.monotonic() - self._checked < _RECHECK_SECONDS:
            return False
        self._audited, self._checked = audited, time.monotonic()
        return True

    async def _check(self, tabs: Collection[Tab]) -> None:
        """Look up these tabs' rights afresh, and end those that have lost them."""
        if not tabs:
            return
        rights = await to_thread.run_sync(self._rights, {tab.caller.session or "": tab.caller for tab in tabs})
        for tab in tabs:
            tab.reached = rights.get(tab.caller.session or "")
            if tab.reached is None:
                self._end(tab, Ending.SIGNED_OUT)
            elif tab.report and tab.report.vault and not tab.access:
                self._end(tab, Ending.NO_VAULT)

    def _rights(self, sessions: dict[str, Caller]) -> dict[str, dict[str, Access]]:
        """For each session that is still valid, its vaults by name."""
        with self._services.database.read() as connection:
            valid = sign_in.valid_sessions(connection, sessions, self._services.clock())
            users = {sessions[each].user_id: sessions[each] for each in valid}
            reached = {
                user_id: {access.record.full_name: access for access in permissions.reachable(connection, caller)}
                for user_id, caller in users.items()
            }
        return {each: reached[sessions[each].user_id] for each in valid}

    def _end(self, tab: Tab, why: Ending) -> None:
        self.leave(tab)
        tab.outbox.put_nowait(why)

    async def _tell(self, news: News) -> None:
        """The only way in which a page hears of a change."""
        await self._check([tab for tab, _, _ in news])
        for tab, report, topics in news:
            if tab in self.tabs and tab.report is report:
                report.seen = {topic: seen for topic, seen in report.seen.items() if topic not in topics}
                tab.outbox.put_nowait(topics)

    def _look(
        self, watched: list[tuple[Tab, Report, Access | None]]
    ) -> tuple[News, dict[str, tuple[Access, str, list[tuple[Tab, Report]]]]]:
        """Compare what is quick to read. Also returns, for each vault, the tabs that only its index can answer for."""
        head, present = cache(partial(versions.head_of, self._services)), cache(self._presence.in_vault)
        waiting = versions.waiting_requests(self._services)
        self._publish(watched)

        def version(topic: Topic, tab: Tab, report: Report, access: Access | None) -> str | None:
            if topic == "approvals":
                return versions.of_approvals(waiting, (tab.reached or {}).values())
            if topic == "vaults":
                return versions.of_vaults((tab.reached or {}).values(), head)
            if topic == "vault" and access:
                return head(access.record.id)
            if topic == "presence" and access and report.path:
                note = self._presence.note_key(report.path)
                return versions.digest(others(present(access.record.id), note, tab.caller.user_id))
            return None

        news: News = []
        behind: dict[str, tuple[Access, str, list[tuple[Tab, Report]]]] = {}
        for tab, report, access in watched:
            seen = report.seen
            if topics := [each for each in seen if version(each, tab, report, access) not in (None, seen[each])]:
                news.append((tab, report, topics))
            if access and seen.keys() & {"note", "files"} and tab.examined != (now := head(access.record.id)):
                behind.setdefault(access.record.id, (access, now, []))[2].append((tab, report))
        return news, behind

    def _publish(self, watched: list[tuple[Tab, Report, Access | None]]) -> None:
        present: dict[str, set[Present]] = defaultdict(set)
        for tab, report, access in watched:
            if access and report.path and tab.caller.user_id:
                note = self._presence.note_key(report.path)
                present[access.record.id].add(Present(note, tab.caller.user_id, report.editing))
        self._presence.publish(present)

    async def _examine(self, access: Access, head: str, tabs: list[tuple[Tab, Report]]) -> None:
        """Apart from the tick, since one vault's index may take long to catch up, and the others must not wait."""
        try:
            await self._tell(await to_thread.run_sync(self._compare, access, head, tabs, limiter=self._threads))
            for tab, report in tabs:
                if tab.report is report:
                    tab.examined = head
        except Exception as error:
            log_failure("a vault's open pages could not be kept up to date", error, vault=access.record.id)
            await self._rest()
        finally:
            del self._examining[access.record.id]

    def _compare(self, access: Access, head: str, tabs: list[tuple[Tab, Report]]) -> News:
        # Opening the vault also has this worker commit what is edited in its checkout.
        vault = Context(self._services, access.caller).open(access)
        of_note, files_differ = cache(partial(versions.of_note, vault)), cache(partial(versions.files_differ, vault))
        news: News = []
        for tab, report in tabs:
            seen, topics = report.seen, list[Topic]()
            if "note" in seen and report.path and of_note(report.path) != seen["note"]:
                topics.append("note")
            if "files" in seen and files_differ(tab.examined or seen["files"], head):
                topics.append("files")
            if topics:
                news.append((tab, report, topics))
        return news
