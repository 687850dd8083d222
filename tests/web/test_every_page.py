"""Every page, filled with hostile text: it all stays text, fits a phone, and passes axe in both themes."""

import json
from urllib.parse import quote

from support.browser import assert_accessible
from support.documents import pdf
from support.programs import git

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


def test_hostile_text_stays_text_on_pages_that_everyone_can_use(browser, yard):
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
        page.set_viewport_size({"width": 1280, "height": 800})
        assert page.goto(address).status == (404 if address.endswith(f"/notes/{attack}.md") else 200), address
        page.wait_for_selector(".tree li" if address.startswith(VAULT) else "main", state="attached")
        page.wait_for_function("() => !document.querySelector('mermaid-diagram:defined:not(.broken) > pre')")
        assert number >= len(with_text) or ATTACK in page.locator("main").text_content(), address
        assert page.locator(".pwned, main script, [href^='javascript']").count() == 0, address
        assert_accessible(page)
        page.set_viewport_size({"width": 375, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, address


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
