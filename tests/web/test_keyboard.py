"""The frame around every page, for people who use a keyboard, a screen reader or speech."""

from playwright.sync_api import expect

from support.browser import assert_accessible
from support.keyboard import assert_tab_reaches_all

NOTE = "/v/alice/personal/notes/Plan.md"
PHONE = {"viewport": {"width": 360, "height": 640}}


def opened(browser, yard, **options):
    page = browser.person(**options)
    yard.human().put("Plan.md", "[[Elsewhere]] " * 200)
    page.goto(NOTE)
    page.wait_for_selector(".tree li", state="attached")
    return page


def test_tab_skips_the_sidebar_or_goes_through_it_and_closes_the_menus_that_it_leaves(browser, yard):
    page = opened(browser, yard)
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("main")).to_be_focused()
    assert_tab_reaches_all(page, "#sidebar")
    page.press("#vault-menu > summary", "Enter")
    page.locator("#vault-menu a").last.press("Tab")
    expect(page.locator("#vault-menu nav")).to_be_hidden()


def test_a_phones_sidebar_takes_the_focus_and_gives_it_back(browser, yard):
    page = opened(browser, yard, **PHONE)
    button, sidebar = page.get_by_role("button", name="Menu", exact=True), page.locator("#sidebar")
    button.press("Enter")
    expect(page.locator("#vault-menu > summary")).to_be_focused()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert_accessible(page)
    for key in ("Enter", "Tab", "Escape"):
        page.keyboard.press(key)
    expect(page.locator("#vault-menu > summary")).to_be_focused()
    page.keyboard.press("Escape")
    expect(sidebar).to_be_hidden()
    expect(button).to_be_focused()

    button.press("Enter")
    page.press("#person-menu > summary", "Tab")
    expect(sidebar).to_be_hidden()


def test_a_tap_beside_a_phones_sidebar_only_closes_it(browser, yard):
    page = opened(browser, yard, **PHONE)
    search = page.get_by_role("button", name="Find or do anything").bounding_box()
    page.get_by_role("button", name="Menu", exact=True).click()
    page.mouse.click(search["x"] + search["width"] - 5, search["y"] + 10)
    expect(page.locator("#sidebar")).to_be_hidden()
    expect(page.locator("#quick-open")).to_be_hidden()


def test_one_key_shortcuts_can_be_turned_off_and_on(browser, yard):
    page = opened(browser, yard)
    for turn, acts in (("off", False), ("on", True)):
        page.click("#person-menu > summary")
        page.get_by_role("button", name=f"Turn {turn} one-key shortcuts").click()
        page.reload()
        page.press("main", "c")
        expect(page.locator("#capture")).to_be_visible(visible=acts)


def test_a_message_that_comes_with_a_page_is_announced(browser, yard):
    page = opened(browser, yard)
    page.add_init_script("""addEventListener("DOMContentLoaded", () => {
        const status = document.querySelector("#toast[role=status]");
        new MutationObserver(() => (window.announced ||= status.textContent)).observe(status, { childList: true });
    })""")
    page.press("main", "c")
    page.keyboard.type("Ring the printer")
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    page.wait_for_function("() => window.announced === 'Added to the inbox.'")
