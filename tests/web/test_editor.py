"""The editor in a real browser: formatting in place, the toolbar, attachments and new notes."""

import base64
import re

import pytest
from playwright.sync_api import expect

from support.browser import assert_accessible
from support.oauth import signed_in
from support.programs import eventually, git

VAULT = "/v/alice/imported"
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNkYPhfDwAChwGA60e6kgAAAABJRU5ErkJggg=="
)
PHONE = {"viewport": {"width": 360, "height": 640}, "has_touch": True, "is_mobile": True}
EVERYTHING = """---
status: draft
tags: [plan]
---

## Goals

Some **bold**, *slanted*, ~~struck~~, ==bright== and `coded` words, \\*starred\\*, $a_1 * b_2 * c$.
See [the site](https://example.org), [[Other|its alias]], [[Other]] and #plan/spring, but not [this] or #12.

- one
\t- two
1. first

- [ ] open
- [x] closed

> Quoted

> [!warning] Careful
> Inside

```python
print("**kept**")
```

---

| Name | Cost |
|---|--:|
| **Rake** \\| hoe | 12 |

![[dot.png|40]]
"""


def opened(page, path):
    page.goto(f"{VAULT}/edit/{path}")
    expect(page.locator(".cm-content")).to_be_focused()
    return page


def source(page):
    return page.locator("textarea[aria-label=Source]").input_value()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def write(page, marked):
    """Replace the text. `<` and `>` in `marked` enclose the selection, or `^` is the cursor."""
    before, selected, after = re.fullmatch(r"(.*)<(.*)>(.*)", marked.replace("^", "<>"), re.S).groups()
    page.keyboard.press("Control+a")
    page.keyboard.press("Delete")
    page.keyboard.insert_text(before + selected + after)
    for key in ["ArrowLeft"] * len(after) + ["Shift+ArrowLeft"] * len(selected):
        page.keyboard.press(key)
    assert source(page) == before + selected + after
    return source(page)


def stored(yard, path):
    return (yard.checkout("alice/imported") / path).read_bytes()


@pytest.fixture
def blank(browser, yard):
    page = browser.person()
    yard.imported({"a.md": "", "deep/Zebra crossing.md": ""})
    return opened(page, "a.md")


def test_a_note_reads_as_formatted_and_shows_its_marks_only_at_the_cursor(browser, yard):
    page = browser.person()
    yard.imported({"a.md": EVERYTHING, "Other.md": "", "pictures/dot.png": PIXEL})
    opened(page, "a.md")
    assert "".join(page.locator(".cm-line").all_text_contents()) == (
        "status: drafttags: [plan]Goals"
        "Some bold, slanted, struck, bright and coded words, *starred*, $a_1 * b_2 * c$."
        "See the site, its alias, Other and #plan/spring, but not [this] or #12."
        '•one•two1.firstopenclosedQuotedCarefulInsidepythonprint("**kept**")'
        "| Name | Cost ||---|--:|| Rake | hoe | 12 |"
    )
    styled = {"em": ["slanted"], "s": ["struck"], "mark": ["bright"], "code": ["coded"], "strong": ["bold", "Rake"]}
    styled |= {".tag": ["#plan/spring"], ".md-h2": ["Goals"], ".md-callout.warn": ["Careful", "Inside"]}
    for selector, words in styled.items():
        expect(page.locator(f".cm-content {selector}")).to_have_text(words)
    top, _, bottom = (row.locator(".md-cell").last.bounding_box() for row in page.locator(".md-row").all())
    assert (top["x"], top["y"] + top["height"]) == pytest.approx((bottom["x"], bottom["y"]), abs=1)
    eventually(lambda: page.locator(".md-picture img").evaluate("image => image.naturalWidth && image.width") == 40)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        assert_accessible(page)

    page.locator(".cm-content strong").first.click()
    expect(page.locator(".cm-content strong").first).to_have_text("**bold**")
    expect(page.locator(".cm-content em")).to_have_text("slanted")
    with page.context.expect_page() as followed:
        page.get_by_text("its alias", exact=True).click(modifiers=["Control"])
    followed.value.wait_for_url("**/notes/Other.md")
    assert source(page) == EVERYTHING


def test_plain_source_is_remembered_and_other_files_are_always_plain(browser, yard):
    page = browser.person()
    yard.imported({"a.md": "\n**bold**", "b.yaml": "\n# **a comment**"})
    expect(opened(page, "b.yaml").locator(".cm-content")).to_have_text("# **a comment**")
    expect(page.get_by_role("toolbar")).to_be_hidden()
    expect(opened(page, "a.md").locator(".cm-content")).to_have_text("bold")
    press(page, "Markdown")
    expect(opened(page, "a.md").locator(".cm-content")).to_have_text("**bold**")
    press(page, "Markdown")
    expect(page.locator(".cm-content")).to_have_text("bold")


def test_opening_changes_nothing_and_an_edit_changes_only_its_own_bytes(browser, yard):
    body = (
        "---\nk:  'v' \n---\n#  Title  \n\n*\tstar \t\n\t+ [ ]  task\n\n|a|b|\n|-|-|\n\n\u00a0\u2028e\u0301\x0c  \nlast"
    )
    lines = body.split("\n")
    mixed = "".join(line + ("\r\n", "\n")[place % 2] for place, line in enumerate(lines[:-1])) + lines[-1]
    files = {
        "lf.md": body.encode(),
        "crlf.md": body.replace("\n", "\r\n").encode(),
        "mixed.md": mixed.encode(),
        "bom.md": body.replace("\n", "\r\n").encode("utf-8-sig"),
    }
    page = browser.person()
    yard.imported(files)
    head = git(yard.checkout("alice/imported"), "rev-parse", "HEAD")
    for path in files:
        opened(page, path)
        for key in ["ArrowDown"] * len(lines) + ["Control+a"]:
            page.keyboard.press(key)
        assert "draft:" not in page.evaluate("JSON.stringify(localStorage)")
        press(page, "Save")
        page.wait_for_url(f"**/notes/{path}")
    assert git(yard.checkout("alice/imported"), "rev-parse", "HEAD") == head
    for path, original in files.items():
        opened(page, path).get_by_role("checkbox", name="Done").click()
        page.keyboard.press("Control+End")
        page.keyboard.press("Control+b")
        page.keyboard.press("Control+Enter")
        page.wait_for_url(f"**/notes/{path}")
        assert stored(yard, path) == original.replace(b"[ ]", b"[x]").replace(b"last", b"**last**")


TABLE = "| Column 1 | Column 2 |\n| --- | --- |\n|  |  |"
BUTTONS = [
    ("Heading", "a\n<b>\nc", "a\n## b\nc"),
    ("Heading", "## b^", "### b"),
    ("Heading", "### b^", "b"),
    ("Bold", "a <b >c", "a **b** c"),
    ("Bold", "a **<b>** c", "a b c"),
    ("Bold", "<- a\n\n- b>", "- **a**\n\n- **b**"),
    ("Bold", "<a **b** c>", "**a b c**"),
    ("Italic", "a wo^rd", "a *word*"),
    ("Italic", "**<b>**", "***b***"),
    ("Italic", "***<b>***", "**b**"),
    ("Bulleted list", "<a\nb\n>c", "- a\n- b\nc"),
    ("Bulleted list", "<- a\n* b>", "a\nb"),
    ("Numbered list", "<- a\nb>", "1. a\n2. b"),
    ("Checklist", "<a\n- [x] b>", "- [ ] a\n- [x] b"),
    ("Checklist", "- [x] b^", "b"),
    ("Quote", "<a\n\nb>", "> a\n> \n> b"),
    ("Quote", "> a^", "a"),
    ("Link", "a <b> c", "a [b]() c"),
    ("Link", "<https://example.org>", "[](https://example.org)"),
    ("Link", "[b^](https://example.org)", "b"),
    ("Code", "a <b> c", "a `b` c"),
    ("Code", "<a\nb>", "```\na\nb\n```"),
    ("Code", "```\na^\n```", "a"),
    ("Table", "<a>\nb", f"a\n\n{TABLE}\n\nb"),
]


def test_each_button_formats_the_selection_and_undoes_in_one_step(blank):
    press(blank, "Markdown")
    for button, marked, wanted in BUTTONS:
        before = write(blank, marked)
        press(blank, button)
        assert source(blank) == wanted, (button, marked)
        blank.keyboard.press("Control+z")
        assert source(blank) == before, (button, marked)


TYPED = [
    (["Control+b", "a", "Control+b", " b"], "**a** b"),
    (["Control+b", "a ", "Control+b", "b"], "**a** b"),
    (["Control+i", "Control+i", "a"], "a"),
    (["Control+Shift+Digit8", "a", "Enter", "b", "Enter", "Enter", "c"], "- a\n- b\n\nc"),
    (["1. a", "Enter", "Tab", "b", "Enter", "c", "Shift+Tab"], "1. a\n   1. b\n2. c"),
    (["Control+Shift+Digit9", "a", "Control+Shift+Enter", "Enter", "b"], "- [x] a\n- [ ] b"),
    (["a", "Control+k", "https://example.org"], "[a](https://example.org)"),
    (["Control+Alt+Digit1", "a"], "# a"),
    (["|a|b|", "Enter", "|-|-|", "Enter", "c", "Tab", "d", "Enter", "Enter", "e"], "|a|b|\n|-|-|\n| c | d |\n\ne"),
]


def test_the_usual_keys_format_and_enter_continues_a_list_or_a_table(blank):
    for keys, wanted in TYPED:
        blank.keyboard.press("Control+a")
        blank.keyboard.press("Delete")
        for key in keys:
            (blank.keyboard.press if key[0].isupper() else blank.keyboard.type)(key)
        assert source(blank) == wanted, keys


def test_a_click_in_a_table_types_into_that_cell(blank):
    words = "many words " * 12
    write(blank, f"| A | B | C |\n|-|-|-|\n| a | {words}end | c |\n|  |  |  |\n\n^")
    for row, column in ((2, 2), (2, 1), (2, 0), (3, 1), (3, 2)):
        cell = blank.locator(".md-row").nth(row).locator(".md-cell").nth(column)
        box = cell.bounding_box()
        cell.click(position={"x": box["width"] - 4, "y": box["height"] - 10})
        blank.keyboard.type(str(column))
    assert source(blank).split("\n")[2:4] == [f"| a0 | {words}end1 | c2 |", "|  | 1 | 2 |"]


def test_the_link_button_finds_a_note_by_name(blank):
    write(blank, "<there>")
    press(blank, "Link")
    blank.keyboard.type("zeb")
    blank.get_by_role("option", name=re.compile("Zebra crossing")).click()
    assert source(blank) == "[[Zebra crossing|there]]"


def test_the_toolbar_works_by_keyboard_and_the_text_is_no_trap(blank):
    write(blank, "- a\n- <b>")
    for key in ("Alt+F10", "End", "ArrowRight", "ArrowRight", "Enter"):
        blank.keyboard.press(key)
    expect(blank.locator(".cm-content")).to_be_focused()
    expect(blank.locator("[role=toolbar] [tabindex='0']")).to_have_accessible_name("Bold")
    for key in ("Escape", "Tab"):
        blank.keyboard.press(key)
    expect(blank.locator(".cm-content")).not_to_be_focused()
    blank.locator(".cm-content").press("Shift+Tab")
    expect(blank.get_by_role("button", name="Save")).to_be_focused()
    assert source(blank) == "- a\n- **b**"


def test_typing_over_formatted_lines_breaks_no_security_policy(browser, yard):
    page = browser.person()
    yard.imported({"a.md": "## Title\n**bold** and [[link]]\n> quoted *words*\n"})
    for mode in ("live", "source"):
        opened(page, "a.md")
        for key in ["ArrowRight"] * 5 + ["Shift+ArrowRight"] * 8 + ["x"]:
            page.keyboard.press(key)
        assert source(page) == "## Tixld** and [[link]]\n> quoted *words*\n", mode
        page.keyboard.press("Control+z")
        press(page, "Markdown")
    assert browser.problems == []


def test_hostile_text_stays_text_and_no_other_site_is_asked(browser, yard):
    attack = "\"'><img src=x onerror=alert(1) class=pwned>"
    places = ["---\n{0}: {0}\n---", "[[{0}|{0}]]", "![[{0}.png|{0}]]", "![{0}](gone.png)", "> [!note] {0}", "- [ ] {0}"]
    places += ["| {0} |\n|-|\n| {0} |", "```{0}\n{0}\n```", "{0}", "[run](javascript:alert(1))"]
    places += [f"![{{0}}]({start}example.org/leak.png)" for start in ("https://", "//", "HTTP://")]
    page = browser.person()
    yard.imported({"a.md": "\n\n".join(places).format(attack) + "\n\nend"})
    opened(page, "a.md").keyboard.press("Control+End")
    missing, remote = f"Missing picture: {attack}", f"{attack} (from another site)"
    expect(page.locator(".cm-content .withheld")).to_have_text([missing] * 2 + [remote] * 3)
    page.locator(".md-link", has_text="run").click(modifiers=["Control"])
    assert page.locator(".pwned, .cm-content [href]").count() == 0 and len(page.context.pages) == 1


def test_a_long_note_draws_only_what_is_in_view_and_saves_its_last_key(browser, yard):
    text = "## Part\n\nSome **bold** words and a [[link]].\n\n- [ ] a task\n\n" * 18_000
    page = browser.person()
    yard.imported({"a.md": text})
    opened(page, "a.md").keyboard.press("Control+End")
    expect(page.locator(".cm-content strong").last).to_be_in_viewport()
    page.keyboard.type("The end")
    assert page.locator(".cm-line").count() < 500
    page.keyboard.press("Control+s")
    page.wait_for_url("**/notes/a.md")
    assert stored(yard, "a.md") == f"{text}The end".encode()


def choose(page, **files):
    with page.expect_file_chooser() as chooser:
        press(page, "Attach a file")
    chooser.value.set_files([{"name": name, "mimeType": "", "buffer": data} for name, data in files.items()])


def test_a_file_is_attached_where_the_cursor_was_and_replaces_none(browser, yard):
    page, held = browser.person(), []
    yard.imported({"a.md": "", "Attachments/DOT.png": b"old"})
    write(opened(page, "a.md"), "a ^ b")
    page.route("**/paste?*", lambda route: held.append(route), times=1)
    choose(page, **{"dot.png": PIXEL, "Q1 [final] #2?.xlsx": b"sums"})
    expect(page.locator(".cm-content")).to_contain_text("Attaching 2 files")
    page.keyboard.press("Home")
    page.keyboard.type("more ")
    press(page, "Save")
    expect(page.locator("#toast")).to_contain_text("still being attached")
    held[0].continue_()
    expect(page.locator("#toast")).to_contain_text("Attached 2 files")
    sheet = "Q1 -final- -2-.xlsx"
    assert source(page) == f"more a ![[Attachments/dot 2.png]] [[Attachments/{sheet}|{sheet}]] b"
    assert [stored(yard, f"Attachments/{name}") for name in ("DOT.png", "dot 2.png", sheet)] == [b"old", PIXEL, b"sums"]
    press(page, "Save")
    expect(page.locator(".prose a:not(.unresolved)")).to_have_text(sheet)


def test_a_dropped_file_lands_under_the_pointer_and_a_refused_one_says_why(browser, yard):
    yard.configure(max_attachment_size=1024)
    page = browser.person()
    yard.imported({"a.md": "one\ntwo\nthree"})
    line = opened(page, "a.md").locator(".cm-line").nth(1)
    line.evaluate("""(target) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File(["x".repeat(2000)], "large.bin"));
        dataTransfer.items.add(new File([], "empty"));
        const { right, top } = target.getBoundingClientRect();
        const point = {clientX: right - 5, clientY: top + 9};
        target.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, ...point}));
    }""")
    expect(page.locator("#toast")).to_contain_text("Attached")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("large.bin.*not attached.*limit of 1 KiB"))
    assert source(page) == "one\ntwo[[attachments/empty|empty]]\nthree"


def test_any_name_is_attached_inside_the_folder_and_links_lead_only_within_the_vault(yard):
    http = signed_in(yard, yard.serve())
    yard.imported({"a.md": "", "attachments/.keep": ""})
    headers = {"x-csrf-token": re.search(r'data-csrf="([^"]+)"', http.get(VAULT).text)[1]}
    for name in (
        "../../x.png",
        ".env",
        "",
        "con.txt",
        "a\0b",
        "é" * 300 + ".pdf",
        "é" * 300 + ".pdf",
        "x.png",
        "X.PNG",
    ):
        reply = http.post(f"{VAULT}/paste", params={"name": name}, content=name.encode(), headers=headers).json()
        assert reply["path"].split("/")[:-1] == ["attachments"] and stored(yard, reply["path"]) == name.encode()
    for written in ("//example.org/x", "https://example.org", "../../../x", "", "#top"):
        reply = http.get(f"{VAULT}/link", params={"to": written, "beside": "a.md"})
        assert reply.headers["location"].startswith(f"{VAULT}/"), written


def test_a_new_note_needs_only_a_name_and_starts_in_its_folder(browser, yard):
    page = browser.person()
    yard.imported({"plans/Taken.md": "Theirs."})
    page.goto(f"{VAULT}/edit?folder=plans")
    name = page.get_by_label("Name", exact=True)
    expect(name).to_be_focused()
    page.keyboard.type("Taken\nMine.")
    page.reload()
    expect(page.locator(".cm-content")).to_have_text("Mine.")
    for refused, why in (("Taken", "is taken"), ("Monday: ideas", 'Try "Monday- ideas"'), ("  ", "no name")):
        name.fill(refused)
        press(page, "Save")
        expect(name).to_have_accessible_description(re.compile(why))
        expect(page.locator(".cm-content")).to_have_text("Mine.")
        expect(name).to_have_value(refused.strip())
        assert ".md" not in page.locator("main").inner_text()
    name.fill("Version 1.2")
    press(page, "Save")
    page.wait_for_url("**/notes/plans/Version%201.2.md")
    assert (stored(yard, "plans/Version 1.2.md"), stored(yard, "plans/Taken.md")) == (b"Mine.", b"Theirs.")


def test_on_a_phone_the_toolbar_and_save_stay_in_reach(browser, yard):
    page = browser.person(**PHONE)
    yard.imported({"a.md": EVERYTHING * 3 + "\nend", "dot.png": PIXEL})
    opened(page, "a.md").keyboard.press("Control+End")
    page.set_viewport_size({"width": 360, "height": 340})
    page.keyboard.type("ing")
    for button in page.locator("#editor-bar :is(button, a)").all():
        expect(button).to_be_in_viewport(ratio=0.99)
    page.get_by_role("button", name="Bold").tap()
    assert source(page).endswith("**ending**")
    page.get_by_role("button", name="Undo").tap()
    assert source(page).endswith("\nending")
    expect(page.locator(".cm-content")).to_be_focused()
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert_accessible(page)
