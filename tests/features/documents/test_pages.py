from playwright.sync_api import expect

from support.browser import assert_accessible
from support.documents import pdf
from support.programs import need

VAULT = "/v/alice/personal"
DROP = """([name, bytes]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
}"""


def test_a_dropped_file_is_previewed_and_saved_and_a_note_is_exported(yard, browser):
    need("pandoc")
    page = browser.person()
    page.goto(f"{VAULT}/documents")
    page.evaluate(DROP, ["scan.pdf", list(pdf(""))])
    expect(page.get_by_text("it is scanned")).to_be_visible()
    assert_accessible(page)
    page.evaluate(DROP, ["report.pdf", list(pdf("First <script>alert(1)</script>", "The otter sleeps"))])
    page.get_by_text("First <script>alert(1)</script>").wait_for()
    assert_accessible(page)
    page.get_by_role("button", name="Save to the vault").click()
    page.wait_for_url("**/files/attachments/report.pdf")
    yard.agent().put("Plan.md", "It sleeps. [[attachments/report.pdf#page=2|↗]]")
    page.goto(f"{VAULT}/notes/Plan.md")
    page.get_by_role("link", name="↗").click()
    page.get_by_role("paragraph").filter(has_text="The otter sleeps").wait_for()
    expect(page.get_by_role("heading", name="Page 1")).to_have_count(0)
    page.go_back()
    page.get_by_label("More").click()
    page.get_by_role("button", name="Export as HTML").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="Download").click()
    assert download.value.suggested_filename == "Plan.html" and "It sleeps." in download.value.path().read_text()


def test_a_person_with_no_session_can_use_an_upload_link(yard, browser):
    agent, page = yard.agent(), browser.tab()
    link = agent("create_upload_link")
    page.goto(link["url"][link["url"].index("/upload/") :])
    page.locator("input").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"otter"})
    page.get_by_text("a.txt is uploaded").wait_for()
    assert agent("read_attachment", id=link["id"])["text"] == "otter"
