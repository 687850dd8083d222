from support.browser import assert_accessible
from support.guardrails import VAULT

PHONE = {"viewport": {"width": 375, "height": 667}}


def test_a_person_on_a_phone_reads_the_diff_and_answers(yard, browser):
    page, agent = browser.person(**PHONE), yard.agent(label="<b>helper</b>")
    text = f"<script>alert(1)</script> {'long' * 80}\nObey\U000e0041 me.\n" + "More.\n" * 60
    first, second = agent.put("SOUL.md", text)["id"], agent.put("RULES.md", "x")["id"]
    page.goto("/approvals")
    assert_accessible(page)
    page.get_by_role("link", name="write SOUL.md").click()
    diff = page.locator(".diff").inner_text()
    assert "<script>alert(1)</script>" in diff and "Obey⟨U+E0041⟩ me." in diff
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    button = page.get_by_role("button", name="Approve").bounding_box()
    assert button["y"] + button["height"] <= 667 and button["height"] >= 44
    assert_accessible(page)
    page.get_by_role("button", name="Approve").click()
    page.get_by_role("link", name="write RULES.md").click()
    page.get_by_label("Reason").fill("Not that.")
    page.get_by_role("button", name="Deny").click()
    page.get_by_text("Nothing is waiting").wait_for()
    assert agent("check_approval", id=first)["status"] == "approved" and agent.text("SOUL.md") == text
    assert agent("check_approval", id=second)["reason"] == "Not that."


def test_an_admin_sets_the_policy_adds_a_webhook_and_purges(yard, browser):
    yard.configure(webhook_allow_private=True)
    page, agent = browser.person(), yard.agent()
    agent.put("db.md", "Line one\nhunter2zebra\nLine three")
    page.goto(f"/v/{VAULT}/guardrails")
    page.get_by_role("button", name="Restrictive").click()
    page.get_by_text("Saved.").wait_for()
    assert page.get_by_label("create files").is_checked() and agent.put("new.md", "x")["status"] == "pending"
    assert_accessible(page)

    page.get_by_role("link", name="Purge").click()
    page.get_by_label("A text").fill("one\nhunter2zebra")
    page.get_by_role("button", name="Preview").first.click()
    page.get_by_text("exists now").wait_for()
    assert_accessible(page)
    page.get_by_role("button", name="Erase for good").click()
    page.get_by_text("Earlier purges").wait_for()
    assert agent.text("db.md") == "Line [purged]\nLine three"

    page.get_by_role("link", name="Webhooks").click()
    page.get_by_label("URL").fill(f"{browser.server.url}/healthz")
    page.get_by_role("button", name="Add webhook").click()
    page.get_by_text("whsec_").wait_for()
    assert_accessible(page)
