"""A small team's week with its agent, on two workers and an empty data folder, with no shell after the first start."""

import io
import re
import zipfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from playwright.sync_api import expect

from support.browser import PASSWORD
from support.programs import eventually

TEAM = "/v/studio/notes"
PLAN = "---\nstatus: draft\n---\nFirst part.\n\nSecond part.\n\nThird part.\n\n- [ ] proofs\n- [ ] cover\n"
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}


def shows(page, text, where="main"):
    expect(page.locator(where)).to_contain_text(text)


def press(page, name, role="button"):
    with page.expect_event("load"):
        page.get_by_role(role, name=name, exact=True).first.click()


def run(page, typed, offered):
    page.keyboard.press("Control+k")
    page.keyboard.type(typed)
    shows(page, offered, "#quick-open [aria-selected=true]")
    page.keyboard.press("Enter")


def add_to_line(page, line, text):
    page.locator(".cm-line", has_text=line).click()
    page.keyboard.press("End")
    page.keyboard.type(text)


def joined(browser, inviter, name, **options):
    page = browser.tab(**options)
    page.goto(re.search(r"http\S+", inviter.inner_text("#new-invitation"))[0])
    page.fill("[name=name]", name)
    page.fill("[name=password]", PASSWORD)
    press(page, "Create account")
    return page


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    return {"name": "notes.zip", "mimeType": "application/zip", "buffer": data.getvalue()}


def downloaded(page, name):
    with page.expect_download() as download:
        page.get_by_role("link", name=name).click()
    return zipfile.ZipFile(download.value.path())


class Agent:
    """The official MCP client, in a thread of its own, since Playwright has this one's event loop."""

    def __init__(self, pool, server, secret):
        self.start = partial(pool.submit, server.tool, secret, vault="studio/notes")

    def __call__(self, tool, **arguments):
        return self.start(tool, **arguments).result()

    def read(self, path):
        return self("read_note", path=path)["content"]

    def rewriting(self, path, old, new):
        seen = self("read_note", path=path)
        return self.start("write_note", path=path, content=seen["content"].replace(old, new), baseHash=seen["hash"])


@pytest.fixture
def pool():
    with ThreadPoolExecutor(2) as threads:
        yield threads


def test_a_team_works_for_a_week_with_no_shell(browser, yard, pool):
    browser.server = yard.serve_process("--workers", 2)
    alice, bob, carol = form_a_team(browser)
    agent = connect_and_bring_notes(alice, partial(Agent, pool, browser.server))
    write_together(alice, bob, carol, agent)
    arrange_and_plan(alice, bob, agent)
    answer_and_undo(alice, agent)
    delete_restore_and_leave(alice, bob, carol, agent)


def form_a_team(browser):
    admin = browser.tab()
    admin.goto("/")
    admin.fill("[name=name]", "admin")
    admin.fill("[name=password]", re.search(r"Password: (\S+)", browser.server.output)[1])
    press(admin, "Sign in")
    press(admin, "Invite someone", "link")
    press(admin, "Create link")
    team = [alice := joined(browser, admin, "alice")]
    run(alice, "taems", "Teams")
    alice.get_by_label("Team name").fill("studio")
    press(alice, "Add team")
    press(alice, "Create vault")
    for name, options in (("bob", {}), ("carol", PHONE)):
        alice.goto("/admin/teams")
        alice.get_by_label("User name or email").fill(f"{name}@example.org")
        press(alice, "Invite")
        team.append(joined(browser, alice, name, **options))
    return team


def connect_and_bring_notes(alice, agent_with):
    alice.goto("/connect")
    alice.fill("[name=label]", "scribe")
    press(alice, "Create token")
    agent = agent_with(re.search(r"ky_\S+", alice.inner_text("#new-token"))[0])
    alice.goto(TEAM)
    shows(alice, "Waiting", "#first-call")
    agent("search", query="plan")
    shows(alice, "scribe", "#first-call")
    press(alice, "Upload notes or an export", "link")
    alice.set_input_files("[type=file]", zipped({"Plan.md": PLAN, "Archive/Index.md": "See [[Plan]]."}))
    alice.wait_for_selector("#import-commit")
    alice.wait_for_load_state()
    alice.click("#import-commit")
    shows(alice, "It is in studio/notes")
    return agent


def write_together(alice, bob, carol, agent):
    for page, line in ((alice, "First part."), (bob, "Second part.")):
        page.goto(f"{TEAM}/edit/Plan.md")
        add_to_line(page, line, " Agreed.")
    shows(alice, "bob is also editing", "#presence")
    agent.rewriting("Plan.md", "Third", "Last").result()
    press(alice, "Save")
    press(bob, "Save")
    shows(alice, "Second part. Agreed.")

    alice.get_by_role("link", name="Change status").click()
    alice.get_by_role("textbox", name="status").fill("ready")
    agent.rewriting("Plan.md", "- [ ] proofs", "- [ ] index\n- [ ] proofs").result()
    shows(bob, "index")
    bob.get_by_role("checkbox", name="proofs").check()
    press(alice, "Save")
    parts = "First part. Agreed.\n\nSecond part. Agreed.\n\nLast part.\n\n- [ ] index\n- [x] proofs\n- [ ] cover\n"
    eventually(lambda: agent.read("Plan.md") == f"---\nstatus: ready\n---\n{parts}")

    carol.goto(f"{TEAM}/edit")
    carol.get_by_label("Name", exact=True).fill("Visit")
    carol.locator(".cm-content").tap()
    carol.get_by_role("button", name="Checklist").tap()
    carol.keyboard.type("read ")
    with carol.expect_file_chooser() as chooser:
        carol.get_by_role("button", name="Attach a file").tap()
    chooser.value.set_files({"name": "quote.txt", "mimeType": "text/plain", "buffer": b"400"})
    shows(carol, "Attached", "#toast")
    press(carol, "Save")
    assert agent.read("Visit.md") == "- [ ] read [[attachments/quote.txt|quote.txt]]"


def arrange_and_plan(alice, bob, agent):
    tree = alice.locator("[data-tree]")
    with alice.expect_navigation(url="**/Archive/Plan.md"):
        tree.get_by_title("Plan").drag_to(tree.get_by_title("Archive"))
    tree.get_by_title("Plan").press("F2")
    tree.get_by_label("New name for Plan").fill("Schedule")
    with alice.expect_navigation(url="**/Archive/Schedule.md"):
        alice.keyboard.press("Enter")
    bob.wait_for_url("**/Archive/Schedule.md")
    assert agent.read("Archive/Index.md") == "See [[Schedule]]."
    tree.get_by_title("Index").press("Delete")
    expect(bob.locator("[data-tree]").get_by_title("Index")).to_have_count(0)

    run(alice, "captrue", "Capture")
    alice.get_by_label("Text to capture").fill("Call the printer")
    press(alice, "Add to inbox")
    press(alice, "Make a task")
    press(alice, "Call the printer", "link")
    alice.select_option("[name=assignee]", "bob")
    alice.fill("[name=due]", "2020-01-01")
    press(alice, "Save")
    bob.goto("/")
    shows(bob, "Call the printer", "#needs-me")
    shows(bob, "Visit", "#news")


def answer_and_undo(alice, agent):
    alice.goto(f"{TEAM}/guardrails")
    alice.get_by_label("edit files").check()
    press(alice, "Save")
    for answer, word in (("Deny", "shred"), ("Approve", "sign")):
        alice.goto("/")
        asked = agent.rewriting("Visit.md", "read", word)
        alice.locator("#needs-me a[href^='/approvals/']").click()
        press(alice, answer)
        asked.result()
    assert agent.read("Visit.md").startswith("- [ ] sign ")
    alice.goto(f"{TEAM}/activity")
    press(alice, "Undo")
    assert agent.read("Visit.md").startswith("- [ ] read ")


def delete_restore_and_leave(alice, bob, carol, agent):
    bob.goto(f"{TEAM}/edit/Visit.md")
    add_to_line(bob, "read", " by Friday")
    carol.goto(f"{TEAM}/notes/Visit.md")
    alice.goto(f"{TEAM}/settings")
    assert any(name.endswith("Archive/Schedule.md") for name in downloaded(alice, "Download as a zip").namelist())
    alice.fill("[name=confirm]", "studio/notes")
    press(alice, "Delete this vault")
    for page in (bob, carol):
        shows(page, "This page no longer updates", "#live")
    assert agent("read_note", path="Visit.md")["code"] == 404
    alice.goto("/vaults/deleted")
    press(alice, "Restore")
    press(bob, "Save")
    assert agent.read("Visit.md").endswith(" by Friday")

    carol.goto("/account/delete")
    assert downloaded(carol, "download your data").namelist()
    carol.fill("[name=confirm]", "carol")
    for field in carol.locator("[name=password]").all():
        field.fill(PASSWORD)
    press(carol, "Delete my account")
    assert "/login" in carol.request.get(f"{TEAM}/notes/Visit.md").url
    alice.goto(f"{TEAM}/history/Visit.md")
    shows(alice, "carol")
