"""Styles and scripts, and pages that name nothing which the server lacks."""

import re
from html import unescape

from keepyard.wiring import wire
from support.oauth import signed_in


def test_only_the_current_version_of_a_static_file_may_be_cached(yard):
    http = yard.serve().http()
    folder = re.search(r"(/static/\w+)/app\.css", http.get("/login").text)[1]
    for name, kind in (("app.css", "text/css"), ("documents.js", "text/javascript"), ("logo.svg", "image/svg+xml")):
        current, old = http.get(f"{folder}/{name}"), http.get(f"/static/old/{name}")
        assert set(current.headers["cache-control"].split(", ")) == {"public", "max-age=31536000", "immutable"}
        assert old.headers["cache-control"] == "no-store" and old.content == current.content
        assert current.headers["content-type"].partition(";")[0] == kind
    for name in ("absent.css", "app.css/below.css", "x" * 300, "vendor", "%2e%2e/assets.py"):
        reply = http.get(f"{folder}/{name}")
        assert (reply.status_code, reply.headers.get("cache-control")) == (404, None), name
        assert "no such file" in reply.json()["error"]


def test_no_page_names_a_feature_that_is_not_wired(yard):
    yard.wiring = wire()
    http = signed_in(yard, yard.serve(), admin=True)
    yard.imported({"a.md": "See [[b.csv]].", "b.csv": "x,y\n", "north-star.md": "- Ship.\n"})
    start = "/v/alice/imported"
    waiting, seen, pages = [start, f"{start}/notes/a.md", f"{start}/files/b.csv"], set(), ""
    while waiting:
        if (address := waiting.pop()) not in seen:
            seen.add(address)
            reply = http.get(address, follow_redirects=True)
            assert reply.status_code == 200, address
            if reply.headers["content-type"].startswith("text/html"):
                pages += reply.text
                waiting += map(
                    unescape, re.findall(r'(?:href|src|data-text)="(/(?!v/alice/personal)[^"#]*)', reply.text)
                )
    assert {"/connect", "/vaults", f"{start}/settings"} <= seen
    assert not re.findall(r'export-note|agent template|name="toolset" value="(?:agent|docket|stores)"', pages)


def test_a_browser_may_keep_nothing_that_a_script_asks_about_a_vault(yard):
    http = signed_in(yard, yard.serve())
    yard.agent().put("plan.md", "Secret.")
    for path in ("graph", "tree", "switcher?q=plan", "names?name=plan", "search?q=plan", "notes/absent.md"):
        reply = http.get(f"/v/alice/personal/{path}", headers={"x-requested-with": "fetch"})
        assert reply.status_code == 404 if "absent" in path else reply.is_success and "plan" in reply.text, path
        assert reply.headers["cache-control"] == "no-store", path
