"""How soon an open page shows a change that another process made, and what 500 idle tabs cost.

cd tests && python -m bench.live [--full]
"""

import asyncio
import json
import os
import statistics
import sys
import time
from contextlib import closing

from websockets.asyncio.client import connect

from bench.idle import cpu_seconds
from bench.installation import installation, resident_mb
from support.browser import Browser, chromium
from support.live import PERSONAL, cookies_of, report_of, socket_url
from support.oauth import signed_in

PEOPLE, TABS_EACH, ROUNDS = 50, 10, 8
PLAN = f"{PERSONAL}/notes/plan.md"


def idle_cost(yard):
    server, tabs = yard.serve_process(), []
    for number in range(PEOPLE):
        http, vault = signed_in(yard, server, f"user{number}"), f"user{number}/personal"
        yard.human(f"user{number}").put("plan.md", "A plan.")
        page = http.get(f"/v/{vault}/notes/plan.md")
        report = report_of(page, ["note", "files", "approvals"], vault, path="plan.md")
        tabs += [(cookies_of(http), json.dumps(report))] * TABS_EACH

    async def at_rest(label):
        await asyncio.sleep(12)
        before, pid = cpu_seconds(server), server.process.pid
        await asyncio.sleep(15)
        share, threads = (cpu_seconds(server) - before) / 15, len(os.listdir(f"/proc/{pid}/task"))
        print(f"{label:10} {threads} threads, {resident_mb(pid):.0f} MB, {share:.1%} of a core", flush=True)

    async def measure():
        await at_rest("No tabs:")
        sockets = []
        for cookies, report in tabs:
            sockets.append(await connect(socket_url(server), additional_headers=cookies, proxy=None))
            await sockets[-1].send(report)
        await at_rest(f"{len(sockets)} tabs:")
        started = time.perf_counter()
        await asyncio.to_thread(server.stop)
        print(f"Stopping with them open takes {time.perf_counter() - started:.1f} s", flush=True)

    asyncio.run(measure())


def delays(yard, browser):
    """The page's server is one process, and the changes are made in this one."""
    browser.server = yard.serve_process()
    page, agent = browser.person("dana"), yard.agent()
    yard.shell("grant", vault="alice/personal", to="dana", role="writer")
    agent.put("plan.md", "A plan.")

    def until(where, text):
        started = time.perf_counter()
        page.locator(where, has_text=text).wait_for(state="attached")
        return time.perf_counter() - started

    def measure(label, address, change, where="main", text="Word {}."):
        page.goto(address)
        took = []
        for number in range(1, ROUNDS + 1):
            time.sleep(1.5 + number / 31)
            change(f"Word {number}.")
            took.append(until(where, text.format(number)))
        print(f"{label:24} median {statistics.median(took):.2f} s, slowest {max(took):.2f} s", flush=True)

    measure("A note", PLAN, lambda text: agent.put("plan.md", text))
    measure("A note, edited on disk", PLAN, lambda text: (yard.checkout() / "plan.md").write_text(f"On disk. {text}"),
            text="On disk. Word {}.")  # fmt: skip
    measure("Memory", f"{PERSONAL}/memory", lambda text: agent("remember", topic="Tea", content=text))
    measure("Activity", f"{PERSONAL}/activity", lambda text: agent.put("log.md", f"Log {text}"), text="Log Word {}.")

    fetches = []
    page.on("request", lambda request: "keepyard-refresh" in request.headers and fetches.append(request))
    started, commits = time.perf_counter(), 0
    while time.perf_counter() - started < 10:
        commits += 1
        agent.put("log.md", str(commits))
        page.wait_for_timeout(max(0, (started + commits / 15 - time.perf_counter()) * 1000))
    print(f"Activity fetched itself {len(fetches)} times during {commits} commits in 10 s", flush=True)

    yard.shell("set_vault_settings", vault="alice/personal", settings={"paranoid": True})
    measure("The count of approvals", PLAN, lambda text: agent.put(f"{text}md", text), "#home-count", "{}")
    yard.shell("revoke_grant", vault="alice/personal", to="dana")
    print(f"The page says that access has ended after {until('#live', 'has ended'):.2f} s")


if __name__ == "__main__":
    with installation("--full" in sys.argv) as installed:
        idle_cost(installed)
        with chromium() as engine, closing(Browser(engine, installed)) as opened:
            delays(installed, opened)
