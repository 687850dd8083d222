"""A real Chromium, and people who use the web app in it."""

import os
import re
from contextlib import contextmanager
from functools import cached_property

from playwright.sync_api import expect, sync_playwright

from support.programs import ROOT, missing, need

PASSWORD = "correct horse"
_AXE = ROOT / "tests" / "node_modules" / "axe-core" / "axe.min.js"
_WCAG = ("wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa")
# A diff's header, a made-up address, an id, a hash, Python's values, names_like_this, "note(s)" and a timestamp.
_INTERNALS = re.compile(
    r"@@ -\d|No newline at end|\S*keepyard\.invalid|\b[0-9a-f]{12,}\b|\b(?:None|True|False)\b|\b[a-z]+_[a-z0-9_]+\b"
    r"|\w\(s\)|\d\dT\d\d:\d\d\S*Z"
)
_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]
_WHILE_LOADING = """({
    queryAll: () => (document.readyState === "complete" || !document.documentElement ? [] : [document.documentElement]),
})"""
# It only keeps a broken test from hanging.
_PATIENCE = 60_000

expect.set_options(timeout=_PATIENCE)


@contextmanager
def chromium():
    """Playwright keeps an event loop running in this thread, so `asyncio.run` cannot be used while it is open."""
    with sync_playwright() as playwright:
        playwright.selectors.register("loading", _WHILE_LOADING)
        yield playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or need("chromium"), args=_QUIET)


class Browser:
    """Tabs on one server. The test fails if any of them logs an error, throws, or asks another host for anything."""

    def __init__(self, engine, yard):
        self.engine, self.yard = engine, yard
        self.problems = []

    @cached_property
    def server(self):
        """A test may set another, before it opens a tab."""
        return self.yard.serve()

    def tab(self, **options):
        """A page with cookies of its own. Options are those of Playwright's `new_context`."""
        context = self.engine.new_context(base_url=self.server.url, **options)
        context.set_default_timeout(_PATIENCE)
        page = context.new_page()
        # A page shows before its scripts have run. This holds back each action and `expect` until it has loaded.
        page.add_locator_handler(page.locator("loading=page"), lambda: None)
        page.on("console", lambda message: self._logged(page, message))
        page.on("pageerror", lambda error: self.problems.append(str(error)))
        page.on("dialog", lambda dialog: dialog.accept() if dialog.type == "confirm" else self._alerted(dialog))
        page.on("request", self._requested)
        return page

    def person(self, name="alice", admin=False, **options):
        """A page signed in as `name`. Call it before anything else adds that user, so that they get a password."""
        self.yard.user(name, password=PASSWORD, admin=admin)
        page = self.tab(**options)
        assert page.request.post("/login", form={"name": name, "password": PASSWORD}, max_redirects=0).status == 303
        return page

    def _logged(self, page, message):
        # Chromium reports a page's own 4xx status as an error, though a refusal is what some tests ask for.
        refusal = "status of 4" in message.text and "/static/" not in message.location.get("url", "")
        if message.type == "error" and not refusal:
            self.problems.append(f"{page.url}: {message.text}")

    def _alerted(self, dialog):
        self.problems.append(f"a script showed {dialog.message!r}")
        dialog.dismiss()

    def _requested(self, request):
        if not request.url.startswith(("http://127.0.0.1:", "http://localhost:", "blob:", "data:")):
            self.problems.append(f"asked for {request.url}")

    def close(self):
        """Quits Chromium. Asked to close only a tab, it may never answer if that tab is between two pages."""
        problems = list(self.problems)
        self.engine.close()
        assert problems == []


def stop_following(page):
    """From its next load on, the page hears of no change. For tests of acting on one that is out of date."""
    page.route_web_socket("**/live", lambda _: None)


def assert_accessible(page, *rules):
    """The page as it is now breaks no rule of WCAG 2.2 AA that axe can check, nor any other that axe calls serious.

    Naming some of axe's rules checks only those, which is quicker.
    """
    if not _AXE.exists():
        missing("axe-core (run `npm ci` in tests/)")
    if not page.evaluate("'axe' in window"):
        page.evaluate(_AXE.read_text())
    only = list(rules or (*_WCAG, "best-practice"))
    found = page.evaluate(
        "async runOnly => ({violations: (await axe.run({runOnly, resultTypes: ['violations']})).violations})", only
    )
    broken = {
        each["id"]: [node["html"][:160] for node in each["nodes"][:3]]
        for each in found["violations"]
        if each["impact"] in ("serious", "critical") or set(each["tags"]) & set(_WCAG)
    }
    assert broken == {}, f"{page.url}: {broken}"


def assert_no_internals(page, written=()):
    """Nothing meant for programs is in the page's words, outside what it offers for copying and people have written."""
    words = page.evaluate("""() => {
        const body = document.body.cloneNode(true);
        for (const each of body.querySelectorAll(".copyable, script, textarea")) each.remove();
        for (const each of body.querySelectorAll("*")) each.append(" ", each.getAttribute("placeholder") ?? "");
        return `${document.title} ${body.textContent}`;
    }""")
    found = [each for each in _INTERNALS.findall(words) if each not in written]
    assert found == [], f"{page.url}: {found}"
