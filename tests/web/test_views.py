"""Formulas, diagrams, canvases, PDFs and players, in a browser and under the app's content security policy."""

import io
import json
import wave

import pytest
from PIL import Image
from playwright.sync_api import expect

from keepyard.web.assets import has_bundle
from support.browser import assert_accessible
from support.documents import pdf
from support.programs import missing

VAULT = "/v/alice/notes"
DIAGRAM = "```mermaid\ngraph LR\n  accTitle: Tea & cake\n  A --> B\n```"
RECORD_A_FILM = """async () => {
  const canvas = document.createElement("canvas"), pen = canvas.getContext("2d");
  const recorder = new MediaRecorder(canvas.captureStream(), { mimeType: "video/webm" });
  const recorded = new Promise((resolve) => (recorder.ondataavailable = resolve));
  recorder.start();
  for (let frame = 0; frame < 30; frame++) {
    pen.fillRect(frame, frame, 9, 9);
    await new Promise((resolve) => setTimeout(resolve, 50));
  }
  recorder.stop();
  return [...new Uint8Array(await (await recorded).data.arrayBuffer())];
}"""


def card(name, x, y, **more):
    return {"id": name, "type": "text", "text": name, "x": x, "y": y, "width": 200, "height": 100} | more


BOARD = {
    "nodes": [card("left", -900, 0, color="#ff0000"), card("right", 900, 600, type="file", file="Plain.md")],
    "edges": [{"id": "e", "fromNode": "left", "toNode": "right", "label": "feeds"}],
}


@pytest.fixture
def page(browser, yard):
    if not has_bundle(yard.wiring):
        missing("the web app's bundle (run `npm ci && npm run build` in server/keepyard/web/bundle)")
    return browser.person()


def opened(page, yard, text, **files):
    yard.imported({"n.md": text, "Plain.md": "Only words."} | files, "alice/notes")
    page.goto(f"{VAULT}/notes/n.md")


def test_formulas_are_typeset_and_a_broken_one_shows_its_source_and_cause(page, yard):
    good = [r"\newcommand{\R}[1]{\mathbb{R}^#1}", r"\R{n}", r"\ce{H2O}", r"\pmb{x}", r"\sum_{\substack{a\\b}}"]
    bad = [r"\nosuch x", r"\href{javascript:alert(1)}{x}", r"\includegraphics{https://example.org/a.png}"]
    bad += [r"\def\a#1{\a{#1#1}}\a x", r"\style{position:fixed}{x}"]
    opened(page, yard, " ".join(f"${each}$" for each in good + bad) + "\n\n$$\nx \\tag{1}\\label{main}\n$$")
    expect(page.locator("tex-math > math")).to_have_count(len(good) + 1)
    expect(page.locator("tex-math.broken code")).to_have_text(bad)
    expect(page.locator("tex-math .problem").first).to_contain_text(r"Unsupported function name: \nosuch")
    assert page.locator("tex-math :is([href], [id], img)").count() == 0


def test_what_mathjax_accepts_is_typeset_too(page, yard):
    shown = {
        r"\text{batch_size at 50% & a\_b #}": "batch_size at 50% & a_b #",
        r"\newcommand{\t}[1]{\text{#1}}\t{a}\mbox{b}": "ab",
        r"\begin{align} a &= b \end{align}": "a=b",
        r"\begin{eqnarray*} a &=& b \\ c &=& d \end{eqnarray*}": "a=bc=d",
        r"\displaylines{a \\ b}": "ab",
        r"\unicode{x263a}1\unicode{9786}": "☺1☺",
        r"\eqref{eq_a}": "(eq_a)",
        r"x \tag{7}": "x(7)",
    }
    opened(page, yard, "\n\n".join(f"${each}$" for each in shown))
    expect(page.locator("tex-math > math")).to_have_text(list(shown.values()))


def test_on_a_phone_the_end_of_a_long_formula_can_be_scrolled_to(page, yard):
    formula = rf"$\frac{{{'a' * 90}Z}}{{b}}$"
    page.set_viewport_size({"width": 360, "height": 700})
    opened(page, yard, f"So {formula}\n\n- and {formula}")
    expect(ends := page.locator("mi", has_text="Z")).to_have_count(2)
    for end in ends.all():
        end.scroll_into_view_if_needed()
        expect(end).to_be_in_viewport()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert_accessible(page)


def test_a_diagram_with_a_light_theme_of_its_own_gets_light_paper_on_a_dark_page(page, yard):
    page.emulate_media(color_scheme="dark")
    sources = ["%%{init: {'theme': 'forest'}}%%\ngraph LR\n A --> B", "graph LR\n A[theme: tea] --> B", "nosuch"]
    opened(page, yard, "\n\n".join(f"```mermaid\n{each}\n```" for each in sources))
    expect(page.locator("mermaid-diagram .problem")).to_contain_text("must name a kind of diagram")
    pictures = page.locator("mermaid-diagram img")
    expect(pictures.first).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(pictures.last).to_have_css("background-color", "rgba(0, 0, 0, 0)")


def test_a_diagram_is_a_picture_that_follows_the_theme_and_a_broken_one_says_why(page, yard):
    opened(page, yard, f"{DIAGRAM}\n\n```mermaid\ngraph TD\n  A --> [[\n```")
    picture = page.get_by_alt_text("Tea & cake")
    light = picture.get_attribute("src")
    assert picture.evaluate("async (image) => (await image.decode(), image.naturalWidth)") > 0
    expect(page.locator("mermaid-diagram.broken pre")).to_contain_text("A --> [[")
    expect(page.locator("mermaid-diagram .problem")).to_contain_text("line 2")
    page.locator("#person-menu summary").click()
    page.get_by_role("button", name="Switch theme").click()
    expect(picture).not_to_have_attribute("src", light)


def test_the_workers_that_read_diagrams_and_pdfs_work_under_a_policy_of_their_own(page, yard):
    scan = io.BytesIO()
    # With transparency it is stored as JPEG 2000, whose decoder the worker has to load.
    Image.new("RGBA", (200, 200), "red").save(scan, "PDF")
    opened(page, yard, f"{DIAGRAM}\n\n![[scan.pdf]]", **{"scan.pdf": scan.getvalue()})
    page.wait_for_selector("mermaid-diagram img")
    pixel = "(c) => [...c.getContext('2d').getImageData(50, 50, 1, 1).data]"
    assert page.locator("pdf-viewer canvas").evaluate(pixel) == [255, 0, 0, 255]
    policies = [page.request.get(worker.url).headers["content-security-policy"] for worker in page.workers]
    assert policies == ["default-src 'none'; script-src 'self'; connect-src 'self'"] * 2


def test_a_canvas_fits_then_zooms_and_pans_by_keys_mouse_and_fingers(page, yard):
    opened(page, yard, "![[b.canvas]]", **{"b.canvas": json.dumps(BOARD)})
    frame, (left, right) = page.locator("json-canvas:defined .frame"), map(page.locator(".canvas-card").nth, (0, 1))
    expect(right).to_contain_text("Only words.")
    expect(right).to_be_in_viewport(ratio=0.99)
    expect(left).to_have_css("border-top-color", "rgb(255, 0, 0)")
    fitted = left.bounding_box()
    assert (right.bounding_box()["x"] - fitted["x"]) / fitted["width"] == pytest.approx(9, abs=0.05)
    for _ in range(4):
        frame.press("+")
    assert left.bounding_box()["width"] == pytest.approx(fitted["width"] * 1.25**4, rel=0.01)
    before, box = frame.evaluate("(frame) => frame.scrollLeft"), frame.bounding_box()
    x, y = box["x"] + 200, box["y"] + 50
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 100, y, steps=2)
    page.mouse.up()
    assert frame.evaluate("(frame) => frame.scrollLeft") == pytest.approx(before + 100, abs=2)
    frame.press("ArrowRight")
    page.wait_for_function("([frame, was]) => frame.scrollLeft > was", arg=[frame.element_handle(), before + 110])
    frame.press("0")
    assert left.bounding_box()["width"] == pytest.approx(fitted["width"], rel=0.01)
    screen = page.context.new_cdp_session(page)
    for kind, spread in (("touchStart", 40), ("touchMove", 80)):
        fingers = [{"x": x + side * spread, "y": y} for side in (-1, 1)]
        screen.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
    page.wait_for_function(
        "([card, was]) => card.getBoundingClientRect().width > 1.9 * was", arg=[left.element_handle(), fitted["width"]]
    )


def test_a_pdf_opens_at_the_page_that_is_named_and_turns(page, yard):
    files = {"a.pdf": pdf("First", "Second", "Third"), "bad.pdf": b"no", "locked.pdf": pdf("x", encrypted=True)}
    opened(page, yard, "[[a.pdf#page=3|cited]]\n\n![[bad.pdf]]\n\n![[locked.pdf]]\n\n![[a.pdf#page=2]]", **files)
    words = page.locator("pdf-viewer .words")
    expect(words).to_have_text("Second")
    has_ink = "(c) => c.getContext('2d').getImageData(0, 0, c.width, c.height).data.some((value) => value < 99)"
    assert page.locator("pdf-viewer canvas").evaluate(has_ink)
    expect(page.locator("pdf-viewer .problem")).to_contain_text(["damaged", "password"])
    page.get_by_label("Previous page").click()
    expect(words).to_have_text("First")
    assert_accessible(page)
    page.get_by_text("cited").click()
    expect(words).to_have_text("Third")
    expect(page.locator("[data-text]")).to_contain_text("Third")


def test_audio_and_video_play_and_seek(page, yard):
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((1, 2, 8000, 0, "NONE", ""))
        writer.writeframes(bytes(16_000 * 60))
    files = {"a.wav": sound.getvalue(), "v.webm": bytes(page.evaluate(RECORD_A_FILM))}
    opened(page, yard, "![[a.wav]]\n\n![](v.webm)", **files)
    for kind, moment in (("audio", 50), ("video", 0.5)):
        player = page.locator(kind).element_handle()
        page.wait_for_function("(player) => player.readyState > 0", arg=player)
        seek = "(player, to) => new Promise((done) => { player.onseeked = () => done(player.currentTime); player.currentTime = to })"  # noqa: E501
        assert player.evaluate(seek, moment) == moment
        player.evaluate("(player) => { player.muted = true; return player.play() }")
        page.wait_for_function("([player, from]) => player.currentTime > from", arg=[player, moment])


def test_a_file_that_cannot_be_played_says_so_and_can_be_downloaded(page, yard):
    opened(page, yard, "![[bad.mp4]]", **{"bad.mp4": b"no film"})
    expect(page.locator(".problem")).to_contain_text("cannot play bad.mp4")
    with page.expect_download() as download:
        page.get_by_text("Download it").click()
    assert download.value.path().read_bytes() == b"no film"


def test_every_page_that_shows_a_note_draws_it_and_loads_only_what_it_uses(page, yard):
    text = f"$x^2$\n\n{DIAGRAM}"
    agent = yard.imported({"n.md": text, "Plain.md": "Only words.", "b.canvas": json.dumps(BOARD)}, "alice/notes")
    agent("capture", text=text)
    for topic in ("Squares", "Also squares"):
        agent("remember", topic=topic, content=text)
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    page.goto(f"{VAULT}/notes/Plain.md", wait_until="networkidle")
    assert not [each for each in asked if "/vendor/" in each or "/views." in each]
    page.goto(f"{VAULT}/files/b.canvas", wait_until="networkidle")
    assert not [each for each in asked if "/vendor/" in each or "documents.js" in each]
    asked.clear()
    for address in ("inbox", "memory", "memory/review", "edit/n.md"):
        page.goto(f"{VAULT}/{address}")
        if address.startswith("edit"):
            page.get_by_role("button", name="Preview").click()
        for drawn in ("tex-math msup", "mermaid-diagram img"):
            page.wait_for_selector(drawn, state="attached")
    assert not [each for each in asked if "pdf" in each or "canvas.js" in each]
    page.get_by_role("button", name="Preview").click()
    page.locator(".cm-content").press("Control+End")
    page.keyboard.insert_text("\n\n![[b.canvas]]")
    page.get_by_role("button", name="Preview").click()
    expect(page.locator("#preview json-canvas:defined .canvas-card").first).to_have_css("position", "absolute")
