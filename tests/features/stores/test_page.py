"""A memory store in the web app."""

from playwright.sync_api import expect

from support.browser import assert_accessible
from support.stores import MemoryStore

MARKUP = "<img src=x onerror=alert(1)> secret"


def test_an_admin_reads_and_redacts_a_version_and_archives_the_store(yard, browser):
    page = browser.person()
    store = MemoryStore(yard.agent(), "<b>Notes</b>", {"/keys": MARKUP}, description="Decisions.")
    store("update_memory", memory=store.memories()["/keys"]["id"], content="Ask.")
    page.goto(f"/v/{store.vault}/store")
    expect(page.get_by_role("heading", level=1)).to_have_text("<b>Notes</b>")
    page.get_by_role("link", name="/keys").last.click()
    expect(page.get_by_text(MARKUP)).to_be_visible()
    assert_accessible(page)
    page.get_by_role("button", name="Redact").click()
    expect(page.get_by_role("link", name="Redacted")).to_be_visible()
    page.get_by_role("button", name="Archive store").click()
    expect(page.get_by_role("heading", level=1)).to_contain_text("archived")
    assert [each["content"] for each in store.history()] == [None, "Ask."]
    assert page.request.get("/v/alice/personal/store").status == 404
