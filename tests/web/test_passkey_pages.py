"""Passkeys and the Sign-ins page in Chromium, with its virtual authenticator."""

from urllib.parse import parse_qsl

import pytest
from playwright.sync_api import expect

from support.browser import PASSWORD, assert_accessible
from support.oauth import App, signed_in

pytestmark = pytest.mark.usefixtures("cheap_hashes")


def localhost(server):
    return server.url.replace("127.0.0.1", "localhost")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


class Device:
    """A tab at localhost, signed in as alice by password, on a device that can hold passkeys."""

    def __init__(self, browser):
        browser.yard.user("alice", password=PASSWORD)
        self.page, self.origin = browser.tab(), localhost(browser.server)
        self.cdp = self.page.context.new_cdp_session(self.page)
        self.cdp.send("WebAuthn.enable")
        able = {"hasResidentKey": True, "hasUserVerification": True, "isUserVerified": True}
        options = {"protocol": "ctap2", "transport": "internal", **able}
        self.authenticator = self.cdp.send("WebAuthn.addVirtualAuthenticator", {"options": options})
        self.page.goto("/login?next=/account")
        self.page.get_by_role("link", name="open Keepyard at localhost").click()
        self.page.get_by_label("Name or email").fill("alice")
        self.page.get_by_label("Password").fill(PASSWORD)
        press(self.page, "Sign in")
        self.page.wait_for_url(f"{self.origin}/account")

    def tell(self, command, **arguments):
        return self.cdp.send(f"WebAuthn.{command}", self.authenticator | arguments)

    def add(self, name="Phone"):
        self.page.get_by_label("Name for a new passkey").fill(name)
        press(self.page, "Add a passkey")
        expect(self.page.locator("#toast")).to_contain_text("Added the passkey")

    def sign_in(self, path="/account"):
        """Returns the form that it sent."""
        self.page.context.clear_cookies()
        self.page.goto(self.origin + path)
        with self.page.expect_request("**/login/passkey") as sent:
            press(self.page, "Sign in with a passkey")
        return dict(parse_qsl(sent.value.post_data))


def test_a_passkey_is_added_used_renamed_and_removed(browser, later):
    device = Device(browser)
    page = device.page
    device.add("<b>Phone")
    press(page, "Add a passkey")
    expect(page.get_by_role("alert")).to_contain_text("already has a passkey")

    device.sign_in(App(browser.server, origin=device.origin).url())
    expect(page.get_by_role("button", name="Allow")).to_be_visible()
    page.goto(f"{device.origin}/account")
    listed = page.get_by_role("list", name="Passkeys")
    expect(listed).to_contain_text("· used")
    listed.get_by_text("<b>Phone").click()
    listed.get_by_label("Name").fill("Old phone")
    press(page, "Rename")
    listed.get_by_text("Old phone").click()
    later(minutes=11)
    press(page, "Remove")
    expect(listed.get_by_role("alert")).to_contain_text("needs your password")
    assert_accessible(page)
    listed.get_by_label("Your password").fill(PASSWORD)
    press(page, "Remove")
    expect(page.locator("#toast")).to_contain_text("Removed the passkey “Old phone”")
    device.sign_in()
    expect(page.get_by_role("alert")).to_contain_text("may have been removed")
    assert_accessible(page)


def test_adding_asks_for_the_password_once_the_sign_in_is_no_longer_recent(browser, later):
    device = Device(browser)
    page = device.page
    password = page.locator("[data-passkey]").get_by_label("Your password")
    later(minutes=11)
    press(page, "Add a passkey")
    password.fill("wrong")
    press(page, "Add a passkey")
    expect(page.get_by_role("alert")).to_contain_text("not your current password")
    expect(password).to_be_focused()
    assert device.tell("getCredentials")["credentials"] == []
    password.fill(PASSWORD)
    device.add("")
    expect(page.get_by_role("list", name="Passkeys")).to_contain_text("Chrome on Linux")


def test_a_replay_a_copy_and_an_unverified_user_are_refused(browser):
    device = Device(browser)
    page = device.page
    device.add()
    [copy] = device.tell("getCredentials")["credentials"]
    form = device.sign_in()
    page.wait_for_url("**/account")
    replayed = page.request.post(f"{device.origin}/login/passkey", form=form, max_redirects=0)
    assert replayed.status == 401 and "used already" in replayed.text()

    device.tell("clearCredentials")
    device.tell("addCredential", credential=copy)
    device.sign_in()
    expect(page.get_by_role("alert")).to_contain_text("may have been copied")

    device.tell("setUserVerified", isUserVerified=False)
    press(page, "Sign in with a passkey")
    expect(page.locator("#passkey-error")).to_contain_text("cancelled")


def test_an_answer_given_at_another_origin_is_refused(browser, yard):
    device = Device(browser)
    page = device.page
    device.add()
    # Another port of localhost has the same relying party and cookies, so only the origin differs.
    page.goto(f"{localhost(yard.serve())}/login")
    page.route("**/login/passkey", lambda route: route.fulfill(status=204))
    with page.expect_request("**/login/passkey") as sent:
        press(page, "Sign in with a passkey")
    form = dict(parse_qsl(sent.value.post_data))
    relayed = page.request.post(f"{device.origin}/login/passkey", form=form, max_redirects=0)
    assert relayed.status == 401 and "could not be verified" in relayed.text()


def test_one_page_ends_a_browser_a_token_an_app_or_everything_else(browser, yard):
    page, server = browser.person(), browser.server
    other, app = signed_in(yard, server), App(server)
    granted, script = app.tokens(other), yard.human(label="<b>script")
    script("create_token", label="nightly")
    App(server, "keepyard").tokens(other)
    page.goto("/connect")
    page.get_by_role("main").get_by_role("link", name="Sign-ins").click()
    browsers, tokens, apps = (page.get_by_role("list", name=name) for name in ("Browsers", "Tokens", "apps"))
    expect(browsers.get_by_role("listitem").first).to_contain_text("this browser")
    expect(tokens).to_contain_text("also ends the tokens that it made: nightly")
    assert_accessible(page)
    assert not any(word in page.inner_text("main") for word in ("tok_", "ses_", "None", ".invalid"))

    press(page, "End <b>script")
    expect(tokens.get_by_role("listitem")).to_have_count(1)
    browsers.get_by_role("button", name="End").click()
    expect(browsers.get_by_role("listitem")).to_have_count(1)
    assert other.get("/account").is_redirect and app.status(granted) == 200
    press(page, "End everything else")
    expect(apps).to_contain_text("No app")
    expect(tokens).to_contain_text("no tokens")
    assert app.status(granted) == 401
