"""A real Chromium, and people who use the web app in it."""

import os
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from support.programs import ROOT, missing, need

PASSWORD = "correct horse"
_AXE = ROOT / "tests" / "node_modules" / "axe-core" / "axe.min.js"
_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@contextmanager
def chromium():
    """Playwright keeps an event loop running in this thread, so `asyncio.run` cannot be used while it is open."""
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=os.environ.get("CHROMIUM") or need("chromium"), args=_QUIET)


class Browser:
    """Tabs on one server. The test fails if any of them logs an error, throws, or asks another host for anything."""

    def __init__(self, engine, yard):
        self.engine, self.yard = engine, yard
        self.problems, self.contexts = [], []
        self._server = None

    @property
    def server(self):
        self._server = self._server or self.yard.serve()
        return self._server

    def tab(self, **options):
        """A page with cookies of its own. Options are those of Playwright's `new_context`."""
        context = self.engine.new_context(base_url=self.server.url, **options)
        context.set_default_timeout(60_000)
        self.contexts.append(context)
        page = context.new_page()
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
        if not request.url.startswith(("http://127.0.0.1:", "blob:", "data:")):
            self.problems.append(f"asked for {request.url}")

    def close(self):
        problems = list(self.problems)
        for context in self.contexts:
            context.close()
        assert problems == []


def assert_accessible(page):
    """Axe finds nothing serious on the page as it is now."""
    if not _AXE.exists():
        missing("axe-core (run `npm ci` in tests/)")
    page.evaluate(_AXE.read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    serious = {
        each["id"]: [node["html"][:160] for node in each["nodes"][:3]]
        for each in found
        if each["impact"] in ("serious", "critical")
    }
    assert serious == {}, f"{page.url}: {serious}"
