"""Deleting, restoring, exporting and leaving, in a real browser."""

import zipfile

from playwright.sync_api import expect

from support.browser import PASSWORD, assert_accessible

PHONE = {"viewport": {"width": 360, "height": 700}}


def assert_usable(page):
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert_accessible(page)
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def send(page, button, **typed):
    for name, value in typed.items():
        page.locator(f"input[name={name}]").fill(value)
    with page.expect_navigation():
        page.get_by_role("button", name=button, exact=True).click()


def test_an_owner_deletes_a_vault_by_typing_its_name_and_restores_or_erases_it(browser, yard):
    page, alice = browser.person(**PHONE), yard.human()
    alice.put("kept.md", "Kept.")
    page.goto("/v/alice/personal/settings")
    send(page, "Delete this vault", confirm="alice/other")
    expect(page.locator("#field-error")).to_contain_text("Type alice/personal")
    send(page, "Delete this vault", confirm="alice/personal")
    expect(page.get_by_role("heading", name="Deleted vaults")).to_be_visible()
    assert page.request.get("/v/alice/personal/notes/kept.md").status == 404
    assert [page.request.get(each).status for each in ("/", "/vaults", "/connect", "/account")] == [200] * 4

    alice("create_vault", name="alice/personal")
    page.reload()
    assert_usable(page)
    send(page, "Restore", name="old notes")
    assert page.url.endswith("/v/alice/old-notes") and alice.text("kept.md", vault="alice/old-notes") == "Kept."
    alice("delete_vault", vault="alice/old-notes")
    page.goto("/vaults")
    page.get_by_role("link", name="Deleted vaults").click()
    send(page, "Erase now")
    expect(page.get_by_role("heading", name="No deleted vaults")).to_be_visible()


def test_a_person_exports_hands_over_and_leaves(browser, yard, later):
    page, alice, bob = browser.person(**PHONE), yard.human(), yard.human("bob")
    yard.user("carol")
    alice.put("mine.md", "Mine.")
    alice("write_task", title="<img src=x onerror=alert(1)>", assignee="alice")
    alice("grant", to="bob", role="reader")
    alice("grant", to="carol", role="writer")
    later(minutes=11)
    page.goto("/account")
    page.get_by_role("link", name="Your data").click()
    assert_usable(page)
    with page.expect_download() as download:
        page.get_by_role("link", name="Download all my data").click()
    assert zipfile.ZipFile(download.value.path()).read("vaults/personal/files/mine.md") == b"Mine."

    page.get_by_role("link", name="Delete my account").click()
    expect(page.get_by_text("<img src=x onerror=alert(1)>")).to_be_visible()
    assert_usable(page)
    page.get_by_label("Hand it over to").select_option("bob")
    send(page, "Delete my account", confirm="alice", password="a wrong one")
    expect(page.locator("input[name=password]")).to_have_attribute("aria-invalid", "true")
    send(page, "Delete my account", password=PASSWORD)
    expect(page.get_by_role("heading", name="Your account is deleted")).to_be_visible()
    assert_usable(page)
    assert bob.text("mine.md", vault="bob/alice-personal") == "Mine."


def test_signing_in_again_does_in_place_of_the_password(browser, yard, later):
    page = browser.person()
    later(minutes=11)
    page.goto("/account/delete")
    page.get_by_role("link", name="sign in again").click()
    send(page, "Sign in", name="alice", password=PASSWORD)
    send(page, "Delete my account", confirm="alice")
    assert yard.shell.items("list_users") == []


def test_a_server_admin_deletes_someone_and_then_their_empty_team(browser, yard):
    page = browser.person("root", admin=True, **PHONE)
    yard.human()("write_task", title="Interview elsewhere", assignee="alice")
    yard.shell("add_team", name="crew", admin="alice")
    page.goto("/admin/people")
    page.get_by_role("link", name="Delete alice").click()
    expect(page.locator("main")).to_contain_text("1 private vault will be deleted")
    assert "Interview" not in page.content() and "alice/personal" not in page.content()
    assert_usable(page)
    send(page, "Delete this account", confirm="alice")
    assert [each["name"] for each in yard.shell.items("list_users")] == ["root"]
    page.goto("/admin/teams")
    send(page, "Delete team")
    assert yard.shell.items("list_teams") == []
