"""A team's first day, in a browser, with no shell."""

from playwright.sync_api import expect

from support.browser import PASSWORD, assert_accessible, assert_no_internals
from support.mail import Mailbox, link_in
from support.programs import eventually


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def look(page):
    for scheme, width in (("light", 1280), ("dark", 360)):
        page.emulate_media(color_scheme=scheme)
        page.set_viewport_size({"width": width, "height": 800})
        page.evaluate("scrollTo(0, 0)")
        assert_accessible(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, page.url
    assert_no_internals(page)
    page.set_viewport_size({"width": 1280, "height": 800})


def next_link(mailbox):
    eventually(lambda: mailbox.messages)
    return link_in(mailbox.messages.pop(0))


def invite(page, who):
    page.get_by_label("User name or email").fill(who)
    press(page, "Invite")


def test_a_member_forms_a_team_and_colleagues_accept_or_decline(browser, yard):
    mailbox = Mailbox(yard)
    alice, bob, dana = (browser.person(name) for name in ("alice", "bob", "dana"))
    alice.goto("/admin/teams")
    look(alice)
    alice.get_by_label("Team name").fill("River Crew")
    press(alice, "Add team")
    invite(alice, "bobb")
    expect(alice.locator(".field-error")).to_contain_text('No one here is called "bobb"')
    invite(alice, "bob")
    expect(alice.locator("#toast")).to_contain_text("Invited bob")
    invite(alice, "carol@example.org")
    expect(alice.locator("#new-invitation")).to_contain_text("on its way to carol@example.org")
    look(alice)
    press(alice, "Create vault")
    alice.wait_for_url("**/v/river-crew/notes")

    bob.goto("/")
    bob.get_by_role("link", name="alice invites you to the team river-crew").click()
    bob.wait_for_url("**/admin/teams")
    look(bob)
    press(bob, "Decline")
    expect(bob.locator("#toast")).to_contain_text("declined")
    assert bob.goto("/v/river-crew/notes").status == 404

    carol = browser.tab()
    carol.goto(next_link(mailbox))
    expect(carol.locator("main")).to_contain_text("alice has invited you to the team river-crew")
    look(carol)
    carol.locator("[name=name]").fill("carol")
    carol.locator("[name=password]").fill(PASSWORD)
    press(carol, "Create account")
    carol.wait_for_url(lambda url: "/invite/" not in url)
    assert carol.goto("/v/river-crew/notes").status == 200

    alice.goto("/admin/teams")
    invite(alice, "dana@example.org")
    dana.goto(next_link(mailbox))
    look(dana)
    press(dana, "Join as dana")
    expect(dana.locator("#toast")).to_contain_text("You have joined river-crew")
    look(dana)
    press(dana, "Leave")
    expect(dana.locator("main")).to_contain_text("No teams yet")


def test_a_person_confirms_an_address_and_later_resets_their_password(browser, yard):
    mailbox, page = Mailbox(yard), browser.person()
    yard.agent(label="nightly")
    page.goto("/")
    page.get_by_role("link", name="Confirm your email address").click()
    page.get_by_label("Your address").fill("alice@example.org")
    page.get_by_label("Your password").fill("a wrong guess")
    press(page, "Send a link")
    expect(page.get_by_label("Your password")).to_have_attribute("aria-invalid", "true")
    look(page)
    page.get_by_label("Your password").fill(PASSWORD)
    press(page, "Send a link")
    page.goto(next_link(mailbox))
    look(page)
    press(page, "Confirm")
    expect(page.locator("main")).to_contain_text("go to alice@example.org")
    page.get_by_label("Current password").fill(PASSWORD)
    page.get_by_label("New password").fill("soon forgotten")
    page.get_by_label("Keep sending password resets").check()
    page.get_by_label("Keep my agents’ tokens").check()
    look(page)
    press(page, "Change password")
    expect(page.locator("#toast")).to_contain_text("Your password is changed")

    page = browser.tab()
    page.goto("/login")
    look(page)
    page.get_by_role("link", name="Forgot your password?").click()
    page.wait_for_url("**/forgot")
    look(page)
    page.get_by_label("Name or email").fill("alice")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Check your mail")
    page.goto(next_link(mailbox))
    look(page)
    page.get_by_label("New password").fill("battery staple")
    page.keyboard.press("Enter")
    expect(page.locator("#toast")).to_contain_text("Tokens and apps ended: 1.")
    expect(page.locator("main")).to_contain_text("You have no tokens")
    look(page)
