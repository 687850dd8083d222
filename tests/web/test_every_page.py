"""Every page passes axe in both themes, fits a phone, works by keyboard, shows no internals, and keeps text as text."""

import json
import re
from urllib.parse import quote, urlsplit

from keepyard.http.requests import HANDLERS
from keepyard.wiring import WIRING
from support.browser import assert_accessible, assert_no_internals
from support.documents import pdf
from support.keyboard import OPEN, assert_escape_closes, assert_tab_reaches_all
from support.programs import git
from support.tour import WRITTEN, tour

WIDE, NARROW = {"width": 1280, "height": 800}, {"width": 360, "height": 640}
FOR_PROGRAMS = ("/api/", "/v1/", "/git/", "/.well-known/", "/healthz", "/readyz", "/metrics")
NOT_PAGES = {
    "redirects": "/admin /login/oidc /login/oidc/callback /link",
    "downloads": "/account/export /export /raw/{path} /agent/audit.jsonl /documents/{id}/download /rows",
    "parts that scripts fetch": "/switcher /frame /mentions/{path} /drafts /names /first-call /tree /tree/folders "
    "/presence/{path} /document-text /import/{id}/progress",
}
"""Those within a vault are written without its address."""


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), f"{page.url} scrolls sideways"


def test_the_tour_leaves_out_no_page(browser):
    visited = [urlsplit(stop.address).path for stop in tour(browser)[1]]
    wired = {path for handler in WIRING[HANDLERS] if "GET" in handler.http_methods for path in handler.paths}
    left_out = set()
    for path in wired:
        pattern = re.sub(r"\{\w+:(\w+)\}", lambda part: ".+" if part[1] == "path" else "[^/]+", path)
        if not path.startswith(FOR_PROGRAMS) and not any(re.fullmatch(pattern, each) for each in visited):
            left_out.add(re.sub(r":\w+", "", path).removeprefix("/v/{owner}/{name}"))
    assert left_out == set(" ".join(NOT_PAGES.values()).split()), "Add a stop to support/tour.py, or list it here."


def test_everyone_can_use_every_page(browser):
    tabs, stops = tour(browser)
    faults = []
    for stop in stops:
        try:
            look_at(tabs[stop.by], stop)
        except AssertionError as fault:
            faults.append(f"{stop.name}: {str(fault).splitlines()[0]}")
    assert not faults, "\n".join(faults)


def look_at(page, stop):
    page.set_viewport_size(NARROW)
    page.emulate_media(color_scheme="light")
    stop.visit(page)
    # Axe takes what is scrolled under the top bar for covered. Tab, below, shows that it comes out when it is needed.
    page.evaluate("scrollTo(0, 0)")
    assert_fits(page)
    assert_accessible(page)
    if not stop.address.startswith(FOR_PROGRAMS):
        assert_no_internals(page, WRITTEN)
    if is_open := page.locator(OPEN).count():
        box = page.locator(OPEN).last.bounding_box()
        assert box["x"] >= 0 and box["x"] + box["width"] <= NARROW["width"], "it opens beyond the screen's edge"
    else:
        assert_tab_reaches_all(page, "main")
        page.set_viewport_size(WIDE)
    page.emulate_media(color_scheme="dark")
    assert_accessible(page, "color-contrast", "link-in-text-block")
    if is_open:
        assert_escape_closes(page)


# It has no slash, so it is a valid file name too.
ATTACK = "\"'><img src=x onerror=alert(1) class=pwned><svg onload=alert(1) class=pwned>{{7*7}}"
NAME = f"{ATTACK}/{ATTACK}.md"
VAULT = "/v/alice/notes"
NOTE = f"""---
title: {json.dumps(ATTACK)}
tags: [ok, {json.dumps(ATTACK)}]
{json.dumps(ATTACK)}: {json.dumps(f"[[{ATTACK}]] {ATTACK}")}
---
# Heading {ATTACK}

otter #{ATTACK} [[{ATTACK}|{ATTACK}]] [[absent {ATTACK}#{ATTACK}]] [x](javascript:alert(1)) [[Other]] ![[Other]]
<script>alert(1)</script> ![remote](https://example.org/leak.png) ![[evil.svg]]

> [!warning] {ATTACK}

| a | b |
|---|---|
| 1 | 2 |

- [ ] task

```python
print("a")  # comment
```

$\\text{{{ATTACK}}}$ $\\broken {ATTACK}$ ![[evil.canvas]] ![[evil.pdf]]

$$\\text{{{ATTACK}}} {"+ x" * 60}$$

```mermaid
%%{{init: {{"securityLevel": "loose", "themeCSS": "@import url(https://example.org/leak.css);"}}}}%%
graph LR
  A["<img src=https://example.org/leak.png onerror=alert(1) class=pwned>"] --> B
  click A "javascript:alert(1)"
```

```mermaid
{ATTACK}
```
"""
HOSTILE_FIELDS = dict.fromkeys(("text", "file", "subpath", "label", "color", "background"), ATTACK)
CANVAS = {
    "nodes": [
        {"id": kind, "type": kind, "x": 300 * place, "y": 0, "width": 250, "height": 150, "url": "javascript:alert(1)"}
        | HOSTILE_FIELDS
        for place, kind in enumerate(("text", "file", "link", "group", ATTACK))
    ],
    "edges": [{"fromNode": "text", "toNode": end} | HOSTILE_FIELDS for end in ("link", "absent")],
}
TASK = {
    "id": ATTACK,
    "title": ATTACK,
    "status": "today",
    "created": "2020-01-01",
    "due": "2020-01-02",
    "tags": [ATTACK],
}
FILES = {
    NAME: NOTE,
    "Other.md": f"back to [[{ATTACK}]] {ATTACK}",
    "evil.svg": '<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"><script>alert(1)</script></svg>',
    "evil.canvas": json.dumps(CANVAS),
    "evil.pdf": pdf(ATTACK),
    "evil.html": "<script>alert(1)</script>",
    "tasks/t.json": json.dumps(TASK),
    "north-star.md": f"- {ATTACK}\n",
}


def test_hostile_text_stays_text_and_fits_a_phone(browser, yard):
    page, source = browser.person(admin=True), yard.folder_of(FILES)
    git(source, "init")
    git(source, "add", "-A")
    git(source, "commit", "-m", ATTACK)
    yard.shell("create_vault", name="alice/notes", source=str(source))
    yard.human()("add_team", name="crew")
    agent = yard.agent(label=ATTACK, vaults=["alice/notes"])
    agent("remember", topic=ATTACK, content=ATTACK, source=ATTACK)
    agent("remember", topic=f"Also {ATTACK}", content=ATTACK)
    agent("capture", text=f"{ATTACK} `{ATTACK}`")
    agent("delete_note", path="gone.md", baseHash=agent.put("gone.md", ATTACK)["hash"])
    commit = agent.put(NAME, NOTE + ATTACK)["commit"]
    path, attack = quote(NAME), quote(ATTACK)
    with_text = [f"/{kind}/{path}" for kind in ("notes", "edit", "history", "propose")]
    with_text += ["", "/memory", "/inbox", "/tasks", "/brief", "/activity", "/activity/deleted", "/settings/audit"]
    with_text += [f"/folders?folder={attack}", f"/graph?around={path}", "/search?q=otter", f"/activity/commit/{commit}"]
    with_text += ["/memory/review", f"/activity/token?token={attack}", f"/notes/{attack}.md"]
    with_text += ["/files/evil.canvas", "/files/tasks/t.json", f"/notes/{path}?property={attack}"]
    others = [
        VAULT + each
        for each in (
            "/tags",
            "/files/evil.svg",
            "/files/evil.html",
            "/files/evil.pdf",
            "/settings",
            "/settings/access",
            "/settings/mirror",
        )
    ]
    others += ["/v/alice/personal", "/vaults", "/account", "/connect", "/admin/people", "/admin/teams", "/admin/audit"]
    others += ["/account/sign-ins"]
    for number, address in enumerate([VAULT + each for each in with_text] + others):
        page.emulate_media(color_scheme="dark" if number % 2 else "light")
        page.set_viewport_size(WIDE)
        assert page.goto(address).status == (404 if address.endswith(f"/notes/{attack}.md") else 200), address
        page.wait_for_selector(".tree li" if address.startswith(VAULT) else "main", state="attached")
        page.wait_for_function("() => !document.querySelector('mermaid-diagram:defined:not(.broken) > pre')")
        assert number >= len(with_text) or ATTACK in page.locator("main").text_content(), address
        assert page.locator(".pwned, main script, [href^='javascript']").count() == 0, address
        # The tour has no diagram, formula or embed.
        if "/notes/" in address.removeprefix(VAULT) or "/files/" in address or "/edit/" in address:
            assert_accessible(page)
        page.set_viewport_size(NARROW)
        assert_fits(page)


def test_an_upload_cannot_run_and_a_form_cannot_be_forged(browser, yard):
    page, agent = browser.person(), yard.imported(FILES, "alice/notes")
    for address in (f"{VAULT}/raw/evil.html", f"{VAULT}/raw/evil.svg", "/api/image?vault=alice/notes&path=evil.svg"):
        headers = page.request.get(address).headers
        assert (
            headers["content-disposition"].startswith("attachment") and "sandbox" in headers["content-security-policy"]
        )
    assert browser.server.http(agent).get("/api/image?path=evil.svg").text == FILES["evil.svg"]
    assert browser.server.http(agent).get("/api/image?path=Other.md").status_code == 400
    assert page.request.post(f"{VAULT}/inbox", form={"text": "forged"}).status == 403
    assert page.request.post(f"{VAULT}/paste?name=a.png", data=b"forged").status == 403
    policy = page.request.get(f"{VAULT}/notes/Other.md").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy and "https:" not in policy
